/* The parts of the daemon that a test from outside cannot catch at the right moment. */
#include <string.h>

#include "daemon/capacity.h"
#include "service/host.h"
#include "tests/unit/unit.h"

struct unplugging {
    const struct fake_root *root;
    bool returns; /* before the probe is over */
    unsigned step;
};

/* Takes CPU 3 away just as the probe gets to the caches. */
static void unplug(void *context, const char *path, const char *text) {
    struct unplugging *plan = context;

    (void)text;
    if (plan->step == 0 && strstr(path, "/cpu0/cache")) {
        plan->step++;
        fake_write(plan->root, "0-2", SYSFS_CPU "/online");
        fake_remove(plan->root, SYSFS_CPU "/cpu3");
    } else if (plan->step == 1 && plan->returns && strstr(path, "/cpuinfo")) {
        plan->step++;
        fake_machine(plan->root, (struct shape){1, 1, 4, 1});
    }
}

static void load(struct host *host, struct unplugging *plan) {
    fake_machine(plan->root, (struct shape){1, 1, 4, 1});
    fake_cgroup2(plan->root, "/");
    fake_write(plan->root, "", "/proc/cpuinfo");
    host->tree =
        (struct tree){.root = plan->root->path, .observer = unplug, .observer_context = plan};
    assert_int_equal(host_load(host), 0);
}

ROOT_TEST(a_probe_that_loses_a_cpu_is_made_again) {
    CLEANUP(host_release) struct host host = {0};
    struct unplugging plan = {.root = root};

    load(&host, &plan);
    assert_int_equal(host.machine.cpu_count, 3);
    assert_false(machine_has_guessed_sizes(&host.machine));
    assert_int_equal(host.cpu_capacity, 4);
}

ROOT_TEST(a_cpu_that_left_and_returned_within_a_probe_is_right_after_the_check) {
    CLEANUP(host_release) struct host host = {0};
    struct unplugging plan = {.root = root, .returns = true};

    load(&host, &plan);
    assert_true(machine_has_guessed_sizes(&host.machine));
    host_check(&host);
    assert_false(machine_has_guessed_sizes(&host.machine));
    host_check(&host);
    assert_false(host.unsettled);
}

TEST(the_caps_fit_the_descriptor_limit) {
    struct capacity full = capacity_for(524288);

    assert_int_equal(full.connections, 65536);
    assert_int_equal(full.connections_a_group, 16384);
    assert_int_equal(full.groups, 4096);
    assert_int_equal(capacity_of_user(full, 63).groups, 4096 + 512);
    assert_int_equal(capacity_of_user(full, 64).groups, 4096);
    for (uint64_t limit = 64; limit < 100000; limit += 97) {
        struct capacity capacity = capacity_for(limit);
        struct capacity most = capacity_of_user(capacity, 0);
        /* A group holds its segment, its shares and its cpuset file. */
        assert_true(most.connections + 3 * most.groups + 16 <= limit);
        assert_true(most.connections > capacity.connections);
        assert_true(capacity.groups > 0 && capacity.connections_a_group < capacity.connections);
    }
}
