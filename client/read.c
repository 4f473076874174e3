/* The calls that copy out of the private latch. */
#include "client/client.h"

__attribute__((cold, noinline)) static void try_upkeep(struct cachebudget_client *client) {
    if (client_try_lock(client)) {
        if (client_upkeep_is_due(client))
            client_upkeep(client, false);
        client_unlock(client);
    }
}

static inline void copy_out(const struct cachebudget_client *client, size_t offset, void *to,
                            size_t size) {
    uint32_t seen;

    do {
        seen = latch_read_begin(&client->sequence);
        latch_copy(to, (const char *)&client->copies[seen & 1] + offset, size);
    } while (latch_read_retry(&client->sequence, seen));
}

static inline void copy_budget(const struct cachebudget_client *client, struct cachebudget *budget,
                               size_t size) {
    if (__builtin_expect(size > sizeof *budget, 0)) {
        memset(budget + 1, 0, size - sizeof *budget);
        size = sizeof *budget;
    }
    copy_out(client, offsetof(struct published, budget), budget, size);
}

int cachebudget_read(const struct cachebudget_client *client, struct cachebudget *budget,
                     size_t size) {
    if (!client || !budget)
        return -EINVAL;
    copy_budget(client, budget, size);
    return 0;
}

int cachebudget_get(struct cachebudget_client *client, struct cachebudget *budget, size_t size) {
    if (!client || !budget)
        return -EINVAL;
    if (client_upkeep_is_due(client))
        try_upkeep(client);
    copy_budget(client, budget, size);
    return 0;
}

int cachebudget_cpus(struct cachebudget_client *client, void *mask, size_t mask_size) {
    struct cpuset cpus;

    if (!client || !mask)
        return -EINVAL;
    if (client_upkeep_is_due(client))
        try_upkeep(client);
    copy_out(client, offsetof(struct published, cpus), &cpus, sizeof cpus);
    return cpuset_to_mask(&cpus, mask, mask_size);
}

struct cachebudget_share client_share(const struct cachebudget_client *client) {
    struct cachebudget_share share;

    copy_out(client, offsetof(struct published, share), &share, sizeof share);
    return share;
}

const char *cachebudget_fallback_reason(const struct cachebudget_client *client) {
    return client ? __atomic_load_n(&client->fallback_reason, __ATOMIC_RELAXED) : NULL;
}

const char *cachebudget_source_name(uint32_t source) {
    switch (source) {
    case CACHEBUDGET_SOURCE_DAEMON:
        return "daemon";
    case CACHEBUDGET_SOURCE_LOCAL:
        return "local";
    case CACHEBUDGET_SOURCE_STALE:
        return "stale";
    default:
        return "unknown";
    }
}
