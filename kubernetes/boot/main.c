/*
 * The boot plugin of kubernetes/plugin/boot.h. It runs on the node, so it is linked statically. An
 * older runtime fails to start unless it registers, so it does that at once, whatever else goes
 * wrong.
 */
#include <libgen.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/socket.h>

#include "core/basics/number.h"
#include "core/basics/path.h"
#include "core/basics/util.h"
#include "kubernetes/plugin/boot.h"
#include "kubernetes/plugin/directory.h"
#include "kubernetes/plugin/session.h"
#include "service/log.h"

/* It ends only after this long without a request. */
#define QUIET_MS 1000

/* And not while the runtime starts. containerd 1.7 does not mark that end by synchronizing it. */
#define RUNTIME_START_MS 10000

/* In place of service/log.c, as libsystemd has no static library. */
void log_entry(int priority, const char *cgroup, const char *format, ...) {
    va_list arguments;

    (void)priority, (void)cgroup;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    putc('\n', stderr);
}

struct node {
    const char *nri;
    union boot_settings settings;
    bool is_wanted; /* cachebudget is still to be on it */
};

/* In a thread, so that no request waits for a slow disk. */
static void *restore_or_remove(void *context) {
    const struct node *node = context;
    char files[PATH_MAX];

    if (!node->is_wanted)
        boot_remove(node->nri);
    else if (!directory_is_installed(node->settings.directory) &&
             PATH_JOIN(files, node->nri, BOOT_FILES) == 0)
        directory_install(node->settings.directory, files);
    return NULL;
}

static int serve(int fd, struct plugin *plugin, const union boot_settings *settings) {
    struct session session = {plugin, session_send_to_socket, .send_context = &fd};
    uint32_t start_ms = coarse_ms();
    uint8_t bytes[64 * KIB];

    int r = session_start(&session);
    while (r == 0) {
        bool is_quiet = poll(&(struct pollfd){fd, .events = POLLIN}, 1, QUIET_MS) <= 0;
        plugin->is_retired = plugin->is_retired || access(settings->pod_logs, F_OK) < 0 ||
                             boot_has_successor(settings->nri_socket);
        if (is_quiet && plugin->is_retired &&
            (plugin->connected || coarse_ms() - start_ms > RUNTIME_START_MS))
            break;
        if (is_quiet)
            continue;
        ssize_t count = recv(fd, bytes, sizeof bytes, 0);
        r = count > 0 ? session_receive(&session, bytes, (size_t)count) : -ECONNRESET;
    }
    session_reset(&session);
    containers_clear(&plugin->containers);
    return r;
}

int main(int argc, char **argv) {
    CLEANUP(tree_release) struct tree tree = {0};
    int fd = (int)number_at_start(getenv("NRI_PLUGIN_SOCKET"));
    struct node node;
    pthread_t thread;

    if (argc == 2 && strcmp(argv[1], "--check") == 0)
        return EXIT_SUCCESS;
    if (argc != 1 || fd <= STDERR_FILENO) {
        fputs("This is cachebudget's boot plugin, which the container runtime starts.\n", stderr);
        return 2;
    }
    for (size_t i = 0; i < COUNT_OF(node.settings.texts); i++)
        node.settings.texts[i] = "";
    node.nri = dirname(dirname(argv[0]));
    node.is_wanted = boot_read_settings(&tree, node.nri, &node.settings) == 0 &&
                     access(node.settings.pod_logs, F_OK) == 0;

    struct plugin plugin = {node.settings.directory, node.settings.rules,
                            .is_retired = !node.is_wanted,
                            .containers.lock = PTHREAD_MUTEX_INITIALIZER};
    bool has_thread = pthread_create(&thread, NULL, restore_or_remove, &node) == 0;
    int r = serve(fd, &plugin, &node.settings);
    if (has_thread)
        pthread_join(thread, NULL);
    return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
