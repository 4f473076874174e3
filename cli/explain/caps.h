/* What gives a budget fewer threads or smaller shares than its CPUs and its quota would. */
#pragma once

#include <jansson.h>

#include "cli/limit_sources.h"
#include "core/budget/job_share.h"
#include "core/budget/snapshot.h"
#include "core/machine/hypervisor.h"
#include "core/machine/sysfs.h"

#define ISOLATED_FILE SYSFS_CPU "/isolated"

/* CPUs of the set that resctrl holds to the same ways of a level. */
struct partition {
    unsigned level;
    struct cpuset cpus;
    const struct resctrl_group *group; /* NULL if only the daemon sees it */
    uint32_t mask;
};

struct caps {
    const struct cachebudget_snapshot *snapshot;
    const struct limit_sources *sources;

    struct cpuset isolated; /* of the set */
    struct job_share job;
    struct hypervisor_sign hypervisor; /* has no path if the caller sees none */
    struct cpuset guest_cpus[CACHEBUDGET_LEVELS];
    struct partition *partitions;
    size_t partition_count;
};

/* The result borrows from both. */
void caps_find(const struct cachebudget_snapshot *snapshot, struct limit_sources *sources,
               struct caps *caps);
void caps_release(struct caps *caps);

/* The bytes of the ways that resctrl holds a CPU to; 0 if it does not, or the caller cannot tell.
 */
uint64_t caps_partition_size(const struct caps *caps, unsigned cpu, unsigned level);

/* These go on from the entry of the threads, and from that of a level. */
void print_thread_caps(const struct caps *caps);
void print_share_caps(const struct caps *caps, unsigned level);

json_t *caps_json(const struct caps *caps);
