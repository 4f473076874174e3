#include <argp.h>
#include <signal.h>

#include "cachebudget.h"
#include "core/basics/number.h"
#include "core/basics/util.h"
#include "kubernetes/plugin/connection.h"
#include "kubernetes/plugin/directory.h"
#include "kubernetes/plugin/http.h"

#define DEFAULT_NRI_SOCKET "/var/run/nri/nri.sock"
#define DEFAULT_EXCLUDED "kube-*,*-system,openshift-*,cachebudget"
#define DEFAULT_EXCLUDED_RUNTIMES "*runsc*,*gvisor*,*kata*"
#define DEFAULT_ADDRESS "127.0.0.1"
#define DEFAULT_PORT "9464"

enum option_key {
    OPTION_PRELOAD = 256,
    OPTION_DRY_RUN,
    OPTION_IGNORE_LOAD,
    OPTION_EXCLUDE,
    OPTION_EXCLUDE_RUNTIMES, /* the last of the lists */
    OPTION_ADDRESS,
    OPTION_PORT,
    OPTION_CONFIG,
    OPTION_NRI_SOCKET,
    OPTION_INSTALL,
    OPTION_BOOT,
    OPTION_IMAGE,
    OPTION_POD_LOGS,
    OPTION_DIRECTORY,
    OPTION_ROOT,
    OPTION_END,
};

static const char *values[OPTION_END] = {
    [OPTION_PRELOAD] = "",
    [OPTION_DRY_RUN] = "",
    [OPTION_IGNORE_LOAD] = "",
    [OPTION_EXCLUDE] = DEFAULT_EXCLUDED,
    [OPTION_EXCLUDE_RUNTIMES] = DEFAULT_EXCLUDED_RUNTIMES,
    [OPTION_IMAGE] = "/",
    [OPTION_ADDRESS] = DEFAULT_ADDRESS,
    [OPTION_PORT] = DEFAULT_PORT,
    [OPTION_NRI_SOCKET] = DEFAULT_NRI_SOCKET,
    [OPTION_DIRECTORY] = SHARED_DIRECTORY,
};

const char *argp_program_version = "cachebudget-nri " CACHEBUDGET_VERSION;

static bool is_port(const char *text) {
    uint64_t number;

    return number_scan(&text, &number) == 0 && !*text && number <= UINT16_MAX;
}

static error_t parse_option(int key, char *argument, struct argp_state *state) {
    if (key == ARGP_KEY_END && values[OPTION_BOOT] && !values[OPTION_POD_LOGS])
        argp_error(state, "--boot takes --pod-logs too");
    if (key < OPTION_PRELOAD || key >= OPTION_END)
        return ARGP_ERR_UNKNOWN;
    if (key == OPTION_PORT && !is_port(argument))
        argp_error(state, "--port takes a number from 0 to 65535");
    if (key <= OPTION_EXCLUDE_RUNTIMES && !list_is_valid(argument))
        argp_error(state, "a list takes lower-case names and patterns with * or ?, "
                          "and commas or spaces between them; no quotes or brackets");
    values[key] = argument;
    return 0;
}

static const struct argp argp = {
    .options =
        (const struct argp_option[]){
            {"preload", OPTION_PRELOAD, "LIST", .doc = "Add the preload in these namespaces"},
            {"dry-run", OPTION_DRY_RUN, "LIST", .doc = "Add it for a dry run in these"},
            {"ignore-load", OPTION_IGNORE_LOAD, "LIST",
             .doc = "Add it, ignoring the load, in these"},
            {"exclude", OPTION_EXCLUDE, "LIST",
             .doc = "Add nothing in these (" DEFAULT_EXCLUDED ")"},
            {"exclude-runtimes", OPTION_EXCLUDE_RUNTIMES, "LIST",
             .doc = "Add nothing under these runtime handlers (" DEFAULT_EXCLUDED_RUNTIMES ")"},
            {"address", OPTION_ADDRESS, "IP", .doc = "Serve HTTP here (" DEFAULT_ADDRESS ")"},
            {"port", OPTION_PORT, "PORT", .doc = "Serve HTTP on this port (" DEFAULT_PORT ")"},
            {"config", OPTION_CONFIG, "FILE", .doc = "The daemon's configuration, for the metrics"},
            {"nri-socket", OPTION_NRI_SOCKET, "PATH",
             .doc = "The runtime's socket (" DEFAULT_NRI_SOCKET ")"},
            {"install", OPTION_INSTALL, "DIR",
             .doc = "Only copy what is in DIR to " SHARED_DIRECTORY},
            {"boot", OPTION_BOOT, "DIR",
             .doc = "Install the boot plugin in DIR, the node's /opt/nri"},
            {"image", OPTION_IMAGE, "DIR", .doc = "Take it from the image that is unpacked in DIR"},
            {"pod-logs", OPTION_POD_LOGS, "DIR",
             .doc = "The boot plugin removes itself once the node lacks DIR"},
            {"directory", OPTION_DIRECTORY, "DIR",
             .doc = "Where this process finds the node's " SHARED_DIRECTORY},
            {"root", OPTION_ROOT, "DIR", .doc = "Read DIR/sys and DIR/proc, not the real ones"},
            {0},
        },
    .parser = parse_option,
    .doc = "Give each new container cachebudget, through the runtime's Node Resource Interface, "
           "and serve /metrics.\vA pod's annotation " ANNOTATION " (" ANNOTATION_VALUES
           ") overrides the lists of namespaces.",
};

/* Before any thread starts. */
static void block_signals(void) {
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
}

static int serve(void) {
    CLEANUP(host_release)
    struct host host = {.tree.root = values[OPTION_ROOT], .config_path = values[OPTION_CONFIG]};
    struct plugin plugin = {
        .directory = values[OPTION_DIRECTORY],
        .rules = {values[OPTION_EXCLUDE], values[OPTION_DRY_RUN], values[OPTION_IGNORE_LOAD],
                  values[OPTION_PRELOAD], values[OPTION_EXCLUDE_RUNTIMES]},
        .containers.lock = PTHREAD_MUTEX_INITIALIZER,
    };
    const struct boot_source boot = {
        values[OPTION_BOOT],
        values[OPTION_IMAGE],
        values[OPTION_ROOT],
        {{plugin.directory, values[OPTION_NRI_SOCKET], values[OPTION_POD_LOGS], plugin.rules}}};
    struct http http = {.plugin = &plugin, .host = &host, .host_lock = PTHREAD_MUTEX_INITIALIZER};

    block_signals();
    int r = host_load(&host);
    if (r >= 0)
        r = http_start(&http, values[OPTION_ADDRESS], values[OPTION_PORT]);
    if (r >= 0)
        r = connection_run(&plugin, values[OPTION_NRI_SOCKET], boot.nri ? &boot : NULL);
    http_stop(&http);
    containers_clear(&plugin.containers);
    return r;
}

int main(int argc, char **argv) {
    argp_err_exit_status = 2;
    argp_parse(&argp, argc, argv, 0, NULL, NULL);
    log_init();

    int r = values[OPTION_INSTALL]
                ? directory_install(values[OPTION_DIRECTORY], values[OPTION_INSTALL])
                : serve();
    return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
