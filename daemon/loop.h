/* The event loop: which event leads to which work. */
#pragma once

#include "daemon/listener.h"
#include "service/host.h"

/* From the very start, so that none is lost or fatal before the loop runs. */
void loop_block_signals(void);

/* Serves until SIGTERM or SIGINT. Logs why it fails. */
int loop_run(struct host *host, const struct listener *listener);
