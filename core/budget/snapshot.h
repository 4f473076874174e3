/* A budget together with everything that it was computed from. */
#pragma once

#include "core/budget/budget.h"
#include "core/machine/resctrl.h"

struct cachebudget_snapshot {
    struct cachebudget budget;
    struct cpuset cpus; /* the CPUs that the budget is for */
    struct limits limits;
    struct policy policy;
    struct machine machine;
    unsigned own_max_threads; /* the process's cap, or 0; reading a segment leaves it as it is */
};

#define MAX_THREADS_VARIABLE "CACHEBUDGET_MAX_THREADS"

/* What that variable sets; 0 if it is missing or no count, or the program is set-uid. */
unsigned max_threads_from_environment(void);

/* What a group's budget is made from. */
struct snapshot_inputs {
    const struct machine *machine; /* may be the snapshot's own */
    const struct policy *policy;
    const struct limits *limits;
    const struct resctrl *resctrl;
    const char *resctrl_group; /* empty for the default one */
};

/* Makes it the whole group's, and keeps its generation and source. -ENOMEM changes nothing. */
int snapshot_assemble(struct cachebudget_snapshot *snapshot, const struct snapshot_inputs *inputs);
void snapshot_release(struct cachebudget_snapshot *snapshot);

/* The budget of other CPUs, all online, with this one's generation and source. */
void snapshot_budget_for(const struct cachebudget_snapshot *snapshot, const struct cpuset *cpus,
                         struct cachebudget *budget);

/* Makes `cpus`, all online, the snapshot's CPUs. */
void snapshot_select(struct cachebudget_snapshot *snapshot, const struct cpuset *cpus);

/* Sets the CPUs and the budget to the whole group's, from the limits, policy and machine. */
void snapshot_compute(struct cachebudget_snapshot *snapshot);

/*
 * Narrows a whole group's snapshot to a process's affinity. An affinity that lies wholly outside,
 * as under lxcfs, is believed instead, and its CPUs count as online. May fail with -ENOMEM.
 */
int snapshot_narrow(struct cachebudget_snapshot *snapshot, const struct cpuset *affinity);
