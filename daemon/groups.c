#include "daemon/groups.h"

#include <search.h>
#include <string.h>
#include <sys/socket.h>

#include "core/basics/util.h"

/* Each check reads about this many groups in full, in turn, for what no event or cpuset shows. */
#define SWEEP_GROUPS 16

/* One write can touch every group. Between batches the loop greets clients and stores heartbeats.
 */
#define REFRESH_BATCH 32

#define UNREADABLE_GRACE_MS 500

/* Setting a group up doubles the time to a first answer, and short processes come in series. */
#define IDLE_KEPT_MS 1000
#define IDLE_GROUPS_MAX 64

void groups_open(struct groups *groups, struct host *host) {
    *groups = (struct groups){.host = host};
    TAILQ_INIT(&groups->touched);
    TAILQ_INIT(&groups->idle);
    watches_open(&groups->watches);
}

static int compare_paths(const struct cgroup_directory *a, const struct cgroup_directory *b) {
    return strcmp(a->path ? a->path : "", b->path ? b->path : "");
}

static int compare_groups(const void *a, const void *b) {
    const struct group *left = a, *right = b;
    int order = compare_paths(&left->cgroup.cpuset, &right->cgroup.cpuset);

    if (!order)
        order = compare_paths(&left->cgroup.cpu, &right->cgroup.cpu);
    return order ? order : strcmp(left->resctrl_group.text, right->resctrl_group.text);
}

static int read_key(struct tree *tree, const struct cgroup *cgroup, struct group_key *key) {
    struct stat cpuset = {0}, cpu = {0};

    int r = cgroup->cpuset.path ? tree_stat_directory(tree, cgroup->cpuset.path, &cpuset) : 0;
    if (cgroup_has_one_directory(cgroup))
        cpu = cpuset;
    else if (r == 0 && cgroup->cpu.path)
        r = tree_stat_directory(tree, cgroup->cpu.path, &cpu);
    if (r == 0)
        *key = (struct group_key){cpuset.st_dev, cpuset.st_ino, cpu.st_dev, cpu.st_ino};
    return r;
}

/* Hangs up on the group's clients, who then connect again and are placed afresh. */
static void disconnect(struct groups *groups, struct group *group) {
    struct connection *connection;

    if (!group->memfd.segment)
        return;
    tdelete(group, &groups->by_path, compare_groups);
    watches_remove(&groups->watches, &group->watcher);
    cpuset_file_release(&group->cpuset_file);
    memfd_close(&group->memfd);
    LIST_FOREACH (connection, &group->connections, in_group)
        shutdown(connection->fd, SHUT_RDWR);
}

static void publish(struct groups *groups, struct group *group) {
    const struct host *host = groups->host;
    const struct snapshot_inputs inputs = {&host->machine, &group->policy, &group->limits,
                                           &host->resctrl, group->resctrl_group.text};
    struct connection *connection;

    group->host_revision = host->revision;
    if (snapshot_assemble(&groups->draft, &inputs) < 0) {
        group->host_revision--; /* so that the next check tries again */
        return;
    }
    groups->draft.budget.generation = ++group->generation;
    groups->draft.budget.source = CACHEBUDGET_SOURCE_DAEMON;
    segment_write(group->memfd.segment, &groups->draft);
    LIST_FOREACH (connection, &group->connections, in_group)
        connection_wake(connection);
}

static void watch(struct groups *groups, struct group *group) {
    int r = watches_add(&groups->watches, &groups->host->tree, &group->cgroup, &group->watcher);

    if (r < 0 && r != -ENOENT)
        log_limited(&groups->watch_failures, cgroup_name(&group->cgroup),
                    "cannot watch cgroup %s, so its changes may take a second to show: %s",
                    cgroup_name(&group->cgroup),
                    r == -ENOSPC ? "no inotify watches are left" : strerror(-r));
}

static bool still_exists(struct tree *tree, const struct group *group) {
    struct group_key key;
    return read_key(tree, &group->cgroup, &key) == 0 && memcmp(&key, &group->key, sizeof key) == 0;
}

