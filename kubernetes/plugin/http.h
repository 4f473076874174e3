/* /metrics and /ready, on a thread a connection, so that a scrape delays nothing else. */
#pragma once

#include "kubernetes/plugin/plugin.h"
#include "service/host.h"

struct http {
    struct plugin *plugin;
    struct host *host;
    pthread_mutex_t host_lock;
    struct MHD_Daemon *server;
};

/* Logs the port, or why it fails. */
int http_start(struct http *http, const char *address, const char *port);
void http_stop(struct http *http);
