#include "preload/runtimes/count.h"

#include "core/basics/number.h"
#include "core/budget/job_share.h"
#include "preload/affinity.h"
#include "preload/budget.h"
#include "preload/runtimes/visible.h"
#include "preload/sandbox.h"
#include "preload/stack.h"

#define LEFT_ALONE UINT16_MAX

static struct state {
    uint16_t count; /* 0 until it is chosen */
    uint16_t cpus;  /* the affinity's, once the count is in its variable */
    uint16_t cores;
    bool is_logged;
    char text[sizeof "65535"];
} states[RUNTIMES_MAX];

/* A rank's affinity is one more way to divide, so ranks take the group's count. */
static unsigned script_count(const struct cachebudget *budget) {
    struct job_share job = job_share(budget, environ);
    unsigned count = MAX(budget->threads_ceil, job.ranks > 1 ? budget->group_threads : 0);

    return MAX(MIN(count, job.stated), SCRIPT_COUNT_MIN);
}

static void find_visible_quota(void *is_visible) {
    *(bool *)is_visible = quota_is_visible();
}

static bool rounds_down_by_itself(const struct runtime *runtime) {
    bool is_visible = true;

    if (runtime->sees_quota && !sandbox_is_closed())
        call_on_own_stack(find_visible_quota, &is_visible);
    return runtime->sees_quota && is_visible;
}

static unsigned count_by_rule(const struct runtime *runtime, struct cachebudget budget) {
    if (runtime->rule == COUNT_SCRIPT)
        return script_count(&budget);
    budget_apply_share(&budget);

    switch (runtime->rule) {
    case COUNT_LOCKSTEP:
        return budget.threads;
    case COUNT_CORES: /* with nothing to narrow, its own choice is better: it knows slow cores */
        return budget.threads < sysconf(_SC_NPROCESSORS_CONF) ? MIN(budget.threads, budget.cores)
                                                              : 0;
    case COUNT_SIBLINGS: /* a core's threads share its L1 */
        return budget.threads_ceil *
               (unsigned)MAX(1, budget.l1d.per_core / MAX(1, budget.l1d.per_cpu));
    default:
        return budget.threads < budget.threads_ceil && rounds_down_by_itself(runtime)
                   ? budget.threads
                   : budget.threads_ceil;
    }
}

static unsigned choose(const struct runtime *runtime) {
    struct cachebudget budget;

    for (size_t i = 0; i < COUNT_OF(runtime->unless_variables); i++)
        if (runtime->unless_variables[i] && user_value(runtime->unless_variables[i])) {
            log_line("%s: left alone, as %s is set", runtime->name, runtime->unless_variables[i]);
            return 0;
        }
    if ((runtime->unless_argument && has_argument(runtime->unless_argument)) ||
        (runtime->only_argument && !has_argument(runtime->only_argument))) {
        log_line("%s: left alone, for its arguments", runtime->name);
        return 0;
    }
    if (!budget_get_once(&budget))
        return 0;
    __atomic_store_n(&states[runtime - runtimes].cores, (uint16_t)budget.cores, __ATOMIC_RELAXED);
    return count_by_rule(runtime, budget);
}

unsigned runtime_count(const struct runtime *runtime) {
    KEEP_ERRNO;
    uint16_t *kept = &states[runtime - runtimes].count;
    uint16_t count = __atomic_load_n(kept, __ATOMIC_RELAXED);

    if (!count) {
        unsigned chosen = choose(runtime);
        __atomic_compare_exchange_n(kept, &count, (uint16_t)MIN(chosen ?: LEFT_ALONE, LEFT_ALONE),
                                    false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
        count = __atomic_load_n(kept, __ATOMIC_RELAXED);
    }
    return count == LEFT_ALONE ? 0 : count;
}

unsigned runtime_cores(const struct runtime *runtime) {
    unsigned count = runtime_count(runtime);

    return MIN(count, __atomic_load_n(&states[runtime - runtimes].cores, __ATOMIC_RELAXED));
}

long runtime_lower(const struct runtime *runtime, long own) {
    long count = runtime_count(runtime);

    if (!count || count >= own)
        return own;
    if (!__atomic_exchange_n(&states[runtime - runtimes].is_logged, true, __ATOMIC_RELAXED))
        log_line("%s: counts %ld of %ld CPUs", runtime->name, count, own);
    return count;
}

static bool user_has_count(const struct runtime *runtime) {
    bool has = user_value(runtime->variable);

    for (size_t i = 0; i < COUNT_OF(runtime->fallbacks); i++)
        has |= runtime->fallbacks[i] && user_value(runtime->fallbacks[i]);
    return has;
}

char *runtime_variable(const struct runtime *runtime) {
    KEEP_ERRNO;
    struct state *state = &states[runtime - runtimes];

    if (user_has_count(runtime) || !runtime_count(runtime))
        return NULL;

    /* Those that count cores count the host's, whatever their affinity. */
    uint16_t cpus = (uint16_t)affinity_count();
    long own = runtime->rule == COUNT_CORES ? sysconf(_SC_NPROCESSORS_CONF) : cpus;
    long count = runtime_lower(runtime, own);
    if (count == own)
        return NULL;
    char text[sizeof state->text] = "";
    number_format(text, (unsigned)count);
    memcpy(state->text, text, sizeof text); /* threads that race write the same bytes */
    __atomic_store_n(&state->cpus, cpus, __ATOMIC_RELAXED);
    return state->text;
}

int runtime_given(const struct runtime *runtime) {
    const struct state *state = &states[runtime - runtimes];

    return __atomic_load_n(&state->cpus, __ATOMIC_RELAXED)
               ? __atomic_load_n(&state->count, __ATOMIC_RELAXED)
               : 0;
}

int cpus_behind(int count) {
    int cpus = 0;

    for (const struct runtime *runtime = runtimes; runtime->name; runtime++)
        if (runtime->is_live && runtime_given(runtime) == count)
            cpus = MAX(cpus, __atomic_load_n(&states[runtime - runtimes].cpus, __ATOMIC_RELAXED));
    return cpus;
}
