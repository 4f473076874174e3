/* The parts of threads_now. tests/load/ has the whole controller on a simulated kernel. */
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "client/client.h"
#include "core/load/controller.h"
#include "core/load/fair.h"
#include "core/load/presence.h"
#include "core/load/sampler.h"
#include "tests/unit/unit.h"

static bool is_near(float value, float expected) {
    return __builtin_fabsf(value - expected) < 0.01F;
}

/* Raises the level until the capacity is used up, with the asking claim never met. */
static float offer_by_bisection(const struct claim *claims, size_t count, size_t asking,
                                float capacity) {
    float low = 0, high = capacity;

    for (unsigned step = 0; step < 40; step++) {
        float level = (low + high) / 2, used = 0;
        for (size_t i = 0; i < count; i++)
            used += MIN(claims[i].weight * level, i == asking ? 2 * capacity : claims[i].demand);
        *(used < capacity ? &low : &high) = level;
    }
    return low * claims[asking].weight;
}

TEST(offers_are_max_min_fair) {
    for (uint64_t round = 0; round < 300; round++) {
        uint64_t seed = round;
        struct claim claims[12], sorted[12];
        float offers[12], capacity = (float)random_in(&seed, 1, 256);
        size_t count = random_in(&seed, 1, COUNT_OF(claims));

        for (size_t i = 0; i < count; i++)
            sorted[i] = claims[i] =
                (struct claim){(float)(random_in(&seed, 0, 2) * random_in(&seed, 1, 200)) / 4,
                               (float)random_in(&seed, 1, 1000), .offer = &offers[i]};
        fair_offers(sorted, count, capacity);
        for (size_t i = 0; i < count; i++)
            assert_true(is_near(offers[i], offer_by_bisection(claims, count, i, capacity)));
    }
}

/* Returns the changes. */
static unsigned feed(struct filter *filter, float sample, unsigned samples) {
    unsigned changes = 0;

    while (samples-- > 0)
        changes += filter_update(filter, sample, 0.1F);
    return changes;
}

TEST(a_step_is_followed_once_and_a_short_burst_not_at_all) {
    struct filter filter = {0};

    assert_int_equal(feed(&filter, 50, 3) + feed(&filter, 0, 200), 0);
    assert_int_equal(feed(&filter, 2, 1) + feed(&filter, 6, 3), 1);
    assert_int_equal(filter.value, 6);
    assert_int_equal(feed(&filter, 6, 200) + feed(&filter, 0, 4), 1);
    assert_int_equal(filter.value, 0);
}

TEST(a_load_between_the_thresholds_changes_nothing) {
    struct filter filter = {0};

    assert_int_equal(feed(&filter, 0.35F, 300), 0);
    assert_int_equal(feed(&filter, 0.45F, 4) + feed(&filter, 0.3F, 300), 1);
    assert_int_equal(filter.value, 1);
}

TEST(one_long_sample_is_enough) {
    struct filter filter = {0};

    assert_true(filter_update(&filter, 3, 5));
    assert_int_equal(filter.value, 3);
}

/* Returns the cause, after four servers on two CPUs have each used a little, in turns. */
static unsigned serve_beside(struct model *model, float other_work, unsigned samples) {
    const struct membership membership = {
        &(struct cgroup_directory){NULL, "/cgroup", strlen("/cgroup"), true, false},
        .sees_root = true, .threads = 2};
    struct follower *server = NULL;

    for (unsigned sample = 0; sample < samples; sample++) {
        model->root.usage = other_work;
        for (pid_t pid = 1; pid <= 4; pid++) {
            assert_non_null(server = model_join(model, &membership, pid));
            assert_int_equal(model_place(model, server, &membership), 0);
            model->root.usage += server->usage = sample % 2 ? 0.2F : 0.12F;
        }
        model_prune(model);
        model->seconds = 0.1F;
        controller_update(model);
    }
    return model->root.followers->share.cause;
}

TEST(light_followers_are_not_taken_for_other_work) {
    struct model model;

    model_init(&model);
    assert_non_null(model.cpus = calloc(model.cpu_count = 2, sizeof *model.cpus));
    model.cpus[0].is_online = model.cpus[1].is_online = true;
    assert_int_equal(serve_beside(&model, 1, 10), CACHEBUDGET_LOAD_GROUP);
    assert_int_equal(serve_beside(&model, 0, 5), CACHEBUDGET_LOAD_NONE);
    assert_int_equal(model.root.followers->share.allowance, 1);
    model_release(&model);
}

