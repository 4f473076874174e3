/* Keeps a handle's budget true: picks the source, narrows to the affinity, publishes. */
#include "client/upkeep.h"

#include "client/client.h"
#include "client/lock.h"
#include "core/basics/process.h"

void client_wake_waiters(struct cachebudget_client *client) {
    if (client->polling)
        notifier_set(&client->poller_notifier);
    __atomic_fetch_add(&client->wake_count, 1, __ATOMIC_RELAXED);
    if (client->sleepers)
        futex_wake_all(&client->wake_count);
}

bool client_wants_upkeep(const struct cachebudget_client *client) {
    if (!client_upkeep_is_due(client))
        return false;
    pid_t owner = __atomic_load_n(&client->process->pid, __ATOMIC_RELAXED);
    return !owner || owner == getpid() || owner != getppid();
}

uint32_t client_idle_ms(const struct cachebudget_client *client) {
    /* The daemon tells of a new share, so only `get` has to look for one. */
    bool is_told = client->link.share && !client->follow.sampler;
    uint32_t interval_ms = is_told ? CHECK_INTERVAL_MS : client->process->interval_ms;
    uint32_t elapsed_ms = coarse_ms() - (is_told ? client->checked_ms : client->process->kept_ms);

    return interval_ms - MIN(elapsed_ms, interval_ms);
}

static bool read_affinity(struct cachebudget_client *client, struct cpuset *affinity) {
    const struct client_options *options = &client->options;

    return !(options->flags & CACHEBUDGET_IGNORE_AFFINITY) && !options->subject.cgroup &&
           process_affinity(&client->survey.tree, options->subject.pid, affinity) == 0;
}

/* A lost daemon may have known of limits, settings and partitions that are hidden from here. */
static int assemble(struct cachebudget_client *client, const struct published *last) {
    const struct survey *survey = &client->survey;
    struct limits limits = survey->limits;
    struct policy policy = {.fill = DEFAULT_FILL};
    struct snapshot_inputs inputs = {&survey->machine, &policy, &limits, &survey->resctrl,
                                     survey->resctrl_group.text};

    if (last->daemon_has_answered) {
        policy = last->daemon_policy;
        limits.quota = quota_smaller(last->daemon_quota, limits.quota);
        if (cpuset_count(&limits.cpus) == CACHEBUDGET_MAX_CPUS) /* none is visible */
            limits.cpus = client->daemon_cpuset;
    } else if (client->options.policy) {
        client->options.policy(client->options.policy_context, &survey->cgroup, &policy);
    }
    if (last->daemon_has_answered && !survey->resctrl.groups) {
        if (machine_copy_under_caps(&client->snapshot.machine, &survey->machine) < 0)
            return -ENOMEM;
        inputs.machine = &client->snapshot.machine;
    }
    return snapshot_assemble(&client->snapshot, &inputs);
}

/* Returns whether the snapshot was replaced. If not, it flags the last answer as a guess. */
static bool take_survey(struct cachebudget_client *client, struct published *last,
                        const struct cpuset *affinity) {
    struct cachebudget_snapshot *snapshot = &client->snapshot;
    struct survey *survey = &client->survey;

    /* With no descriptors to read through, the last limits are likelier right than none. */
    if (survey_refresh(survey, affinity) < 0 ||
        (survey->tree.ran_out && snapshot->machine.cpu_count) || assemble(client, last) < 0) {
        snapshot->limits.guessed = true;
        snapshot->budget.guesses |= CACHEBUDGET_GUESSED_LIMITS;
        last->budget.guesses |= CACHEBUDGET_GUESSED_LIMITS;
        return false;
    }
    return true;
}

/* Works out what to publish, starting from what was. Returns why the daemon is not the source. */
static const char *refresh(struct cachebudget_client *client, struct published *next) {
    struct cachebudget_snapshot *snapshot = &client->snapshot;
    const char *fallback_reason;
    bool replaced = link_read(&client->link, snapshot, &fallback_reason);
    struct cpuset affinity;
    bool narrow = read_affinity(client, &affinity);

    if (replaced) {
        next->daemon_has_answered = true;
        next->daemon_policy = snapshot->policy;
        next->daemon_quota = snapshot->limits.quota;
        client->daemon_cpuset = snapshot->limits.cpus;
    }
    if (fallback_reason)
        replaced |= take_survey(client, next, narrow ? &affinity : NULL);

    if (replaced && narrow && snapshot_narrow(snapshot, &affinity) < 0) {
        snapshot_release(snapshot);
    } else if (replaced) {
        next->budget = snapshot->budget;
        next->cpus = snapshot->cpus;
    }
    next->budget.source = !fallback_reason            ? CACHEBUDGET_SOURCE_DAEMON
                          : next->daemon_has_answered ? CACHEBUDGET_SOURCE_STALE
                                                      : CACHEBUDGET_SOURCE_LOCAL;
    return fallback_reason;
}

