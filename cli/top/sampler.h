/* Turns two readings of every cgroup's counters into rates. */
#pragma once

#include "cli/top/followers.h"

/* A rate that is not known is NAN. */
struct top_row {
    struct cgroup_entry *cgroup;
    char *name;       /* of its pod, container or unit; printable */
    bool is_workload; /* and not only a parent of others */

    struct usage usage;
    uint64_t read_ns;
    double used, throttled, pressure;

    bool is_inspected;
    unsigned own_followers, followers; /* the second takes in the descendants */
    uint64_t own_followers_ns;         /* when it was read */
};

struct sampler {
    const struct config *config;
    struct cgroup_list list;
    struct top_row *rows;         /* in the list's order */
    struct top_row **worst_first; /* the same */
    uint64_t next_scan_ns;
};

/* Finds the cgroups, and takes the first reading. */
void sampler_start(struct sampler *sampler, const struct config *config);
void sampler_release(struct sampler *sampler);

/* Takes another, and ranks the rows. It leaves their threads and followers unknown. */
void sampler_update(struct sampler *sampler);

/* Reads those too. */
void sampler_inspect_all(struct sampler *sampler);

/* Only those of the workloads among the worst `count` rows, and within a bounded time. */
void sampler_inspect_worst(struct sampler *sampler, size_t count);
