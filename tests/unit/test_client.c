/* The calls of a handle, and its three sources. */
#include <poll.h>
#include <sched.h>
#include <sys/mman.h>

#include "tests/unit/client_test.h"

static bool is_readable(int fd, int timeout_ms) {
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, timeout_ms) == 1;
}

/* Runs an event loop until the handle has this source and that many threads. */
static void dispatch_until(struct cachebudget_client *client, int fd, uint32_t source,
                           unsigned threads) {
    uint32_t start_ms = coarse_ms();
    struct cachebudget budget = {0};

    while (budget.source != source || budget.threads != threads) {
        assert_true(is_readable(fd, MAX_WAIT_MS) && coarse_ms() - start_ms < MAX_WAIT_MS);
        if (cachebudget_dispatch(client) == 1)
            cachebudget_read(client, &budget, sizeof budget);
    }
    assert_int_equal(cachebudget_fd(client), fd);
}

TEST(bad_arguments_are_refused) {
    struct cachebudget_client *client = NULL;
    struct cachebudget budget;

    assert_int_equal(cachebudget_open(NULL, 0), -EINVAL);
    assert_int_equal(cachebudget_open(&client, 1U << 31), -EINVAL);
    assert_null(client);
    assert_int_equal(cachebudget_get(NULL, &budget, sizeof budget), -EINVAL);
    assert_int_equal(cachebudget_read(NULL, &budget, sizeof budget), -EINVAL);
    assert_int_equal(cachebudget_wait(NULL, 0, 0), -EINVAL);
    assert_int_equal(cachebudget_fd(NULL), -EINVAL);
    assert_int_equal(cachebudget_dispatch(NULL), -EINVAL);
    cachebudget_close(NULL);
}

ROOT_TEST(get_follows_the_counter_and_read_does_not) {
    DAEMON(daemon, root);
    AUTO_CLIENT client = live_client(&daemon, root);
    struct cachebudget before = current(client), after;

    assert_null(cachebudget_fallback_reason(client));
    fake_daemon_allow(&daemon, 3);
    cachebudget_read(client, &after, sizeof after);
    assert_int_equal(after.threads, FAKE_DAEMON_CPUS);
    assert_int_equal(current(client).threads, 3);
    assert_int_equal(current(client).generation, before.generation + 1);
}

ROOT_TEST(the_generation_counts_changes_in_content_and_moved_cpus) {
    DAEMON(daemon, root);
    AUTO_CLIENT client = live_client(&daemon, root);
    cpu_set_t mask;

    daemon.snapshot.limits.cpus = cpus_of("0-1");
    fake_daemon_allow(&daemon, 2);
    uint64_t generation = current(client).generation;
    fake_daemon_allow(&daemon, 2);
    assert_int_equal(cachebudget_wait(client, generation, 30), -ETIMEDOUT);

    daemon.snapshot.limits.cpus = cpus_of("2-3");
    fake_daemon_allow(&daemon, 2);
    assert_int_equal(cachebudget_cpus(client, &mask, sizeof mask), 0);
    assert_true(CPU_ISSET(2, &mask) && CPU_COUNT(&mask) == 2);
    assert_int_equal(current(client).generation, generation + 1);
}

ROOT_TEST(a_struct_of_another_release_is_cut_or_filled_with_zeros) {
    DAEMON(daemon, root);
    AUTO_CLIENT client = live_client(&daemon, root);
    struct cachebudget budgets[2];

    memset(budgets, 0xee, sizeof budgets);
    cachebudget_get(client, budgets, offsetof(struct cachebudget, threads_ceil));
    assert_int_equal(budgets[0].threads, FAKE_DAEMON_CPUS);
    assert_int_equal(budgets[0].threads_ceil, 0xeeeeeeee);
    cachebudget_get(client, budgets, sizeof budgets);
    assert_int_equal(budgets[0].l2.size, MIB);
    assert_memory_equal(&budgets[1], &(struct cachebudget){0}, sizeof budgets[1]);
}

