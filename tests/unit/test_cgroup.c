#include "core/basics/process.h"
#include "tests/unit/unit.h"

#define V2 "/sys/fs/cgroup"

static const char V1_MOUNTS[] =
    "25 24 0:22 / /sys/fs/cgroup ro - tmpfs tmpfs ro\n"
    "26 25 0:23 / /sys/fs/cgroup/unified rw shared:5 - cgroup2 cgroup2 rw\n"
    "27 25 0:24 / /sys/fs/cgroup/cpuacct rw - cgroup cgroup rw,cpuacct\n"
    "28 25 0:25 / /sys/fs/cgroup/cpu,x rw shared:7 master:1 - cgroup cgroup rw,x,cpu\n"
    "29 25 0:26 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset";

/* Of `self`, or of the named cgroup. */
static int read_limits(const struct fake_root *root, const char *name, struct limits *limits) {
    CLEANUP(tree_release) struct tree tree = {.root = root->path};
    CLEANUP(mounts_release) struct mounts mounts = {0};
    CLEANUP(cgroup_release) struct cgroup cgroup = {0};

    assert_int_equal(mounts_read(&tree, &mounts), 0);
    assert_int_equal(process_read_membership(&tree, 0), 0);
    int r = name ? cgroup_from_name(&tree, name, &mounts, &cgroup)
                 : cgroup_from_membership(tree.text, &mounts, &cgroup);
    limits_read(&tree, &cgroup, limits, NULL);
    return r;
}

static void assert_limits(const struct fake_root *root, const char *name, const char *cpus,
                          uint64_t quota_us, bool guessed) {
    struct limits limits;

    assert_int_equal(read_limits(root, name, &limits), 0);
    assert_cpus(&limits.cpus, cpus ? cpus : "0-8191");
    assert_int_equal(limits.quota.quota_us, quota_us);
    assert_int_equal(limits.guessed, guessed);
}

static void assert_threads(const struct fake_root *root, unsigned threads, unsigned rounded_up) {
    struct cachebudget_snapshot *snapshot = fake_snapshot(root, 0);

    assert_int_equal(snapshot->budget.threads, threads);
    assert_int_equal(snapshot->budget.threads_ceil, rounded_up);
    cachebudget_snapshot_free(snapshot);
}

ROOT_TEST(a_parents_quota_holds_whatever_the_child_says) {
    fake_write(root, "0-7", "/sys/devices/system/cpu/online");
    fake_cgroup2(root, "/parent/own");
    fake_write(root, "200000 100000", V2 "/parent/cpu.max");
    assert_threads(root, 2, 2);
    fake_write(root, "max 100000", V2 "/parent/own/cpu.max");
    assert_threads(root, 2, 2);
    fake_write(root, "300000 100000", V2 "/parent/cpu.max");
    assert_threads(root, 3, 3);
    fake_write(root, "200000 50000", V2 "/parent/own/cpu.max");
    assert_threads(root, 3, 3);
    fake_write(root, "500 1000", V2 "/parent/own/cpu.max");
    assert_threads(root, 1, 1);
}

ROOT_TEST(a_v1_quota_rounds_both_ways) {
    fake_write(root, "0-95", "/sys/devices/system/cpu/online");
    fake_write(root, V1_MOUNTS, "/proc/self/mountinfo");
    fake_write(root, "4:cpuacct:/other\n3:x,cpu:/job\n0::/", "/proc/self/cgroup");
    fake_write(root, "-1", V2 "/cpu,x/cpu.cfs_quota_us");
    fake_write(root, "765000", V2 "/cpu,x/job/cpu.cfs_quota_us");
    fake_write(root, "100000", V2 "/cpu,x/job/cpu.cfs_period_us");
    assert_threads(root, 7, 8);
}

ROOT_TEST(a_cpuset_comes_from_the_nearest_ancestor_that_has_one) {
    fake_cgroup2(root, "/a/b c:d/e");
    assert_limits(root, NULL, NULL, 0, false);
    fake_write(root, "0-7", V2 "/cpuset.cpus.effective");
    fake_write(root, "2-3", V2 "/a/cpuset.cpus.effective");
    assert_limits(root, NULL, "2-3", 0, false);
    fake_write(root, "3", V2 "/a/b c:d/e/cpuset.cpus.effective");
    assert_limits(root, NULL, "3", 0, false);
}

ROOT_TEST(on_a_hybrid_host_each_controller_has_its_own_path) {
    fake_write(root, V1_MOUNTS, "/proc/self/mountinfo");
    fake_write(root, "0::/unit\n5:cpuset:/pinned\n3:x,cpu:/limited", "/proc/self/cgroup");
    fake_write(root, "0-3", V2 "/cpuset/pinned/cpuset.cpus");
    fake_write(root, "50000", V2 "/cpu,x/limited/cpu.cfs_quota_us");
    fake_write(root, "25000", V2 "/cpu,x/limited/cpu.cfs_period_us");
    fake_write(root, "7", V2 "/unified/unit/cpuset.cpus.effective");
    assert_limits(root, NULL, "0-3", 50000, false);
    fake_write(root, "0-1", V2 "/cpuset/pinned/cpuset.effective_cpus");
    assert_limits(root, NULL, "0-1", 50000, false);

    fake_write(root, "0::/unit\n3:x,cpu:/limited", "/proc/self/cgroup");
    assert_limits(root, NULL, "7", 50000, false);
}

