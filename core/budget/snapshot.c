#include "core/budget/snapshot.h"

#include "core/basics/number.h"
#include "core/basics/util.h"

unsigned max_threads_from_environment(void) {
    const char *text = secure_getenv(MAX_THREADS_VARIABLE);
    uint64_t count;

    return text && number_parse(text, &count) == 0 ? (unsigned)MIN(count, CACHEBUDGET_MAX_CPUS) : 0;
}

void snapshot_release(struct cachebudget_snapshot *snapshot) {
    machine_release(&snapshot->machine);
}

/* The process's own cap does not count. */
static unsigned group_threads_on(const struct cachebudget_snapshot *snapshot,
                                 const struct cpuset *cpus) {
    unsigned limit = budget_thread_limit(&snapshot->machine, cpus, snapshot->policy.max_threads);
    return budget_threads(limit, snapshot->limits.quota);
}

void snapshot_budget_for(const struct cachebudget_snapshot *snapshot, const struct cpuset *cpus,
                         struct cachebudget *budget) {
    uint64_t generation = snapshot->budget.generation;
    uint32_t source = snapshot->budget.source;
    struct policy policy = snapshot->policy;

    policy.max_threads = lower_cap(policy.max_threads, snapshot->own_max_threads);
    budget_compute(&snapshot->machine, cpus, snapshot->limits.quota, &policy, budget);
    if (snapshot->own_max_threads)
        budget->group_threads = group_threads_on(snapshot, cpus);
    budget->generation = generation;
    budget->source = source;
    if (snapshot->limits.guessed)
        budget->guesses |= CACHEBUDGET_GUESSED_LIMITS;
}

void snapshot_select(struct cachebudget_snapshot *snapshot, const struct cpuset *cpus) {
    snapshot->cpus = *cpus;
    snapshot_budget_for(snapshot, cpus, &snapshot->budget);
}

void snapshot_compute(struct cachebudget_snapshot *snapshot) {
    struct cpuset online, usable;

    machine_online(&snapshot->machine, &online);
    limits_usable_cpus(&snapshot->limits, &online, &usable);
    snapshot_select(snapshot, &usable);
}

int snapshot_assemble(struct cachebudget_snapshot *snapshot, const struct snapshot_inputs *inputs) {
    if (inputs->machine != &snapshot->machine &&
        machine_copy(&snapshot->machine, inputs->machine) < 0)
        return -ENOMEM;
    snapshot->policy = *inputs->policy;
    snapshot->limits = *inputs->limits;
    machine_apply_policy(&snapshot->machine, inputs->policy);
    resctrl_apply(inputs->resctrl, inputs->resctrl_group, &snapshot->machine);
    snapshot_compute(snapshot);
    return 0;
}

int snapshot_narrow(struct cachebudget_snapshot *snapshot, const struct cpuset *affinity) {
    unsigned group_threads = snapshot->budget.group_threads;
    struct cpuset cpus = *affinity;

    if (cpuset_overlaps(affinity, &snapshot->cpus)) {
        cpuset_intersect(&cpus, &snapshot->cpus);
    } else {
        if (machine_add_unknown_cpus(&snapshot->machine, affinity) < 0)
            return -ENOMEM;
        machine_apply_policy(&snapshot->machine, &snapshot->policy);
    }

    if (!cpuset_equal(&cpus, &snapshot->cpus))
        snapshot_select(snapshot, &cpus);
    snapshot->budget.group_threads = MAX(group_threads, snapshot->budget.group_threads);
    return 0;
}