ROOT_TEST(the_rule_applies_to_any_other_cpus) {
    DAEMON(daemon, root);
    daemon.snapshot.limits.cpus = cpus_of("0");
    fake_daemon_allow(&daemon, 2);
    AUTO_CLIENT client = live_client(&daemon, root);
    struct cachebudget_snapshot *snapshot;
    struct cachebudget budget;
    cpu_set_t mask;

    CPU_ZERO(&mask);
    CPU_SET(500, &mask);
    assert_int_equal(cachebudget_for_cpus(client, &mask, sizeof mask, &budget, sizeof budget),
                     -EINVAL);
    for (unsigned cpu = 4; cpu < 8; cpu++)
        CPU_SET(cpu, &mask);
    assert_int_equal(cachebudget_for_cpus(client, &mask, sizeof mask, &budget, sizeof budget), 0);
    assert_int_equal(budget.cpus, 4);
    assert_int_equal(budget.l3.total, 2 * MIB);
    assert_int_equal(budget.source, CACHEBUDGET_SOURCE_DAEMON);

    assert_int_equal(cachebudget_snapshot_take(client, &snapshot), 0);
    assert_int_equal(cachebudget_snapshot_select(snapshot, &mask, sizeof mask), 0);
    assert_memory_equal(cachebudget_snapshot_budget(snapshot), &budget, sizeof budget);
    assert_int_equal(cachebudget_snapshot_cpu(snapshot, 9)->core, 9);
    assert_null(cachebudget_snapshot_cpu(snapshot, FAKE_DAEMON_CPUS));
    cachebudget_snapshot_free(snapshot);
}

ROOT_TEST(open_gives_up_on_a_silent_daemon_and_adopts_its_late_answer) {
    DAEMON(daemon, root);
    AUTO_CLIENT client = fake_daemon_client(&daemon, root);

    assert_int_equal(current(client).source, CACHEBUDGET_SOURCE_LOCAL);
    assert_int_equal(current(client).threads, LOCAL_CPUS);
    fake_daemon_answer(&daemon);
    assert_true(reaches(client, CACHEBUDGET_SOURCE_DAEMON, FAKE_DAEMON_CPUS));
    assert_int_equal(fake_daemon_connections(&daemon), 1);
}

ROOT_TEST(a_stale_handle_keeps_the_policy_and_the_smaller_quota) {
    DAEMON(daemon, root);
    daemon.snapshot.policy = (struct policy){50, .sizes[L2] = 4 * MIB};
    fake_daemon_allow(&daemon, 3);
    AUTO_CLIENT client = live_client(&daemon, root);

    fake_daemon_stop(&daemon);
    assert_true(reaches(client, CACHEBUDGET_SOURCE_STALE, 3));
    assert_int_equal(current(client).l2.budget, 2 * MIB);

    fake_write(root, "200000 100000", "/sys/fs/cgroup/own/cpu.max");
    check_now(client);
    assert_int_equal(current(client).threads, 2);
    fake_write(root, "600000 100000", "/sys/fs/cgroup/own/cpu.max");
    check_now(client);
    assert_int_equal(current(client).threads, 3);
}

ROOT_TEST(the_last_snapshot_of_a_lost_daemon_counts_though_it_was_unread) {
    DAEMON(daemon, root);
    AUTO_CLIENT client = live_client(&daemon, root);
    AUTO_CLIENT late = fake_daemon_client(&daemon, root);

    while (fake_daemon_connections(&daemon) < 2)
        usleep(1000);
    fake_daemon_allow(&daemon, 1);
    fake_daemon_stop(&daemon);
    assert_true(reaches(client, CACHEBUDGET_SOURCE_STALE, 1));
    assert_true(reaches(late, CACHEBUDGET_SOURCE_STALE, 1));
}

ROOT_TEST(a_stale_handle_that_sees_no_cpuset_keeps_the_daemons) {
    DAEMON(daemon, root);
    daemon.snapshot.limits.cpus = cpus_of("2-3");
    fake_daemon_allow(&daemon, 5);
    AUTO_CLIENT client = live_client(&daemon, root);

    fake_daemon_stop(&daemon);
    assert_true(reaches(client, CACHEBUDGET_SOURCE_STALE, 2));
}

ROOT_TEST(a_daemon_is_hung_after_five_seconds_with_no_heartbeat) {
    DAEMON(daemon, root);
    AUTO_CLIENT client = live_client(&daemon, root);
    uint32_t offset_ms = client->link.clock_offset_ms;

    segment_beat(daemon.segment, coarse_ms() - offset_ms - 2000);
    check_now(client);
    assert_int_equal(current(client).source, CACHEBUDGET_SOURCE_DAEMON);
    segment_beat(daemon.segment, coarse_ms() - offset_ms - 5000);
    check_now(client);
    assert_int_equal(current(client).source, CACHEBUDGET_SOURCE_STALE);
    segment_beat(daemon.segment, coarse_ms());
    check_now(client);
    assert_int_equal(current(client).source, CACHEBUDGET_SOURCE_DAEMON);
}

