/* Reads the kernel's counters into a model, and runs the controller on them. */
#pragma once

#include "core/load/model.h"

/* The kernel's default quota period. A multiple of it holds whole periods. */
#define SAMPLE_INTERVAL_MS 100

/* Shares that are any older mislead more than sampling costs. */
#define SAMPLE_INTERVAL_MAX_MS 1000

struct load_sampler {
    struct model model;
    float cost_ms; /* of the last few samples, in CPU time */
    unsigned interval_ms;
};

/* *sampler must not move afterwards. */
void load_sampler_init(struct load_sampler *sampler);

/*
 * Brings every follower's share up to date, and returns whether there is any. The next call is due
 * after interval_ms, which grows up to its limit to keep sampling below 1% of a core.
 */
bool load_sampler_run(struct load_sampler *sampler, struct tree *tree);

/* Whether the directory's mount point is the host's root cgroup, unlike in a container. */
bool load_sampler_sees_root(struct tree *tree, const struct cgroup_directory *directory);
