/* Whether a cgroup's threads want more CPU than it has: throttling and oversubscription. */
#pragma once

#include <jansson.h>
#include <limits.h>

#include "cli/explain/pools.h"
#include "core/cgroups/usage.h"

struct contention {
    /* Of the cgroup and its ancestors, the one most often throttled; empty if none is to speak of.
     */
    char throttled_directory[PATH_MAX];
    bool is_ancestor;
    struct usage usage;

    struct thread_counts threads;
    unsigned allowed_threads;
    bool oversubscribed;
    struct explained_pools pools;
};

void contention_find(struct tree *tree, const struct cgroup *cgroup,
                     const struct cachebudget *budget, struct contention *contention);

/* Its first half, which reads only what a capture may save: counters, and no thread's number. */
void contention_find_throttling(struct tree *tree, const struct cgroup *cgroup,
                                struct contention *contention);

/* Prints a `waste` entry for each finding, and returns whether there was one. */
bool print_contention(const struct contention *contention);

/* Adds each finding to the object `waste`. */
void add_contention_json(json_t *waste, const struct contention *contention);