static struct follower *join(struct load_sampler *sampler, const char *path, bool unified) {
    const struct membership membership = {
        &(struct cgroup_directory){NULL, (char *)path, strlen("/cgroup"), unified, false},
        .sees_root = true, .threads = 4};
    struct follower *follower = model_join(&sampler->model, &membership, getpid());

    assert_non_null(follower);
    assert_int_equal(model_place(&sampler->model, follower, &membership), 0);
    return follower;
}

/* Four CPUs that are never idle, and a sibling whose counter runs far ahead of the clock. */
static void run_samples(const struct fake_root *root, struct load_sampler *sampler, bool unified) {
    CLEANUP(tree_release) struct tree tree = {.root = root->path};
    static unsigned ticks;
    char text[128];

    for (unsigned i = 0; i < 4; i++) {
        snprintf(text, sizeof text,
                 "cpu  0\ncpu0 %u 0 0 1\ncpu1 0 0 0 1\ncpu3 0 0 0 1\ncpu4 0 0 0 1", ++ticks);
        fake_write(root, text, "/proc/stat");
        snprintf(text, sizeof text, unified ? "usage_usec %u00000000" : "%u00000000000", ticks);
        fake_write(root, text, "/cgroup/other/%s", unified ? "cpu.stat" : "cpuacct.usage");
        usleep(30000);
        assert_true(load_sampler_run(sampler, &tree));
    }
}

static void check_settings(const struct fake_root *root, bool unified) {
    struct load_sampler sampler;

    load_sampler_init(&sampler);
    struct follower *follower = join(&sampler, "/cgroup/pod/job", unified);
    const struct node *pod = follower->node->parent;
    run_samples(root, &sampler, unified);
    assert_true(is_near(pod->weight, 200) && is_near(pod->quota, 2.5F));
    assert_true(is_near(follower->node->weight, 100) && follower->node->quota == 0);
    assert_non_null(pod->next);
    assert_true(is_near(pod->next->weight, 50) && pod->next->usage > 1);
    assert_int_equal(sampler.model.all.count, 4);
    assert_int_equal(follower->share.allowance, 2);

    follower->users--;
    assert_false(model_prune(&sampler.model));
    assert_int_equal(sampler.model.node_count + sampler.model.domain_count, 0);
    model_release(&sampler.model);
}

ROOT_TEST(weights_quotas_and_siblings_of_v2) {
    fake_write(root, "200", "/cgroup/pod/cpu.weight");
    fake_write(root, "250000 100000", "/cgroup/pod/cpu.max");
    fake_write(root, "max 100000", "/cgroup/pod/job/cpu.max");
    fake_write(root, "50", "/cgroup/other/cpu.weight");
    fake_write(root, "0-1", "/cgroup/other/cpuset.cpus.effective");
    check_settings(root, true);
}

ROOT_TEST(weights_quotas_and_siblings_of_v1) {
    fake_write(root, "2048", "/cgroup/pod/cpu.shares");
    fake_write(root, "125000", "/cgroup/pod/cpu.cfs_quota_us");
    fake_write(root, "50000", "/cgroup/pod/cpu.cfs_period_us");
    fake_write(root, "-1", "/cgroup/pod/job/cpu.cfs_quota_us");
    fake_write(root, "512", "/cgroup/other/cpu.shares");
    check_settings(root, false);
}

/* While this is not 0 it is the time, and every process keeps four CPUs busy under nohz_full. */
static uint64_t made_up_ms;

static uint64_t late_cpu_ms(void) {
    return 4 * (made_up_ms - made_up_ms % 1024);
}

int clock_gettime(clockid_t clock, struct timespec *time) {
    bool is_schedulers = (clock & 3) == 2;
    uint64_t ms = clock >= 0 ? made_up_ms : is_schedulers ? late_cpu_ms() : 4 * made_up_ms;
    long parts[2] = {(long)(ms / 1000), (long)(ms % 1000) * 1000000};

    if ((!made_up_ms || clock == CLOCK_THREAD_CPUTIME_ID) &&
        syscall(SYS_clock_gettime, clock, parts) < 0)
        return -1;
    *time = (struct timespec){.tv_sec = parts[0], .tv_nsec = parts[1]};
    return 0;
}

