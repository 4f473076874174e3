/* A bare connection to a daemon that runs on a made-up root. A failure here aborts. */
#pragma once

#include "tests/support/fake_root.h"

/* Tells that daemon which v2 cgroup this process is in. */
void fake_join(const struct fake_root *root, const char *name);

/* Returns the connection once the daemon has accepted it; the segment is discarded. */
int raw_connect(const char *socket_path);
