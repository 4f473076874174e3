/* The limits that runtimes find by themselves, with no daemon. */
#pragma once

#include "core/basics/tree.h"

struct jvm_limits {
    unsigned cpus;
    uint64_t memory; /* in bytes */
};

/*
 * HotSpot reads the process's own cgroup, and no ancestor. This is for a machine that has `memory`.
 * With no affinity to be read, `cpus` is 0.
 */
struct jvm_limits jvm_limits_read(struct tree *tree, uint64_t memory);

/* Of the cgroup and the ancestors that are mounted here, in CPUs, rounded up. 0 if there is none.
 */
unsigned visible_quota(void);
