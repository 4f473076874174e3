#include "core/pools/totals.h"

#include "core/basics/process.h"
#include "core/basics/util.h"

/* For a whole cgroup, since a process decides how long its map is. */
#define MAP_BYTES_MAX (4 * MIB)

#define PROFILE "attr/current"

struct reading {
    struct tree tree; /* of its own, since a map that is too long is no reason to stop */
    const struct cachebudget *budget;
    struct pool_totals *totals;
    size_t map_bytes;
    char *profile; /* the reader's, if AppArmor confines it */
};

static void add_to_sum(struct pool_sum *sum, union pool_status status) {
    *sum = (struct pool_sum){sum->count + 1, MAX(sum->own, status.own),
                             MAX(sum->threads, status.threads), MAX(sum->budget, status.budget)};
}

static void add_pool(struct pool_totals *totals, const struct pool_entry *pool) {
    add_to_sum(&totals->by_state[pool_state(pool)], pool->status);
    if (pool_would_shrink(pool))
        add_to_sum(&totals->would_shrink, pool->status);
    totals->exceeding += pool_exceeds_budget(pool);
    if (pool_state(pool) == POOL_LIVE)
        totals->threads_now = MIN(totals->threads_now ?: UINT16_MAX, pool_budget_now(pool));
}

/* A container's profile lets it inspect only its own kind, and logs any other attempt. */
static bool may_inspect(struct reading *reading, pid_t pid) {
    if (!pid) /* it is in another namespace */
        return false;
    return !reading->profile || process_read(&reading->tree, pid, PROFILE, TREE_VALUE) < 0 ||
           strcmp(reading->tree.text, reading->profile) == 0;
}

static bool add_process(void *context, pid_t pid) {
    struct reading *reading = context;
    struct pool_totals *totals = reading->totals;
    struct process_pools pools;

    int r = may_inspect(reading, pid) ? pools_read(&reading->tree, pid, &pools) : -EACCES;
    if (r < 0) {
        totals->has_unknown |= r != -ENOENT && r != -ESRCH;
        return r != -EFBIG;
    }
    totals->inspected += !pools.is_hidden;
    totals->has_unknown |= pools.is_hidden;
    totals->preloaded += pools.has_preload;
    totals->clients += pools.is_client;
    pools_update_budgets(&pools, reading->budget);
    for (size_t i = 0; i < pools.count; i++)
        add_pool(totals, &pools.pools[i]);
    return (reading->map_bytes += strlen(reading->tree.text)) < MAP_BYTES_MAX;
}

void pool_totals_read(struct tree *tree, const struct cgroup_directory *cpu,
                      const struct cachebudget *budget, struct process_effort effort,
                      struct pool_totals *totals) {
    struct reading reading = {{.root = tree->root}, budget, .totals = totals};

    *totals = (struct pool_totals){0};
    if (process_read(&reading.tree, 0, PROFILE, TREE_VALUE) == 0 &&
        strstr(reading.tree.text, " (enforce)"))
        reading.profile = strdup(reading.tree.text);
    if (cgroup_walk_processes(tree, cpu, effort, add_process, &reading) < 0)
        totals->has_unknown = true;
    tree->ran_out |= reading.tree.ran_out;
    tree_release(&reading.tree);
    free(reading.profile);
}
