/* The cgroups that have clients, each with its segment kept up to date. */
#pragma once

#include "daemon/connection.h"
#include "daemon/cpuset_file.h"
#include "daemon/memfd.h"
#include "daemon/peer.h"
#include "daemon/watches.h"
#include "service/host.h"

/* Paths get reused and renamed; these name one cgroup for good. 0 where there is no directory. */
struct group_key {
    uint64_t cpuset_device, cpuset_inode, cpu_device, cpu_inode;
};

struct group {
    struct watcher watcher; /* first, so that a pointer to it is one to the group */
    struct memfd memfd;     /* has no segment once the group is disconnected */
    struct cpuset_file cpuset_file;
    LIST_ENTRY(group) in_groups;
    TAILQ_ENTRY(group) in_touched;
    bool touched;
    bool needs_full_read; /* it may have changed in ways that no event named */
    bool is_unconfirmed;  /* the last reading was held back, or failed */
    uint32_t unconfirmed_ms;
    unsigned host_revision;

    struct group_key key;
    struct cgroup cgroup;
    struct resctrl_name resctrl_group; /* a cgroup has a group for each one that its tasks are in */
    LIST_HEAD(, connection) connections;
    unsigned connection_count;
    struct share_table *shares; /* NULL while none of them follows the load */
    TAILQ_ENTRY(group) in_idle; /* while it has no connection */
    uint32_t idle_since_ms;

    /* What the segment says. */
    uint64_t generation;
    struct policy policy;
    struct limits limits;
};

struct groups {
    struct host *host;
    struct watches watches;
    void
        *by_path; /* a tsearch() tree; a group is disconnected once its path leads to another key */
    LIST_HEAD(, group) all;
    TAILQ_HEAD(, group) touched; /* waiting to be read again */
    TAILQ_HEAD(, group) idle;    /* kept a while for the next client, oldest first */
    unsigned count, idle_count;
    unsigned checks;
    struct cachebudget_snapshot draft; /* kept, so that publishing needs no new memory */
    struct rate_limit watch_failures;
};

void groups_open(struct groups *groups, struct host *host);
void groups_close(struct groups *groups);

/* The peer's group, brought up to date; NULL if it has none. */
struct group *groups_find(struct groups *groups, const struct peer *peer);

/* Takes the peer's cgroup over, unless it is gone. Idle groups make way to stay within `cap`. */
int groups_add(struct groups *groups, struct peer *peer, unsigned cap, struct group **added);

void groups_join(struct groups *groups, struct group *group, struct connection *connection);
void groups_leave(struct groups *groups, struct connection *connection);

/* These three only touch the groups that may have changed. */
void groups_read_events(struct groups *groups);
void groups_touch_all(struct groups *groups);
void groups_check(struct groups *groups); /* once a second: also stores the heartbeats */

/* Reads a batch of touched groups again, and publishes what changed. Returns whether more wait. */
bool groups_refresh_touched(struct groups *groups);
