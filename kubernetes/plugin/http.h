/* /metrics and /ready, on a thread of their own, so that no scrape delays a container. */
#pragma once

#include "kubernetes/plugin/plugin.h"
#include "service/host.h"

struct http {
    struct plugin *plugin;
    struct host *host; /* only that thread may use it */
    struct MHD_Daemon *server;
};

/* Logs the port, or why it fails. */
int http_start(struct http *http, const char *address, const char *port);
void http_stop(struct http *http);
