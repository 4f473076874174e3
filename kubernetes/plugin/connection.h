/* The connection to the container runtime. */
#pragma once

#include "kubernetes/plugin/boot.h"
#include "kubernetes/plugin/plugin.h"

/*
 * Connects, and again after each loss, until SIGTERM or SIGINT, which must be blocked. Logs.
 * With `boot`, it installs the boot plugin.
 */
int connection_run(struct plugin *plugin, const char *socket_path, const struct boot_source *boot);