static void publish_if_changed(struct groups *groups, struct group *group,
                               const struct limits *limits) {
    const struct host *host = groups->host;
    struct policy policy;

    config_policy(&host->config, &group->cgroup, &policy);
    if (group->host_revision == host->revision && limits_equal(limits, &group->limits) &&
        policy_equal(&policy, &group->policy))
        return;
    group->limits = *limits;
    group->policy = policy;
    publish(groups, group);
}

static void refresh(struct groups *groups, struct group *group) {
    struct host *host = groups->host;
    struct limits_memory *memory = &group->watcher.memory;
    struct limits limits = group->limits;
    struct limit_files files;

    if (!group->memfd.segment)
        return;
    bool in_full = group->needs_full_read || group->is_unconfirmed || !group->watcher.complete;
    if (in_full)
        *memory = (struct limits_memory){0};
    bool knew_cpus = memory->knows_cpus;

    host_report_faults(host);
    limits_update(&host->tree, &group->cgroup, memory, &limits, &files);
    bool gone = (in_full || limits.guessed) && !still_exists(&host->tree, group);
    bool fits = host->machine.cpu_count <= group->memfd.segment->cpu_capacity;

    if (!group->is_unconfirmed)
        group->unconfirmed_ms = coarse_ms();
    group->is_unconfirmed = true;
    group->needs_full_read = false;
    if (host->tree.ran_out) { /* the last limits are likelier right than none, but are a guess */
        limits = group->limits;
        limits.guessed = true;
        if (group->generation && fits)
            publish_if_changed(groups, group, &limits);
        return;
    }
    if (gone || !fits) {
        disconnect(groups, group);
        return;
    }
    /* A limit that has just become unreadable is likelier being rewritten than lifted. */
    if (limits.guessed && !group->limits.guessed && group->generation &&
        coarse_ms() - group->unconfirmed_ms < UNREADABLE_GRACE_MS)
        return;
    publish_if_changed(groups, group, &limits);
    group->is_unconfirmed = !knew_cpus && cpuset_file_set(&group->cpuset_file, files.cpus) < 0;
}

/* Whether there is cause to read the group again, though no event said so. */
static bool needs_reading(struct groups *groups, struct group *group) {
    return !group->watcher.complete || group->is_unconfirmed ||
           group->host_revision != groups->host->revision ||
           cpuset_file_differs(&group->cpuset_file, &groups->host->tree, &group->limits.cpus);
}

/*
 * An event is queued before the write, removal or rename that fires it returns. With none waiting,
 * the path still leads to the group's inode, and only the cpuset can differ.
 */
static bool is_current(struct groups *groups, struct group *group) {
    return !group->touched && !watches_have_events(&groups->watches) &&
           !needs_reading(groups, group);
}

struct group *groups_find(struct groups *groups, const struct peer *peer) {
    struct group wanted;

    wanted.cgroup = peer->cgroup;
    wanted.resctrl_group = peer->resctrl_group;
    struct group **found = tfind(&wanted, &groups->by_path, compare_groups);
    if (!found)
        return NULL;

    struct group *group = *found;
    if (!is_current(groups, group)) {
        host_check_online(groups->host);
        group->needs_full_read = true;
        refresh(groups, group);
    }
    return group->memfd.segment ? group : NULL;
}

static void untouch(struct groups *groups, struct group *group) {
    if (group->touched)
        TAILQ_REMOVE(&groups->touched, group, in_touched);
    group->touched = false;
}

static void end_idle(struct groups *groups, struct group *group) {
    TAILQ_REMOVE(&groups->idle, group, in_idle);
    groups->idle_count--;
}

static void remove_idle(struct groups *groups, struct group *group) {
    end_idle(groups, group);
    untouch(groups, group);
    disconnect(groups, group);
    LIST_REMOVE(group, in_groups);
    groups->count--;
    cgroup_release(&group->cgroup);
    free(group);
}

static void start_idle(struct groups *groups, struct group *group) {
    if (groups->idle_count == IDLE_GROUPS_MAX)
        remove_idle(groups, TAILQ_FIRST(&groups->idle));
    group->idle_since_ms = coarse_ms();
    TAILQ_INSERT_TAIL(&groups->idle, group, in_idle);
    groups->idle_count++;
}

void groups_close(struct groups *groups) {
    while (groups->idle_count > 0)
        remove_idle(groups, TAILQ_FIRST(&groups->idle));
    watches_close(&groups->watches);
    snapshot_release(&groups->draft);
}

