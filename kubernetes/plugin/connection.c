#include "kubernetes/plugin/connection.h"

#include <signal.h>
#include <sys/socket.h>
#include <systemd/sd-event.h>

#include "core/basics/util.h"
#include "kubernetes/plugin/session.h"
#include "service/log.h"
#include "service/unix_socket.h"

/* Containers that start between two attempts go without cachebudget. */
#define RETRY_US 200000
/* After a runtime that would not work with us, each attempt costs it work and fills both logs. */
#define SLOW_RETRY_US 3000000

struct connection {
    const char *path;
    struct session session;
    int fd, announcement;
    int reported_error;
    const struct boot_source *boot;
    char boot_version[sizeof((struct plugin){0}).runtime_version];
    pthread_t boot_installer;
    bool has_boot_installer;
    sd_event *event;
    sd_event_source *input, *retry;
};

static void hang_up(struct connection *connection) {
    connection->input = sd_event_source_disable_unref(connection->input);
    close_pointee(&connection->fd);
    close_pointee(&connection->announcement);
    session_reset(&connection->session);
}

static void retry_after(struct connection *connection, uint64_t delay_us) {
    hang_up(connection);
    sd_event_source_set_time_relative(connection->retry, delay_us);
    sd_event_source_set_enabled(connection->retry, SD_EVENT_ONESHOT);
}

static void *install_boot_plugin(void *context) {
    const struct connection *connection = context;

    boot_install(connection->boot, connection->boot_version);
    return NULL;
}

/* Only now is the runtime known. No request may wait for the disk, so a thread does that. */
static void take_over(struct connection *connection) {
    connection->announcement = boot_announce_successor(connection->path);
    if (!connection->boot || connection->has_boot_installer)
        return;
    stpcpy(connection->boot_version, connection->session.plugin->runtime_version);
    connection->has_boot_installer =
        pthread_create(&connection->boot_installer, NULL, install_boot_plugin, connection) == 0;
}

/* Every callback returns 0: sd-event would silently disable the source of one that failed. */

static int on_input(sd_event_source *source, int fd, uint32_t events, void *context) {
    struct connection *connection = context;
    uint8_t bytes[64 * KIB];

    (void)source, (void)events;
    ssize_t count = recv(fd, bytes, sizeof bytes, MSG_DONTWAIT);
    if (count < 0 && errno == EAGAIN)
        return 0;
    int r = count > 0 ? session_receive(&connection->session, bytes, (size_t)count) : -ECONNRESET;
    if (connection->session.plugin->connected && connection->announcement < 0)
        take_over(connection);
    if (r < 0) {
        log_warning("lost the runtime, and will connect again: %s", strerror(-r));
        retry_after(connection, connection->session.plugin->connected ? RETRY_US : SLOW_RETRY_US);
    }
    return 0;
}

static void report(struct connection *connection, int error) {
    if (error == connection->reported_error)
        return;
    connection->reported_error = error;
    if (error == -ENOENT || error == -ECONNREFUSED)
        log_warning("nothing listens on %s, so containers start without cachebudget: NRI is off, "
                    "or the runtime is down. For containerd 1.7, set `disable = false` under "
                    "[plugins.\"io.containerd.nri.v1.nri\"]; for CRI-O, `enable_nri = true` under "
                    "[crio.nri]",
                    connection->path);
    else if (error)
        log_warning("cannot connect to %s, so containers start without cachebudget: %s",
                    connection->path, strerror(-error));
}

static int on_retry(sd_event_source *source, uint64_t now_us, void *context) {
    struct connection *connection = context;

    (void)source, (void)now_us;
    int r = connection->fd = unix_socket_connect(connection->path, SOCK_STREAM);
    if (r >= 0)
        r = sd_event_add_io(connection->event, &connection->input, connection->fd, EPOLLIN,
                            on_input, connection);
    if (r >= 0)
        r = session_start(&connection->session);
    report(connection, r);
    if (r < 0)
        retry_after(connection, RETRY_US);
    return 0;
}

int connection_run(struct plugin *plugin, const char *socket_path, const struct boot_source *boot) {
    struct connection connection = {
        .path = socket_path,
        .session = {.plugin = plugin,
                    .send = session_send_to_socket,
                    .send_context = &connection.fd},
        .boot = boot,
        .fd = -1,
        .announcement = -1,
    };

    int r = sd_event_new(&connection.event);
    if (r >= 0)
        r = sd_event_add_signal(connection.event, NULL, SIGTERM, NULL, NULL);
    if (r >= 0)
        r = sd_event_add_signal(connection.event, NULL, SIGINT, NULL, NULL);
    if (r >= 0)
        r = sd_event_add_time(connection.event, &connection.retry, CLOCK_MONOTONIC, 0,
                              RETRY_US / 10, on_retry, &connection);
    if (r >= 0)
        r = sd_event_loop(connection.event);
    if (r < 0)
        log_error("the event loop failed: %s", strerror(-r));

    hang_up(&connection);
    if (connection.has_boot_installer)
        pthread_join(connection.boot_installer, NULL);
    sd_event_source_unref(connection.retry);
    sd_event_unref(connection.event);
    return r;
}