/* The follower's least share in five seconds. It has a quota of four of the busy CPUs. */
static unsigned least_share(const struct fake_root *root, const char *nohz_full, unsigned cpus) {
    CLEANUP(tree_release) struct tree tree = {.root = root->path};
    struct load_sampler sampler;
    unsigned least = UINT_MAX;
    char text[256];

    fake_write(root, nohz_full, "/sys/devices/system/cpu/nohz_full");
    fake_write(root, "400000 100000", "/cgroup/job/cpu.max");
    load_sampler_init(&sampler);
    const struct follower *follower = join(&sampler, "/cgroup/job", true);
    for (made_up_ms = 100; made_up_ms < 5000; made_up_ms += 100) {
        char *end = stpcpy(text, "cpu  0");
        for (unsigned cpu = 0; cpu < cpus; cpu++)
            end += sprintf(end, "\ncpu%u %u 0 0 1", cpu, (unsigned)made_up_ms / 10);
        fake_write(root, text, "/proc/stat");
        snprintf(text, sizeof text, "usage_usec %u000", (unsigned)late_cpu_ms());
        fake_write(root, text, "/cgroup/job/cpu.stat");
        load_sampler_run(&sampler, &tree);
        least = MIN(least, follower->share.threads);
    }
    made_up_ms = 0;
    model_release(&sampler.model);
    return least;
}

ROOT_TEST(late_time_is_the_followers_own_where_the_host_has_nohz_full) {
    assert_int_equal(least_share(root, "1-3\n", 4), 4);
    assert_int_equal(least_share(root, "1-7\n", 8), 4);
    assert_in_range(least_share(root, "(null)\n", 4), 1, 2);
    assert_in_range(least_share(root, "\n", 4), 1, 2);
}

ROOT_TEST(a_cgroup_with_no_weight_is_told_from_one_of_the_default) {
    struct load_sampler sampler;

    fake_write(root, "100", "/cgroup/pod/cpu.weight");
    load_sampler_init(&sampler);
    const struct node *job = join(&sampler, "/cgroup/pod/job", true)->node, *pod = job->parent;
    run_samples(root, &sampler, true);
    assert_true(job->is_weightless && !pod->is_weightless && pod->next->is_weightless);
    assert_false(sampler.model.root.hides_children);
    model_release(&sampler.model);
}

/* Beside the root cgroup, which seems to keep the four CPUs busy. */
static float offer_to_job(const struct fake_root *root) {
    struct load_sampler sampler;

    load_sampler_init(&sampler);
    const struct node *job = join(&sampler, "/cgroup/job", false)->node;
    run_samples(root, &sampler, true);
    float offer = job->own_offer;
    model_release(&sampler.model);
    return offer;
}

ROOT_TEST(work_is_taken_for_the_roots_threads_only_where_cgroups_have_counters) {
    fake_write(root, "1024", "/cgroup/job/cpu.shares");
    assert_true(is_near(offer_to_job(root), 2));
    fake_write(root, "0", "/cgroup/job/cpuacct.usage");
    assert_true(offer_to_job(root) < 1.5F);
}

ROOT_TEST(a_host_of_siblings_is_listed_only_in_part) {
    struct load_sampler sampler;

    for (unsigned i = 0; i < 400; i++)
        fake_write(root, "usage_usec 1", "/cgroup/%u/cpu.stat", i);
    load_sampler_init(&sampler);
    join(&sampler, "/cgroup/job", true);
    run_samples(root, &sampler, true);
    assert_in_range(sampler.model.node_count, 200, 300);
    assert_true(sampler.model.root.hides_children);
    model_release(&sampler.model);
}

ROOT_TEST(costly_samples_are_rarer_but_never_more_than_a_second_apart) {
    struct load_sampler sampler;

    load_sampler_init(&sampler);
    join(&sampler, "/cgroup/job", true);
    sampler.cost_ms = 500;
    CLEANUP(tree_release) struct tree tree = {.root = root->path};
    assert_true(load_sampler_run(&sampler, &tree));
    assert_int_equal(sampler.interval_ms, 1000);
    model_release(&sampler.model);
}

