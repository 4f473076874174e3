/* The text of /metrics. */
#pragma once

#include <stdio.h>

#include "kubernetes/plugin/plugin.h"
#include "service/host.h"

/* May fail with -ENOMEM. The caller checks the stream. */
int scrape_print(FILE *stream, struct plugin *plugin, struct host *host);