/* Returns whether the generation moved. */
static bool publish(struct cachebudget_client *client, struct published *next) {
    const struct published *last = client_published(client);

    uint32_t share = client->follow.share.threads;
    next->budget.threads_now = share ? MIN(share, next->budget.threads) : next->budget.threads;
    next->share = client->follow.share;
    next->budget.generation = last->budget.generation;
    bool changed =
        next->budget.threads && (memcmp(&next->budget, &last->budget, sizeof next->budget) != 0 ||
                                 !cpuset_equal(&next->cpus, &last->cpus));
    next->budget.generation += changed;
    client->snapshot.budget.generation = next->budget.generation;
    client->snapshot.budget.threads_now = next->budget.threads_now;

    latch_copy(&client->copies[latch_write_begin(&client->sequence)], next, sizeof *next);
    latch_write_end(&client->sequence);
    return changed;
}

/* A greeting is likeliest to come soon after connecting, so look for it at doubling intervals. */
static uint32_t next_interval_ms(const struct cachebudget_client *client, uint32_t now_ms) {
    uint32_t interval_ms = CHECK_INTERVAL_MS - (now_ms - client->checked_ms);

    if (client_follows(client)) {
        uint32_t idle_ms = follow_idle_ms(&client->follow, coarse_ms());
        interval_ms = MIN(interval_ms, idle_ms);
    }
    if (!link_is_pending(&client->link))
        return interval_ms;
    return MIN(interval_ms, MAX(1, coarse_ms() - client->link.connected_ms));
}

/*
 * The first connection is made before the process reads its own cgroup, which saves the first
 * answer that read. Its greeting says which cgroup the daemon saw, so a move in between is not
 * missed.
 */
static void follow_move(struct cachebudget_client *client) {
    struct survey *survey = &client->survey;
    struct link *link = &client->link;

    if (survey_notice_move(survey)) {
        link_leave_group(link);
        follow_reset(&client->follow);
    }
    if (!link_is_up(link) || client->greeting_is_checked)
        return;
    client->greeting_is_checked = true;
    /* In a cgroup namespace the texts always differ, so the segment is followed meanwhile. */
    if (survey->membership && hash_text(survey->membership) != link->membership_hash)
        link_hang_up(link);
}

void client_upkeep(struct cachebudget_client *client, bool check) {
    struct link *link = &client->link;
    struct published next = *client_published(client);
    unsigned connections = link->connections;
    int socket = link->socket.fd;
    uint32_t now_ms = coarse_ms();

    check |= now_ms - client->checked_ms >= CHECK_INTERVAL_MS;
    if (check) {
        client->checked_ms = now_ms;
        follow_move(client);
        link_allow_attempts(link);
    }
    /* The wake-up is taken before the segment is read, so a change in between sends another. */
    link_update(link);

    /* A follower comes here many times a second, mostly for its share alone. */
    bool link_changed = link->connections != connections || link->socket.fd != socket;
    if (!client_follows(client) || check || link_changed || !next.budget.generation ||
        link_has_news(link))
        __atomic_store_n(&client->fallback_reason, refresh(client, &next), __ATOMIC_RELAXED);
    client->snapshot.budget.source = next.budget.source;
    if (client_follows(client))
        follow_update(&client->follow, link, &client->survey, &client->snapshot, check);
    bool changed = publish(client, &next);

    /* These pair with client_upkeep_is_due(). */
    __atomic_store_n(&client->seen_sequence, link->read_sequence, __ATOMIC_RELEASE);
    __atomic_store_n(&client->process->interval_ms, next_interval_ms(client, now_ms),
                     __ATOMIC_RELEASE);
    __atomic_store_n(&client->process->kept_ms, now_ms, __ATOMIC_RELEASE);

    events_follow(&client->events, link);
    uint32_t sample_ms = follow_sample_interval_ms(&client->follow);
    events_set_timer(&client->events,
                     sample_ms ? MIN(sample_ms, CHECK_INTERVAL_MS) : CHECK_INTERVAL_MS);
    if (changed)
        notifier_set(&client->events.notifier);
    if (changed || link_changed)
        client_wake_waiters(client);
}
