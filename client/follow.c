#include "client/follow.h"

#include "core/basics/process.h"
#include "core/basics/util.h"
#include "core/load/presence.h"
#include "core/load/sampler.h"

/* How old the daemon's share may be when `get` returns it. */
#define SHARE_INTERVAL_MS 50

/* A timer of the sampler's interval may fire this early by the coarse clock. */
#define CLOCK_TICK_MS 10

static bool has_presence(struct follow *follow) {
    const int compared = O_ACCMODE | PRESENCE_FLAGS;

    if (owned_fd_verify(&follow->presence) &&
        (fcntl(follow->presence.fd, F_GETFL) & compared) != PRESENCE_FLAGS)
        follow->presence.fd = -1;
    return follow->presence.fd >= 0;
}

static void withdraw(struct follow *follow) {
    if (has_presence(follow))
        close_pointee(&follow->presence.fd);
}

/* Each time anew, since the program or another handle may have dropped the lock. */
static void announce(struct follow *follow, struct survey *survey, unsigned threads) {
    if (threads < follow->announced_threads)
        withdraw(follow);
    follow->announced_threads = threads;
    if (has_presence(follow) ||
        owned_fd_adopt(&follow->presence, presence_open(&survey->tree, &survey->cgroup)) >= 0)
        presence_announce(follow->presence.fd, getpid(), threads);
}

static void stop_sampling(struct follow *follow) {
    if (follow->sampler)
        model_release(&follow->sampler->model);
    free(TAKE(follow->sampler));
}

void follow_reset(struct follow *follow) {
    stop_sampling(follow);
    withdraw(follow);
}

struct peers {
    struct model *model;
    struct survey *survey;
    const struct cachebudget_snapshot *snapshot;
    struct membership membership;
};

static bool place(struct peers *peers, struct follower *follower, unsigned threads,
                  struct cpuset *cpus) {
    peers->membership.threads = threads;
    peers->membership.cpus = membership_cpus(&peers->snapshot->machine, cpus);
    follower->users = model_place(peers->model, follower, &peers->membership) == 0;
    return follower->users;
}

/* Anybody may lock the file, so a holder is believed only if it is in the cgroup. */
static bool is_in_cgroup(struct survey *survey, pid_t pid) {
    CLEANUP(cgroup_release) struct cgroup cgroup = {0};
    const char *name = survey->cgroup.cpu.name;

    return !name || (process_read_membership(&survey->tree, pid) == 0 &&
                     cgroup_from_membership(survey->tree.text, &(struct mounts){0}, &cgroup) == 0 &&
                     cgroup.cpu.name && strcmp(cgroup.cpu.name, name) == 0);
}

static void add_peer(void *context, pid_t pid, unsigned threads) {
    struct peers *peers = context;
    struct follower *follower = model_join(peers->model, &peers->membership, pid);
    struct cpuset cpus;

    if (!follower)
        return;
    if (!follower->pool && !is_in_cgroup(peers->survey, pid)) {
        follower->users = 0;
        return;
    }
    /* One that has more threads than CPUs ignores its affinity. */
    if (process_affinity(&peers->survey->tree, pid, &cpus) < 0 || cpuset_count(&cpus) < threads)
        cpus = peers->snapshot->limits.cpus;
    place(peers, follower, threads, &cpus);
}

static void sample(struct follow *follow, struct survey *survey,
                   const struct cachebudget_snapshot *snapshot) {
    struct cpuset group_cpus = snapshot->limits.cpus, cpus = snapshot->cpus;
    struct peers peers = {&follow->sampler->model, survey, snapshot,
                          .membership = {
                              .directory = &survey->cgroup.cpu,
                              .sees_root = follow->sees_root,
                              .group_cpus = membership_cpus(&snapshot->machine, &group_cpus),
                              .max_threads = snapshot->policy.max_threads,
                          }};

    struct follower *self = model_join(peers.model, &peers.membership, getpid());
    if (!self || !place(&peers, self, snapshot->budget.threads, &cpus))
        return;
    for (struct follower *peer = self->node->followers; peer; peer = peer->next)
        peer->users = peer == self;
    presence_visit(follow->presence.fd, add_peer, &peers);
    load_sampler_run(follow->sampler, &survey->tree);
    follow->share = self->share;
}

static void update_locally(struct follow *follow, struct survey *survey,
                           const struct cachebudget_snapshot *snapshot) {
    uint32_t now_ms = coarse_ms();

    if (follow->sampler && follow_idle_ms(follow, now_ms) > CLOCK_TICK_MS)
        return;
    follow->sampled_ms = now_ms;
    if (survey_locate(survey) < 0)
        return;
    if (!follow->sampler) {
        if (!(follow->sampler = malloc(sizeof *follow->sampler)))
            return;
        load_sampler_init(follow->sampler);
        follow->sampler->model.is_local = true;
        follow->sees_root = load_sampler_sees_root(&survey->tree, &survey->cgroup.cpu);
    }
    announce(follow, survey, snapshot->budget.threads);
    sample(follow, survey, snapshot);
}

void follow_update(struct follow *follow, struct link *link, struct survey *survey,
                   const struct cachebudget_snapshot *snapshot, bool check) {
    if (!snapshot->machine.cpu_count)
        return;
    link_request_share(link, snapshot->budget.threads, &snapshot->cpus);
    if (snapshot->budget.source != CACHEBUDGET_SOURCE_DAEMON || !link_offers_shares(link)) {
        update_locally(follow, survey, snapshot);
        return;
    }
    stop_sampling(follow);
    link_read_share(link, &follow->share);
    /* For `cachebudget top`, and for peers that have no daemon. A short process is spared it. */
    if (check && survey_locate(survey) == 0)
        announce(follow, survey, snapshot->budget.threads);
}

uint32_t follow_sample_interval_ms(const struct follow *follow) {
    return follow->sampler ? follow->sampler->interval_ms : 0;
}

uint32_t follow_idle_ms(const struct follow *follow, uint32_t now_ms) {
    if (!follow->sampler)
        return SHARE_INTERVAL_MS;
    return follow->sampler->interval_ms -
           MIN(follow->sampler->interval_ms, now_ms - follow->sampled_ms);
}