ROOT_TEST(a_moved_process_connects_again_and_a_pinned_one_is_narrowed) {
    DAEMON(daemon, root);
    AUTO_CLIENT client = live_client(&daemon, root);

    fake_write(root, "Cpus_allowed_list:\t1-2", "/proc/self/status");
    assert_true(reaches(client, CACHEBUDGET_SOURCE_DAEMON, 2));
    assert_int_equal(client->link.connections, 1);
    fake_cgroup2(root, "/elsewhere");
    check_now(client);
    assert_int_equal(client->link.connections, 2);
}

ROOT_TEST(a_moved_process_is_not_given_its_old_groups_budget) {
    DAEMON(daemon, root);
    AUTO_CLIENT client = live_client(&daemon, root);
    struct fake_daemon silent;

    check_now(client);
    fake_daemon_listen(&silent, root);
    fake_write(root, "200000 100000", "/sys/fs/cgroup/elsewhere/cpu.max");
    fake_cgroup2(root, "/elsewhere");
    check_now(client);
    assert_int_equal(current(client).threads, 2);
    fake_daemon_stop(&silent);
}

ROOT_TEST(with_no_daemon_limits_moves_and_hotplug_are_still_followed) {
    DAEMON(daemon, root);
    fake_daemon_stop(&daemon);
    AUTO_CLIENT client = fake_daemon_client(&daemon, root);

    assert_string_equal(cachebudget_fallback_reason(client), "no daemon is listening");
    fake_write(root, "0-5", SYSFS_CPU "/online");
    assert_true(reaches(client, CACHEBUDGET_SOURCE_LOCAL, 6));
    fake_write(root, "200000 100000", "/sys/fs/cgroup/elsewhere/cpu.max");
    fake_cgroup2(root, "/elsewhere");
    check_now(client);
    assert_int_equal(current(client).threads, 2);
}

ROOT_TEST(a_cpu_that_was_away_during_the_probe_is_probed_again) {
    DAEMON(daemon, root);
    fake_daemon_stop(&daemon);
    fake_remove(root, SYSFS_CPU "/cpu3/cache");
    AUTO_CLIENT client = fake_daemon_client(&daemon, root);
    struct cachebudget budget;

    cachebudget_read(client, &budget, sizeof budget);
    assert_true(budget.l2.guessed);
    fake_machine(root, (struct shape){1, 1, LOCAL_CPUS, 1});
    check_now(client);
    assert_false(current(client).l2.guessed);
}

ROOT_TEST(one_descriptor_serves_while_daemons_come_and_go) {
    DAEMON(daemon, root);
    fake_daemon_stop(&daemon);
    AUTO_CLIENT client = fake_daemon_client(&daemon, root);
    int fd = cachebudget_fd(client);

    assert_int_equal(cachebudget_dispatch(client), 0);
    fake_write(root, "500000 100000", "/sys/fs/cgroup/own/cpu.max");
    dispatch_until(client, fd, CACHEBUDGET_SOURCE_LOCAL, 5);
    fake_daemon_listen(&daemon, root);
    fake_daemon_answer(&daemon);
    dispatch_until(client, fd, CACHEBUDGET_SOURCE_DAEMON, FAKE_DAEMON_CPUS);

    fake_daemon_allow(&daemon, 2);
    assert_true(is_readable(fd, 0));
    assert_int_equal(cachebudget_dispatch(client), 1);

    /* A change that get() takes in first must still reach the loop. */
    fake_daemon_allow(&daemon, 3);
    assert_int_equal(current(client).threads, 3);
    assert_true(is_readable(fd, 0));
    assert_int_equal(cachebudget_dispatch(client), 1);

    fake_daemon_stop(&daemon);
    dispatch_until(client, fd, CACHEBUDGET_SOURCE_STALE, 3);
}

static void assert_falls_back(struct fake_daemon *daemon, const struct fake_root *root,
                              const char *reason) {
    fake_daemon_answer(daemon);
    AUTO_CLIENT client = fake_daemon_client(daemon, root);

    while (link_is_pending(&client->link))
        cachebudget_wait(client, current(client).generation, 10);
    assert_int_equal(current(client).source, CACHEBUDGET_SOURCE_LOCAL);
    assert_int_equal(current(client).threads, LOCAL_CPUS);
    assert_non_null(strstr(cachebudget_fallback_reason(client), reason));
    fake_daemon_stop(daemon);
    fake_daemon_listen(daemon, root);
}

