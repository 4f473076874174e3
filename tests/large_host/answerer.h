/* The process that answers sched_getaffinity() in place of the kernel. */
#pragma once

#include "host.h"

/*
 * Starts it as nobody's child, with none of the caller's files. Returns a socket for
 * answerer_give(). It must start before the filter is installed: it ends when the filter has no
 * users left, and so may not be one.
 */
int answerer_start(const struct host *host);

/* Sends it the filter's listener. */
void answerer_give(int channel, int listener);