int groups_add(struct groups *groups, struct peer *peer, unsigned cap, struct group **added) {
    struct group_key key;
    int r = read_key(&groups->host->tree, &peer->cgroup, &key);
    if (r < 0)
        return r;

    struct group *group = calloc(1, sizeof *group);
    if (!group)
        return -ENOMEM;

    group->key = key;
    group->resctrl_group = peer->resctrl_group;
    group->cgroup = peer->cgroup;
    peer->cgroup = (struct cgroup){0};
    LIST_INSERT_HEAD(&groups->all, group, in_groups);
    groups->count++;
    while (groups->count > cap && groups->idle_count > 0)
        remove_idle(groups, TAILQ_FIRST(&groups->idle));
    start_idle(groups, group);

    host_check_online(groups->host);
    r = memfd_open(&group->memfd, groups->host->cpu_capacity);
    if (r == 0 && !tsearch(group, &groups->by_path, compare_groups))
        r = -ENOMEM;
    if (r == 0) {
        /* Watches first, so that no write falls between them and the reading. */
        watch(groups, group);
        group->needs_full_read = true;
        refresh(groups, group);
        if (!group->generation)
            r = group->memfd.segment ? -EMFILE : -ENOENT;
    }
    if (r < 0)
        remove_idle(groups, group);
    else
        *added = group;
    return r;
}

void groups_join(struct groups *groups, struct group *group, struct connection *connection) {
    if (group->connection_count++ == 0)
        end_idle(groups, group);
    connection->group = group;
    LIST_INSERT_HEAD(&group->connections, connection, in_group);
}

void groups_leave(struct groups *groups, struct connection *connection) {
    LIST_REMOVE(connection, in_group);
    if (--connection->group->connection_count == 0)
        start_idle(groups, connection->group);
}

static void touch(struct watcher *watcher, void *context) {
    struct groups *groups = context;
    struct group *group = (struct group *)watcher;

    if (!group->touched)
        TAILQ_INSERT_TAIL(&groups->touched, group, in_touched);
    group->touched = true;
}

static void touch_fully(struct groups *groups, struct group *group) {
    group->needs_full_read = true;
    touch(&group->watcher, groups);
}

void groups_read_events(struct groups *groups) {
    watches_read(&groups->watches, touch, groups);
}

void groups_touch_all(struct groups *groups) {
    struct group *group;

    LIST_FOREACH (group, &groups->all, in_groups)
        touch_fully(groups, group);
}

bool groups_refresh_touched(struct groups *groups) {
    for (unsigned i = 0; i < REFRESH_BATCH && !TAILQ_EMPTY(&groups->touched); i++) {
        struct group *group = TAILQ_FIRST(&groups->touched);
        untouch(groups, group);
        refresh(groups, group);
    }
    return !TAILQ_EMPTY(&groups->touched);
}

/* A client does not watch its own resctrl group. Once it is hung up on, it is placed afresh. */
static void follow_resctrl_moves(struct host *host, const struct group *group) {
    const struct connection *connection;
    struct resctrl_name name;

    LIST_FOREACH (connection, &group->connections, in_group) {
        if (connection->pid <= 0)
            continue;
        resctrl_read_task(&host->tree, &host->resctrl, connection->pid, &name);
        if (!host->tree.ran_out && strcmp(name.text, group->resctrl_group.text) != 0)
            shutdown(connection->fd, SHUT_RDWR);
    }
}

void groups_check(struct groups *groups) {
    unsigned turn = groups->checks++, rounds = groups->count / SWEEP_GROUPS + 1;
    uint32_t now_ms = coarse_ms();
    struct group *group;

    while ((group = TAILQ_FIRST(&groups->idle)) && now_ms - group->idle_since_ms >= IDLE_KEPT_MS)
        remove_idle(groups, group);

    LIST_FOREACH (group, &groups->all, in_groups) {
        bool swept = turn++ % rounds == 0;
        if (!group->memfd.segment)
            continue;
        segment_beat(group->memfd.segment, now_ms);

        if (swept && groups->host->resctrl.groups)
            follow_resctrl_moves(groups->host, group);
        if (swept || needs_reading(groups, group))
            touch_fully(groups, group);
        if (!group->watcher.complete)
            watch(groups, group);
    }
}
