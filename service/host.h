/* What all cgroups have in common: the configuration, the machine and the cgroup mounts. */
#pragma once

#include "config/config.h"
#include "core/machine/probe.h"
#include "core/machine/resctrl.h"
#include "service/log.h"

struct host {
    struct tree tree;
    const char *config_path; /* NULL for the default */
    struct config config;
    struct mounts mounts;
    uint64_t mounts_read_ns;

    struct machine machine; /* with the configured sizes */
    struct resctrl resctrl;
    unsigned revision;     /* counts the changes in those two */
    unsigned cpu_capacity; /* what a segment must hold */
    bool unsettled;        /* no second probe has confirmed the last change yet */
    bool warned_of_guess;
    struct rate_limit refusals;
};

/* These two log why they fail. A failed reload changes nothing. */
int host_load(struct host *host);
int host_reload(struct host *host);
void host_release(struct host *host);

void host_probe(struct host *host);

/* No event tells of a change there, so this comes before each answer. It costs one stat() if
 * unused. */
void host_check_resctrl(struct host *host);

/* Once a second: the same, and probes if the online CPUs changed, and once more after any change.
 */
void host_check(struct host *host);

/* Before answering a client: the same for the price of one read, where the kernel lists the CPUs.
 */
void host_check_online(struct host *host);

/* For a hierarchy that was mounted late. Returns false if they were read within the last second. */
bool host_reread_mounts(struct host *host);

/* Logs any input that was past a limit, and clears the tree's faults for the next reads. */
void host_report_faults(struct host *host);