ROOT_TEST(an_unprefixed_cpuset_mount_works) {
    fake_write(root, "9 1 0:9 / /dev/cpuset rw - cgroup none rw,cpuset,noprefix",
               "/proc/self/mountinfo");
    fake_write(root, "1:cpuset:/job", "/proc/self/cgroup");
    fake_write(root, "4-5", "/dev/cpuset/job/cpus");
    assert_limits(root, NULL, "4-5", 0, false);
}

ROOT_TEST(a_mount_of_a_subtree_shows_the_cgroups_below_it) {
    fake_write(root, "9 1 0:9 /docker/a\\040b /my\\040cgroup ro - cgroup2 none rw",
               "/proc/self/mountinfo");
    fake_write(root, "0::/docker/a b/inner", "/proc/self/cgroup");
    fake_write(root, "100000 100000", "/cpu.max");
    fake_write(root, "300000 100000", "/my cgroup/cpu.max");
    fake_write(root, "1", "/my cgroup/inner/cpuset.cpus.effective");
    assert_limits(root, NULL, "1", 300000, false);

    fake_write(root, "0::/docker/a bc", "/proc/self/cgroup");
    assert_limits(root, NULL, NULL, 0, true);
}

ROOT_TEST(the_mount_that_shows_most_wins_unless_it_is_covered) {
    fake_write(root, "0::/a/b", "/proc/self/cgroup");
    fake_write(root, "100000 100000", "/whole/a/cpu.max");
    fake_write(root, "max", "/whole/a/b/cpu.max");
    fake_write(root, "200000 100000", "/part/cpu.max");
    fake_write(root,
               "8 1 0:9 /a/b /part rw - cgroup2 none rw\n"
               "9 1 0:9 / /whole rw - cgroup2 none rw",
               "/proc/self/mountinfo");
    assert_limits(root, NULL, NULL, 100000, false);
    fake_write(root,
               "7 1 0:9 / /whole rw - cgroup2 none rw\n"
               "8 1 0:9 /a/b /part rw - cgroup2 none rw\n"
               "9 7 0:3 / /whole rw - tmpfs none rw",
               "/proc/self/mountinfo");
    assert_limits(root, NULL, NULL, 200000, false);
}

ROOT_TEST(in_a_namespace_the_root_has_limits_and_the_outside_is_is_hidden) {
    fake_cgroup2(root, "/");
    fake_write(root, "150000 100000", V2 "/cpu.max");
    assert_limits(root, NULL, NULL, 150000, false);

    fake_write(root, "0::/../sibling", "/proc/self/cgroup");
    fake_write(root, "100000 100000", "/sys/fs/sibling/cpu.max");
    assert_limits(root, NULL, NULL, 0, true);

    fake_write(root, "0::/", "/proc/self/cgroup");
    fake_write(root, "9 1 0:9 /../.. /sys/fs/cgroup rw - cgroup2 none rw", "/proc/self/mountinfo");
    assert_limits(root, NULL, NULL, 0, true);
}

ROOT_TEST(what_cannot_be_read_is_flagged_and_the_rest_still_holds) {
    const char *const garbage[] = {"",      "abc",  "100000 0", "0 100000",
                                   "1 2 3", "maxx", "max1",     "-2"};

    fake_cgroup2(root, "/a/b");
    fake_write(root, "400000 100000", V2 "/a/cpu.max");
    fake_write(root, "0-1", V2 "/a/cpuset.cpus.effective");
    for (size_t i = 0; i < COUNT_OF(garbage); i++) {
        fake_write(root, garbage[i], V2 "/a/b/cpu.max");
        assert_limits(root, NULL, "0-1", 400000, true);
    }
    fake_remove(root, V2 "/a/b");
    assert_limits(root, NULL, "0-1", 400000, true);
    fake_write(root, "x", V2 "/a/b/cpuset.cpus.effective");
    assert_limits(root, NULL, "0-1", 400000, true);
}

ROOT_TEST(a_cgroup_is_found_by_any_spelling_of_its_name) {
    const char *const names[] = {"/a/b", "a/b", "//a//b/", V2 "/a/b"};
    const char *const unknown[] = {"/a/c", "/a/b/../b", "/a/b/cpu.max", "/../cgroup/a"};
    struct limits limits;

    fake_cgroup2(root, "/");
    fake_write(root, "200000 100000", V2 "/a/b/cpu.max");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_limits(root, names[i], NULL, 200000, false);
    for (size_t i = 0; i < COUNT_OF(unknown); i++)
        assert_int_equal(read_limits(root, unknown[i], &limits), -ENOENT);
}

ROOT_TEST(a_name_that_only_some_v1_hierarchies_have_takes_their_ancestors) {
    fake_write(root, V1_MOUNTS, "/proc/self/mountinfo");
    fake_write(root, "0::/", "/proc/self/cgroup");
    fake_write(root, "0-2", V2 "/cpuset/cpuset.cpus");
    fake_write(root, "100000", V2 "/cpu,x/slice/cpu.cfs_quota_us");
    fake_write(root, "100000", V2 "/cpu,x/slice/cpu.cfs_period_us");
    fake_write(root, "", V2 "/unified/slice/unit/cgroup.procs");
    assert_limits(root, "/slice/unit", "0-2", 100000, false);
}

TEST(quotas_compare_exactly_at_any_size) {
    const struct quota huge = {UINT64_MAX, 1000000}, third = {1, 3}, less = {333333, 1000000};

    assert_int_equal(quota_smaller(third, less).quota_us, less.quota_us);
    assert_int_equal(quota_smaller(less, third).quota_us, less.quota_us);
    assert_int_equal(quota_smaller(huge, third).quota_us, third.quota_us);
    assert_int_equal(quota_smaller((struct quota){0}, huge).quota_us, huge.quota_us);
}
