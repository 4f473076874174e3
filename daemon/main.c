#include <argp.h>
#include <fcntl.h>

#include "cachebudget-segment.h"
#include "core/basics/util.h"
#include "daemon/loop.h"
#include "service/unix_socket.h"

enum {
    OPTION_ROOT = 256,
    OPTION_SOCKET,
    OPTION_CONFIG,
    OPTION_CHECK,
    OPTION_PING,
};

struct options {
    const char *root, *socket, *config;
    bool check, ping;
};

const char *argp_program_version = "cachebudgetd " CACHEBUDGET_VERSION;

static error_t parse_option(int key, char *argument, struct argp_state *state) {
    struct options *options = state->input;

    switch (key) {
    case OPTION_ROOT:
        options->root = argument;
        return 0;
    case OPTION_SOCKET:
        options->socket = argument;
        return 0;
    case OPTION_CONFIG:
        options->config = argument;
        return 0;
    case OPTION_CHECK:
        options->check = true;
        return 0;
    case OPTION_PING:
        options->ping = true;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp argp = {
    .options =
        (const struct argp_option[]){
            {"socket", OPTION_SOCKET, "PATH",
             .doc = "Listen here, not on " CACHEBUDGET_DEFAULT_SOCKET},
            {"config", OPTION_CONFIG, "FILE", .doc = "Read this, not " DEFAULT_CONFIG},
            {"root", OPTION_ROOT, "DIR", .doc = "Read DIR/sys and DIR/proc, not the real ones"},
            {"check", OPTION_CHECK, .doc = "Only check the configuration, and exit"},
            {"ping", OPTION_PING, .doc = "Only check that a daemon answers, and exit"},
            {0},
        },
    .parser = parse_option,
    .doc = "Publish each cgroup's thread count and cache budgets, and keep them up to date."
           "\vIt needs no privilege, and reloads its configuration on SIGHUP.",
};

/* A socket that got the number of a closed stream would be sent the log. */
static bool occupy_standard_streams(void) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) != fd)
            return false;
    return true;
}

/* argp exits by itself after --help. */
static void check_output(void) {
    if (fflush(stdout) == 0 && !ferror(stdout))
        return;
    log_error("cannot write to standard output");
    _exit(EXIT_FAILURE);
}

static int check_config(const struct options *options) {
    CLEANUP(config_release) struct config config = {0};
    struct config_error error;

    if (config_load(&config, options->config, options->root, &error) == 0)
        return EXIT_SUCCESS;
    log_error("%s", error.text);
    return EXIT_FAILURE;
}

/* A refusal counts as an answer: a restart would not mend its cause. */
static int ping(const char *socket) {
    int r = unix_socket_ping(socket);

    if (r < 0)
        log_error("no daemon answers on %s: %s", socket, strerror(r == -EAGAIN ? ETIMEDOUT : -r));
    return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv) {
    struct options options = {.socket = CACHEBUDGET_DEFAULT_SOCKET};
    struct listener listener;

    if (!occupy_standard_streams() || atexit(check_output) != 0)
        return EXIT_FAILURE;
    argp_err_exit_status = 2;
    argp_parse(&argp, argc, argv, 0, NULL, &options);
    loop_block_signals();
    log_init();
    if (options.check)
        return check_config(&options);
    if (options.ping)
        return ping(options.socket);

    CLEANUP(host_release)
    struct host host = {.tree.root = options.root, .config_path = options.config};
    if (host_load(&host) < 0 || listener_open(&listener, options.socket) < 0)
        return EXIT_FAILURE;
    int r = loop_run(&host, &listener);
    listener_remove(&listener);
    return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
