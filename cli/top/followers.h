/* Whether a cgroup's processes follow its budget. */
#pragma once

#include "cli/cgroup_list.h"

/* What was found among them. The flags of several cgroups add up. */
enum followers {
    FOLLOWERS_UNKNOWN = 1 << 0, /* a process that cannot be inspected */
    FOLLOWERS_LIVE = 1 << 1,    /* a live pool, or a client of the library */
    FOLLOWERS_START = 1 << 2,
    FOLLOWERS_EXCEED = 1 << 3, /* a pool that stays above its budget */
};

enum follows {
    FOLLOWS_UNKNOWN,
    FOLLOWS_NO,
    FOLLOWS_PARTLY,
    FOLLOWS_AT_START,
    FOLLOWS_YES,
};

/* For the processes directly in the cgroup. */
unsigned followers_find(struct tree *tree, const struct cgroup_entry *cgroup);

enum follows followers_verdict(unsigned followers);