TEST(one_cgroup_cannot_use_up_the_domains) {
    struct cpuset cpus = {0};
    const struct membership membership = {&(struct cgroup_directory){0}, .cpus = &cpus,
                                          .threads = 1};
    struct model model;

    model_init(&model);
    for (unsigned pid = 1; pid < 600; pid++) {
        cpus.words[0] = pid;
        assert_int_equal(
            model_place(&model, model_join(&model, &membership, (pid_t)pid), &membership), 0);
    }
    assert_in_range(model.domain_count, 32, 64);
    model_release(&model);
}

ROOT_TEST(a_containers_mount_is_told_from_the_hosts) {
    CLEANUP(tree_release) struct tree tree = {.root = root->path};
    const struct cgroup_directory v2 = {NULL, "/v2/job", 3, true, false};
    const struct cgroup_directory v1 = {NULL, "/v1/job", 3, false, false};

    fake_write(root, "", "/v2/job/cgroup.events");
    assert_true(load_sampler_sees_root(&tree, &v2));
    assert_false(load_sampler_sees_root(&tree, &v1));
    fake_write(root, "", "/v2/cgroup.events");
    fake_write(root, "", "/v1/release_agent");
    assert_false(load_sampler_sees_root(&tree, &v2));
    assert_true(load_sampler_sees_root(&tree, &v1));
}

static void add_threads(void *sum, pid_t pid, unsigned threads) {
    assert_int_equal(kill(pid, 0), 0);
    *(unsigned *)sum += threads;
}

static unsigned threads_of_peers(int fd) {
    unsigned sum = 0;

    presence_visit(fd, add_threads, &sum);
    return sum;
}

static pid_t start_peer(int fd, pid_t range, unsigned threads) {
    pid_t pid = fork();

    if (pid == 0) {
        presence_announce(fd, range, threads);
        raise(SIGSTOP);
    }
    waitpid(pid, NULL, WUNTRACED);
    return pid;
}

static void stop_peer(const pid_t *pid) {
    kill(*pid, SIGKILL);
    waitpid(*pid, NULL, 0);
}

ROOT_TEST(followers_find_each_other_until_they_end) {
    CLEANUP(tree_release) struct tree tree = {.root = root->path};
    const struct cgroup cgroup = {.cpu.path = "/job"};
    pid_t peers[4];

    fake_write(root, "", "/job/cgroup.procs");
    assert_false(presence_any(&tree, &cgroup));
    AUTO_CLOSE int fd = presence_open(&tree, &cgroup);
    presence_announce(fd, getpid(), 100);
    /* Not in the order of their ranges, as with peers in other pid namespaces. */
    for (unsigned i = 0; i < COUNT_OF(peers); i++)
        peers[i] = start_peer(fd, (pid_t)(i * 3 % 4 + 1), 1U << i);
    unsigned sum = threads_of_peers(fd);
    bool any = presence_any(&tree, &cgroup);
    for (unsigned i = 0; i < COUNT_OF(peers); i++)
        stop_peer(&peers[i]);
    assert_int_equal(sum, 15);
    assert_true(any);
    assert_int_equal(threads_of_peers(fd), 0);
}

static bool samples_process(const struct cachebudget_client *client, pid_t pid) {
    const struct follower *follower = client->follow.sampler->model.root.children->followers;

    while (follower && follower->pid != pid)
        follower = follower->next;
    return follower;
}

ROOT_TEST(a_lock_holder_of_another_cgroup_is_no_peer) {
    CLEANUP(tree_release) struct tree tree = {.root = root->path};
    struct cachebudget_client *client;

    fake_machine(root, (struct shape){1, 1, 4, 1});
    fake_cgroup2(root, "/job");
    fake_write(root, "", "/sys/fs/cgroup/job/cgroup.procs");
    AUTO_CLOSE int fd = presence_open(&tree, &(struct cgroup){.cpu.path = "/sys/fs/cgroup/job"});
    CLEANUP(stop_peer) pid_t member = start_peer(fd, 1, 4);
    CLEANUP(stop_peer) pid_t outsider = start_peer(fd, 2, 4);
    fake_write(root, "0::/job", "/proc/%d/cgroup", (int)member);
    fake_write(root, "0::/other", "/proc/%d/cgroup", (int)outsider);

    const struct client_options options = {CACHEBUDGET_FOLLOW_LOAD, .root = root->path};
    assert_int_equal(client_open(&client, &options), 0);
    assert_true(samples_process(client, getpid()) && samples_process(client, member));
    assert_false(samples_process(client, outsider));
    cachebudget_close(client);
}
