#include "kubernetes/plugin/http.h"

#include <microhttpd.h>
#include <netdb.h>

#include "core/basics/util.h"
#include "kubernetes/plugin/directory.h"
#include "kubernetes/plugin/scrape.h"

#define CONNECTIONS_MAX 64U
#define CONNECTIONS_A_CLIENT_MAX 16U
#define IDLE_SECONDS_MAX 30U

static unsigned print_readiness(FILE *stream, const struct plugin *plugin) {
    const char *fault = !plugin->connected ? "not connected: NRI is off, or the runtime is down"
                        : !directory_is_installed(plugin->directory) ? NOT_INSTALLED
                                                                     : NULL;

    fprintf(stream, "%s\n", fault ? fault : "ready");
    return fault ? MHD_HTTP_SERVICE_UNAVAILABLE : MHD_HTTP_OK;
}

static unsigned print_metrics(FILE *stream, struct http *http) {
    pthread_mutex_lock(&http->host_lock);
    int r = scrape_print(stream, http->plugin, http->host);
    pthread_mutex_unlock(&http->host_lock);
    return r < 0 ? MHD_HTTP_INTERNAL_SERVER_ERROR : MHD_HTTP_OK;
}

static unsigned print_page(FILE *stream, struct http *http, const char *path) {
    if (strcmp(path, "/ready") == 0)
        return print_readiness(stream, http->plugin);
    if (strcmp(path, "/metrics") == 0)
        return print_metrics(stream, http);
    fputs("try /metrics or /ready\n", stream);
    return MHD_HTTP_NOT_FOUND;
}

/* The library sets the parameters' types. NOLINTBEGIN(readability-non-const-parameter) */
static enum MHD_Result on_request(void *http, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_size, void **state) {
    /* NOLINTEND(readability-non-const-parameter) */
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);

    (void)method, (void)version, (void)upload, (void)upload_size, (void)state;
    if (!stream)
        return MHD_NO;
    unsigned status = print_page(stream, http, path);
    bool incomplete = ferror(stream);
    if (fclose(stream) != 0 || incomplete)
        return MHD_NO;

    struct MHD_Response *response =
        MHD_create_response_from_buffer(size, text, MHD_RESPMEM_MUST_COPY);
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
                            "text/plain; version=0.0.4; charset=utf-8");
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static struct MHD_Daemon *listen_on(struct http *http, const struct addrinfo *address) {
    unsigned flags = MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION;

    if (address->ai_family == AF_INET6)
        flags |= MHD_USE_DUAL_STACK;
    return MHD_start_daemon(flags, 0, NULL, NULL, on_request, http, MHD_OPTION_SOCK_ADDR,
                            address->ai_addr, MHD_OPTION_CONNECTION_LIMIT, CONNECTIONS_MAX,
                            MHD_OPTION_PER_IP_CONNECTION_LIMIT, CONNECTIONS_A_CLIENT_MAX,
                            MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS_MAX, MHD_OPTION_END);
}

int http_start(struct http *http, const char *address, const char *port) {
    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV};
    struct addrinfo *found;

    int r = getaddrinfo(address, port, &hints, &found);
    if (r != 0) {
        log_error("%s and %s are not an IP address and a port number", address, port);
        return -EINVAL;
    }
    http->server = listen_on(http, found);
    if (http->server)
        log_info("serving /metrics on port %u",
                 MHD_get_daemon_info(http->server, MHD_DAEMON_INFO_BIND_PORT)->port);
    else
        log_error("cannot listen on %s, port %s: %s", address, port, strerror(errno));
    freeaddrinfo(found);
    return http->server ? 0 : -EADDRNOTAVAIL;
}

void http_stop(struct http *http) {
    if (http->server)
        MHD_stop_daemon(TAKE(http->server));
}
