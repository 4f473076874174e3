/* The node's directory that containers mount: our files, and the daemon's socket. */
#pragma once

#include <stdbool.h>

#include "kubernetes/plugin/injection.h"

#define NOT_INSTALLED                                                                              \
    "files are missing from " SHARED_DIRECTORY ", so containers start without cachebudget; "       \
    "delete this pod to install them again"

/* Copies the tree `source` into it. Logs why it fails. */
int directory_install(const char *directory, const char *source);
bool directory_is_installed(const char *directory);

/* Whether a daemon there greets us with a segment. Waits a second or two at most. */
bool directory_has_daemon(const char *directory);