ROOT_TEST(a_bad_greeting_or_segment_leads_to_the_local_answer) {
    DAEMON(daemon, root);

    daemon.greeting_size = offsetof(struct cachebudget_greeting, membership_hash);
    assert_falls_back(&daemon, root, "greeting is not understood");
    daemon.greeting.magic++;
    assert_falls_back(&daemon, root, "greeting is not understood");
    daemon.greeting.version = OLDEST_FORMAT_VERSION - 1;
    assert_falls_back(&daemon, root, "greeting is not understood");
    daemon.descriptor = -1;
    assert_falls_back(&daemon, root, "greeting is not understood");
    daemon.greeting.status = CACHEBUDGET_STATUS_GROUP_FULL;
    assert_falls_back(&daemon, root, "too many connections from this group");
    daemon.greeting.status = 999;
    assert_falls_back(&daemon, root, "refused");
    daemon.segment->copy_size *= 2;
    assert_falls_back(&daemon, root, "segment is not understood");

    AUTO_CLOSE int unsealed = daemon.descriptor = memfd_create("test", 0);
    assert_true(write(unsealed, daemon.segment, segment_size(FAKE_DAEMON_CPUS)) > 0);
    assert_falls_back(&daemon, root, "segment is not understood");
}

ROOT_TEST(a_newer_greeting_and_segment_are_accepted) {
    DAEMON(daemon, root);
    daemon.greeting.version = daemon.segment->version = 9;
    daemon.greeting_size += sizeof daemon.later_fields;
    AUTO_CLIENT client = live_client(&daemon, root);

    assert_null(cachebudget_fallback_reason(client));
}

ROOT_TEST(a_segment_that_turns_corrupt_is_dropped) {
    DAEMON(daemon, root);
    fake_daemon_allow(&daemon, 3);
    AUTO_CLIENT client = live_client(&daemon, root);

    daemon.snapshot.machine.cpus[2].caches[L2].instance = 5000;
    segment_write(daemon.segment, &daemon.snapshot);
    assert_int_equal(current(client).source, CACHEBUDGET_SOURCE_STALE);
    assert_int_equal(current(client).threads, 3);
}

ROOT_TEST(a_daemon_that_always_hangs_up_does_not_make_the_client_spin) {
    DAEMON(daemon, root);
    daemon.hangs_up = true;
    fake_daemon_answer(&daemon);
    uint32_t start_ms = coarse_ms();
    AUTO_CLIENT client = fake_daemon_client(&daemon, root);

    while (coarse_ms() - start_ms < 300)
        cachebudget_wait(client, current(client).generation, 10);
    assert_in_range(client->link.connections, 1, 3 * (2 + (coarse_ms() - start_ms) / 1000));
}

ROOT_TEST(a_move_before_the_first_check_is_found_by_the_greeting) {
    DAEMON(daemon, root);
    AUTO_CLIENT client = live_client(&daemon, root);
    uint64_t generation = current(client).generation;

    fake_cgroup2(root, "/elsewhere");
    check_now(client);
    assert_int_equal(client->link.connections, 2);

    /* The hash differs again, as it always does in a cgroup namespace. */
    while (link_is_pending(&client->link))
        cachebudget_wait(client, current(client).generation, 10);
    check_now(client);
    assert_int_equal(client->link.connections, 2);
    assert_int_equal(current(client).generation, generation);
}

ROOT_TEST(snapshots_are_copied_out_by_size) {
    DAEMON(daemon, root);
    AUTO_CLIENT client = live_client(&daemon, root);
    struct cachebudget_snapshot *snapshot;
    struct cachebudget budgets[2];
    struct cachebudget_cpu cpus[2];

    assert_int_equal(cachebudget_snapshot_take(client, &snapshot), 0);
    memset(budgets, 0xee, sizeof budgets);
    memset(cpus, 0xee, sizeof cpus);
    cachebudget_snapshot_get(snapshot, budgets, offsetof(struct cachebudget, threads_now));
    cachebudget_snapshot_get_cpu(snapshot, 9, cpus, offsetof(struct cachebudget_cpu, caches));
    assert_int_equal(budgets[0].threads, FAKE_DAEMON_CPUS);
    assert_int_equal(budgets[0].threads_now, 0xeeeeeeee);
    assert_int_equal(cpus[0].core, 9);
    assert_int_equal(cpus[0].caches[L1D].line, 0xeeee);

    cachebudget_snapshot_get(snapshot, budgets, sizeof budgets);
    cachebudget_snapshot_get_cpu(snapshot, 9, cpus, sizeof cpus);
    assert_int_equal(budgets[0].threads_now, FAKE_DAEMON_CPUS);
    assert_memory_equal(&budgets[1], &(struct cachebudget){0}, sizeof budgets[1]);
    assert_memory_equal(&cpus[1], &(struct cachebudget_cpu){0}, sizeof cpus[1]);
    assert_int_equal(cachebudget_snapshot_get_cpu(snapshot, FAKE_DAEMON_CPUS, cpus, sizeof *cpus),
                     -ENOENT);
    cachebudget_snapshot_free(snapshot);
}
