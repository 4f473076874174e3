/* The whole machine, as `cachebudget topology` prints it. */
#pragma once

#include <jansson.h>

#include "core/probe.h"

struct topology {
    struct machine machine;
    struct instruction_caches *instruction;
};

json_t *topology_json(const struct topology *topology);
void print_topology_tree(const struct topology *topology);
