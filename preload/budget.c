/* The process's budget, from handles that the first question opens. */
#include "preload/budget.h"

#include "client/upkeep.h"
#include "core/budget/job_share.h"
#include "preload/stack.h"

struct handle {
    unsigned flags;
    struct cachebudget_client *client;
    uint32_t share;  /* `group_threads` above the job's limit for it, 16 bits each */
    uint32_t logged; /* `threads` above `threads_now` */
};

/* Only a process with a pool to resize has the load sampled, and counts as a competitor. */
static struct handle limits_handle, load_handle = {.flags = CACHEBUDGET_FOLLOW_LOAD};

static uint32_t pair(uint32_t high, uint32_t low) {
    return high << 16 | MIN(low, UINT16_MAX);
}

/* Whether one of these variables is on, which makes OpenMP pin the main thread to one place. */
static bool main_thread_may_be_pinned(void) {
    static const char *const variables[] = {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY",
                                            "KMP_AFFINITY"};

    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *value = getenv(variables[i]);
        if (value && *value && strcasecmp(value, "false") != 0 && !strstr(value, "none") &&
            !strstr(value, "disabled"))
            return true;
    }
    return false;
}

static void open_client(void *context) {
    struct handle *handle = context;
    struct cachebudget_client *client = NULL, *none = NULL;
    unsigned flags = main_thread_may_be_pinned() ? CACHEBUDGET_IGNORE_AFFINITY : 0;

    cachebudget_open(&client, handle->flags | flags);

    /* Threads race instead of waiting for each other. Pairs with get_client(). */
    if (!__atomic_compare_exchange_n(&handle->client, &none, client, false, __ATOMIC_RELEASE,
                                     __ATOMIC_RELAXED))
        cachebudget_close(client);
}

static struct cachebudget_client *get_client(struct handle *handle) {
    if (!__atomic_load_n(&handle->client, __ATOMIC_RELAXED) && preload_is_on())
        call_on_own_stack(open_client, handle);
    return __atomic_load_n(&handle->client, __ATOMIC_ACQUIRE);
}

static void do_upkeep(void *client) {
    cachebudget_get(client, &(struct cachebudget){0}, sizeof(struct cachebudget));
}

static void apply_share(struct handle *handle, struct cachebudget *budget) {
    uint32_t share = __atomic_load_n(&handle->share, __ATOMIC_RELAXED);

    if (share >> 16 != budget->group_threads) {
        struct job_share job = job_share(budget, environ);
        share = pair(budget->group_threads, job.limit);
        __atomic_store_n(&handle->share, share, __ATOMIC_RELAXED);
        if (job.variable)
            log_line("%s leaves this process %u of %u threads", job.variable, job.threads,
                     budget->threads);
    }
    uint32_t limit = share & UINT16_MAX;
    budget->threads = MIN(budget->threads, limit);
    budget->threads_ceil = MIN(budget->threads_ceil, limit);
    budget->threads_now = MIN(budget->threads_now, limit);
}

static void log_change(struct handle *handle, const struct cachebudget *budget) {
    uint32_t counts = pair(budget->threads, budget->threads_now);

    if (__atomic_exchange_n(&handle->logged, counts, __ATOMIC_RELAXED) == counts)
        return;
    const char *reason = cachebudget_fallback_reason(handle->client);
    log_line("budget: threads %u, now %u, CPUs %u, source %s%s%s%s", budget->threads,
             budget->threads_now, budget->cpus, cachebudget_source_name(budget->source),
             reason ? ": " : "", reason ? reason : "", preload_is_fixed() ? "; fixed" : "");
}

static bool get_from(struct handle *handle, struct cachebudget *budget) {
    struct cachebudget_client *client = get_client(handle);

    if (!client)
        return false;
    if (!preload_is_fixed() && client_wants_upkeep(client))
        call_on_own_stack(do_upkeep, client);
    cachebudget_read(client, budget, sizeof *budget);
    apply_share(handle, budget);
    if (log_is_on())
        log_change(handle, budget);
    return true;
}

bool budget_get(struct cachebudget *budget) {
    bool follows_load = __atomic_load_n(&load_handle.client, __ATOMIC_RELAXED);
    return get_from(follows_load ? &load_handle : &limits_handle, budget);
}

struct cachebudget_snapshot *budget_snapshot(void) {
    KEEP_ERRNO;
    struct cachebudget_snapshot *snapshot = NULL;
    struct handle own = {0}; /* since taking one does upkeep, which would move a fixed count */
    struct cachebudget_client *client = get_client(&own);

    cachebudget_snapshot_take(client, &snapshot);
    cachebudget_close(client);
    return snapshot;
}

unsigned threads_now(void) {
    struct cachebudget budget;

    /* A count that is to be the same in every run cannot depend on the load. */
    if (preload_is_fixed())
        return threads_ceiling();
    return get_from(&load_handle, &budget) ? budget.threads_now : 0;
}

unsigned threads_ceiling(void) {
    struct cachebudget budget;
    return budget_get(&budget) ? budget.threads : 0;
}
