/* The pools of a cgroup's processes, added up for `top` and the metrics. */
#pragma once

#include "core/cgroups/walk.h"
#include "core/pools/reader.h"

/* Of each kind of pool, how many there are and the largest counts. */
struct pool_sum {
    unsigned count, own, threads, budget;
};

struct pool_totals {
    unsigned inspected, preloaded, clients; /* processes */
    bool has_unknown;                       /* some process could not be inspected */
    struct pool_sum by_state[POOL_STATES];
    struct pool_sum would_shrink;
    unsigned exceeding;   /* see pool_exceeds_budget() */
    unsigned threads_now; /* the least that a live pool is allowed; 0 if there is none */
};

/* Adds the cgroup's processes, which have that budget, until `effort` is used up. */
void pool_totals_read(struct tree *tree, const struct cgroup_directory *cpu,
                      const struct cachebudget *budget, struct process_effort effort,
                      struct pool_totals *totals);
