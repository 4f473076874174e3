#include "cli/top/followers.h"

#include "core/load/presence.h"
#include "core/pools/totals.h"

/* Enough for an init, a server and some of its workers. A map is slow to read. */
#define EFFORT ((struct process_effort){.processes = 8, .cgroups = 1})

unsigned followers_find(struct tree *tree, const struct cgroup_entry *cgroup) {
    struct pool_totals totals;

    pool_totals_read(tree, &cgroup->counters, &cgroup->budget, EFFORT, &totals);
    /* With no daemon, a client that is linked statically shows only by its lock. */
    bool is_live =
        totals.by_state[POOL_LIVE].count || totals.clients ||
        (!totals.preloaded && presence_any(tree, &(struct cgroup){.cpu = cgroup->counters}));

    return (totals.has_unknown ? FOLLOWERS_UNKNOWN : 0U) | (is_live ? FOLLOWERS_LIVE : 0U) |
           (totals.by_state[POOL_START].count ? FOLLOWERS_START : 0U) |
           (totals.exceeding ? FOLLOWERS_EXCEED : 0U);
}

enum follows followers_verdict(unsigned followers) {
    if (followers & FOLLOWERS_EXCEED)
        return followers & FOLLOWERS_LIVE ? FOLLOWS_PARTLY : FOLLOWS_NO;
    return followers & FOLLOWERS_LIVE      ? FOLLOWS_YES
           : followers & FOLLOWERS_START   ? FOLLOWS_AT_START
           : followers & FOLLOWERS_UNKNOWN ? FOLLOWS_UNKNOWN
                                           : FOLLOWS_NO;
}
