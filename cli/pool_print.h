/* A pool's entry, for `ps` and `explain`. */
#pragma once

#include <jansson.h>

#include "cli/process.h"

/* A - for the 0 of an unknown count. */
struct short_text pool_count_text(unsigned count);

/* An array. */
json_t *pools_json(const struct process_pools *pools);
