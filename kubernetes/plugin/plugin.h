/* What the thread that answers the runtime shares with those that serve HTTP. */
#pragma once

#include <stdatomic.h>

#include "kubernetes/plugin/containers.h"

struct plugin {
    const char *directory; /* where this process finds SHARED_DIRECTORY */
    struct rules rules;
    bool is_retired; /* it changes no more containers */
    struct containers containers;
    char runtime_version[32];
    atomic_bool connected; /* the runtime asks us about each new container */
};
