#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

#include "cachebudget-plan.h"
#include "tests/support/made_machine.h"
#include "tests/unit/unit.h"

#define OPTIONS(...) ((struct cachebudget_place_options){__VA_ARGS__})
#define COMPACT .policy = CACHEBUDGET_POLICY_COMPACT

/* 2 packages × 2 L3 × 2 cores × 2 threads. */
static const struct layout regular = {16, .package = 8, .node = 8, .l3 = 4, .core = 2};
static const struct layout one_node = {4, .package = 2, .core = 1};
/* Three kinds, of 2 cores each. */
static const struct layout hybrid = {6, .l3 = 6, .core = 1, .kind = 2};

/* These helpers free the snapshot. */
static struct cachebudget_placement *place(struct cachebudget_snapshot *snapshot,
                                           struct cachebudget_place_options options) {
    struct cachebudget_placement *placement = NULL;
    struct cachebudget_place_error error;

    if (cachebudget_place(snapshot, &options, sizeof options, &placement, &error) < 0)
        fail_msg("%s", error.text);
    cachebudget_snapshot_free(snapshot);
    return placement;
}

static void assert_order(struct cachebudget_snapshot *snapshot,
                         struct cachebudget_place_options options, const char *expected) {
    struct cachebudget_placement *placement = place(snapshot, options);
    char order[256] = "";

    for (unsigned i = 0; i < cachebudget_placement_count(placement); i++)
        sprintf(strchr(order, '\0'), i ? " %u" : "%u",
                cachebudget_placement_worker(placement, i)->cpu);
    cachebudget_placement_free(placement);
    assert_string_equal(order, expected);
}

static void assert_refused(struct cachebudget_snapshot *snapshot,
                           struct cachebudget_place_options options, int status, const char *text) {
    struct cachebudget_placement *placement = NULL;
    struct cachebudget_place_error error;

    assert_int_equal(cachebudget_place(snapshot, &options, sizeof options, &placement, NULL),
                     status);
    assert_int_equal(cachebudget_place(snapshot, &options, sizeof options, &placement, &error),
                     status);
    assert_null(placement);
    if (!strstr(error.text, text))
        fail_msg("\"%s\" lacks \"%s\"", error.text, text);
    cachebudget_snapshot_free(snapshot);
}

TEST(policies_permutes_and_offsets) {
    const struct {
        struct cachebudget_place_options options;
        const char *order;
    } cases[] = {
        {{0}, "0 8 4 12 2 10 6 14"},
        {{COMPACT}, "0 2 4 6 8 10 12 14"},
        {{.permute = 1}, "0 4 8 12 2 6 10 14"},
        {{COMPACT, .permute = 2}, "0 4 8 12 2 6 10 14"},
        {{.permute = UINT32_MAX}, "0 2 4 6 8 10 12 14"},
        {{COMPACT, .permute = UINT32_MAX}, "0 8 4 12 2 10 6 14"},
        {{.smt = 1}, "0 8 4 12 2 10 6 14 1 9 5 13 3 11 7 15"},
        {{COMPACT, .smt = 1, .workers = 3}, "0 1 2"},
        {{COMPACT, .smt = 1, .permute = 1}, "0 2 4 6 8 10 12 14 1 3 5 7 9 11 13 15"},
        {{COMPACT, .offset = 6, .workers = 10}, "12 14 0 2 4 6 8 10 12 14"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_order(made_snapshot(regular), cases[i].options, cases[i].order);
    /* 2^32 - 1 is a multiple of 3, and adding to it must not wrap. */
    assert_order(made_snapshot_of(regular, "0-5"), OPTIONS(COMPACT, .offset = UINT32_MAX), "0 2 4");
}

TEST(a_place_is_a_cores_first_usable_cpu) {
    assert_order(made_snapshot_of(regular, "1-3,5"), OPTIONS(COMPACT), "1 2 5");
}

TEST(the_quota_caps_only_the_default_count) {
    for (unsigned workers = 0; workers <= 4; workers += 4) {
        struct cachebudget_snapshot *snapshot = made_snapshot(regular);
        snapshot->limits.quota = (struct quota){250000, 100000};
        snapshot_compute(snapshot);
        assert_order(snapshot, OPTIONS(.workers = workers), workers ? "0 8 4 12" : "0 8");
    }
}

TEST(kinds) {
    const struct cachebudget_place_options fast = {.kind = CACHEBUDGET_KIND_FAST},
                                           slow = {.kind = CACHEBUDGET_KIND_SLOW};

    assert_order(made_snapshot(hybrid), fast, "0 1");
    assert_order(made_snapshot(hybrid), slow, "2 3 4 5");
    assert_order(made_snapshot_of(hybrid, "3-5"), fast, "3");
    assert_order(made_snapshot_of(hybrid, "4-5"), fast, "4 5");
    assert_order(made_snapshot_of(hybrid, "0-1"), slow, "0 1");
    assert_order(made_snapshot(hybrid), OPTIONS(.kind = CACHEBUDGET_KIND_SLOW, .subset = "2c@1"),
                 "3 4");
}

TEST(the_fastest_kind_comes_first) {
    /* Each kind has 2 cores of 2 threads, and the kinds alternate between the L3s. */
    const struct layout layout = {8, .l3 = 4, .core = 2};
    const struct {
        struct cachebudget_place_options options;
        const char *order;
    } cases[] = {
        {{0}, "2 4 0 6"},
        {{COMPACT}, "2 4 0 6"},
        {{.smt = 1}, "2 4 0 6 3 5 1 7"},
        {{COMPACT, .smt = 1}, "2 3 4 5 0 1 6 7"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct cachebudget_snapshot *snapshot = made_snapshot(layout);
        for (unsigned cpu = 0; cpu < layout.cpus; cpu++)
            snapshot->machine.cpus[cpu].kind = cpu < 2 || cpu >= 6;
        assert_order(snapshot, cases[i].options, cases[i].order);
    }
}

TEST(cores_outside_the_l3_come_last_of_their_kind) {
    struct cachebudget_snapshot *snapshot =
        made_snapshot((struct layout){8, .l3 = 6, .core = 1, .kind = 4});

    for (unsigned cpu = 6; cpu < 8; cpu++)
        snapshot->machine.cpus[cpu].caches[L3] = (struct cachebudget_cache){0};
    assert_order(snapshot, OPTIONS(0), "0 1 2 3 4 5 6 7");
}

TEST(isolated_cpus_come_last) {
    struct cachebudget_snapshot *snapshot = made_snapshot((struct layout){4, .core = 1, .kind = 2});

    snapshot->machine.cpus[0].isolated = true;
    assert_order(snapshot, OPTIONS(.workers = 4), "1 2 3 0");
}

TEST(nodes) {
    const uint32_t ids[] = {1, 0, 2, UINT32_MAX};

    assert_order(made_snapshot(regular), OPTIONS(.node_count = 1, .nodes = ids, .workers = 2),
                 "8 12");
    assert_order(made_snapshot(regular), OPTIONS(.node_count = 1, .nodes = ids, .subset = "1s,1c"),
                 "8");
    assert_order(made_snapshot_of(regular, "0-3"), OPTIONS(.node_count = 2, .nodes = ids), "0 2");
    assert_refused(made_snapshot(regular), OPTIONS(.node_count = 3, .nodes = ids), -ENOENT,
                   "unknown node 2: the nodes with CPUs are 0-1");
    assert_refused(made_snapshot(regular), OPTIONS(.node_count = 1, .nodes = ids + 3), -ENOENT,
                   "unknown node 4294967295");
    assert_refused(made_snapshot_of(regular, "0-3"), OPTIONS(.node_count = 1, .nodes = ids),
                   -ENOENT, "on node 1");
}

TEST(subsets) {
    const struct {
        const struct layout *layout;
        const char *subset, *cpus;
    } cases[] = {
        {&regular, "1s,2c@1,1t", "2 4"},
        {&regular, "1T x 2Cores @ 1 X 1socket\n", "2 4"},
        {&regular, "1c", "0 1 8 9"},
        {&regular, ":1c", "0 1"},
        {&regular, ":3t@7", "7 8 9"},
        {&regular, "*s@1,c@3,1t@1", "15"},
        {&regular, "1l3@1,1c,1t", "4 12"},
        {&regular, "*llc,1c,1t", "0 4 8 12"},
        {&regular, "1numa_domain@1,1l2_cache", "8 9"},
        {&regular, "1s,1c:intel_core", "0 1"},
        {&one_node, "1n,1c", "0 2"},
        {&hybrid, "*c:intel_core", "0 1"},
        {&hybrid, "*c:intel_atom", "2 3 4 5"},
        {&hybrid, "c:intel_atom@3", "5"},
        {&hybrid, "1c@1:intel_core&2c:INTEL_ATOM", "1 2 3"},
        {&hybrid, "1c:eff0,1c:eff2", "0 4"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_order(made_snapshot(*cases[i].layout),
                     OPTIONS(COMPACT, .smt = 1, .subset = cases[i].subset), cases[i].cpus);
}

TEST(a_wrong_subset_names_the_item) {
    const struct {
        const char *subset;
        int status;
        const char *text;
    } cases[] = {
        {"", -EINVAL, "item 1 is empty"},
        {"1s,", -EINVAL, "item 2 is empty"},
        {"1s,0c", -EINVAL, "'0c': a count"},
        {"-1c", -EINVAL, "'-1c': a count"},
        {"4294967297c", -EINVAL, "'4294967297c': a count"},
        {"1c@99999999999999999999", -EINVAL, "an offset"},
        {"1c@", -EINVAL, "'1c@': an offset"},
        {"1c@1@1", -EINVAL, "unexpected '@1'"},
        {"1s,4", -EINVAL, "'4': a layer"},
        {"1s,4q,1t", -EINVAL, "'4q': a layer"},
        {"1s:intel_atom", -EINVAL, "only cores"},
        {"1c:big", -EINVAL, "'1c:big': an attribute"},
        {"1c:eff", -EINVAL, "'1c:eff': an attribute"},
        {"1s,2s", -EINVAL, "'2s': '1s' has named"},
        {"1c,1c:eff0", -EINVAL, "'1c:eff0': '1c' has named"},
        {"1cccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccc", -EINVAL,
         "longer than 63"},
        {"3s", -ENOENT, "'3s': it needs 3 packages, and finds 2"},
        {"1s,4c@1", -ENOENT, "'4c@1': it needs 5 cores in one package, and finds at most 4"},
        {"1l3,3c", -ENOENT, "'3c': it needs 3 cores in one L3, and finds at most 2"},
        {"*t@2", -ENOENT, "'*t@2': it needs 3 threads"},
        {"1s,1n", -ENOENT, "'1n': here '1s' counts the same"},
        {"1c:eff1", -ENOENT, "'1c:eff1': the highest class here is eff0"},
        {"1c:intel_core&1c:intel_atom", -ENOENT, "'1c:intel_atom': it needs 1 such core"},
        {"1c:intel_core&1c:eff0", -ENOENT, "'1c:eff0': here '1c:intel_core' counts the same"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(made_snapshot(regular), OPTIONS(.subset = cases[i].subset), cases[i].status,
                       cases[i].text);
    assert_refused(made_snapshot(one_node), OPTIONS(.subset = "2n"), -ENOENT,
                   "2 nodes, and finds 1");
    assert_refused(made_snapshot_of(regular, "0-8"), OPTIONS(.subset = "1s@1,1t@1"), -ENOENT,
                   "'1t@1': with the other items it leaves no CPU");
    assert_refused(made_snapshot_of(hybrid, "0-1"), OPTIONS(.subset = "*c:intel_atom"), -ENOENT,
                   "'*c:intel_atom': it needs 1 such core");
    assert_refused(made_snapshot((struct layout){4, .core = 1}), OPTIONS(.subset = "1l3"), -ENOENT,
                   "'1l3': these CPUs list no L3");
}

TEST(a_subset_has_at_most_16_items) {
    char subset[256] = "c:eff0";

    for (unsigned i = 1; i <= 16; i++)
        sprintf(strchr(subset, '\0'), "&c:eff%u", i);
    assert_refused(made_snapshot(hybrid), OPTIONS(.subset = subset), -EINVAL, "more than 16 items");
}

TEST(wrong_options) {
    assert_refused(made_snapshot(regular), OPTIONS(.workers = 8193), -EINVAL, "8193 workers");
    assert_refused(made_snapshot(regular), OPTIONS(.policy = 2), -EINVAL, "policy 2");
    assert_refused(made_snapshot(regular), OPTIONS(.kind = 3), -EINVAL, "kind 3");
    assert_refused(made_snapshot(regular), OPTIONS(.granularity = 99), -EINVAL, "granularity 99");
    assert_refused(made_snapshot(regular), OPTIONS(.node_count = 1), -EINVAL, "nodes is NULL");
    assert_refused(NULL, OPTIONS(0), -EINVAL, "snapshot is NULL");
    assert_refused(made_snapshot((struct layout){4, .core = 1}),
                   OPTIONS(.granularity = CACHEBUDGET_LAYER_L3), -ENOENT, "granularity l3");
}

TEST(options_of_other_sizes) {
    struct cachebudget_snapshot *snapshot = made_snapshot(regular);
    struct cachebudget_place_options newer[2] = {{.workers = 3}};
    struct cachebudget_placement *placement;

    assert_int_equal(cachebudget_place(snapshot, NULL, 0, &placement, NULL), 0);
    assert_int_equal(cachebudget_placement_count(placement), 8);
    cachebudget_placement_free(placement);
    assert_int_equal(cachebudget_place(snapshot, newer, sizeof newer, &placement, NULL), 0);
    assert_int_equal(cachebudget_placement_count(placement), 3);
    cachebudget_placement_free(placement);
    newer[1].workers = 1;
    assert_int_equal(cachebudget_place(snapshot, newer, sizeof newer, &placement, NULL), -E2BIG);
    assert_int_equal(cachebudget_place(snapshot, newer, sizeof(void *), &placement, NULL), -EINVAL);
    cachebudget_snapshot_free(snapshot);
}

TEST(the_largest_machine) {
    struct cachebudget_placement *placement =
        place(made_snapshot((struct layout){8192, .l3 = 8192, .core = 2}),
              OPTIONS(.smt = 1, .granularity = CACHEBUDGET_LAYER_PACKAGE));
    const struct cachebudget_worker *last = cachebudget_placement_worker(placement, 8191);
    cpu_set_t small;

    assert_int_equal(last->cpu, 8191);
    assert_int_equal(last->cpu_count, 8192);
    assert_int_equal(last->peer_count, 8192);
    assert_int_equal(last->l3, 2 * KIB);
    assert_null(cachebudget_placement_worker(placement, 8192));
    assert_int_equal(cachebudget_placement_cpus(placement, 0, &small, sizeof small), -ERANGE);
    assert_int_equal(cachebudget_placement_pin(placement, 8192), -EINVAL);
    cachebudget_placement_free(placement);
}

struct pinning {
    const struct cachebudget_placement *placement;
    unsigned worker;
    int status;
    cpu_set_t affinity[8];
};

static void *pin(void *argument) {
    struct pinning *pinning = argument;

    pinning->status = cachebudget_placement_pin(pinning->placement, pinning->worker);
    sched_getaffinity(0, sizeof pinning->affinity, pinning->affinity);
    return NULL;
}

TEST(pinning_moves_the_calling_thread_alone) {
    cpu_set_t before[8] = {0}, after[8] = {0}, mask[8];
    struct cachebudget_snapshot *snapshot =
        made_snapshot((struct layout){8192, .package = 64, .core = 1});

    assert_int_equal(sched_getaffinity(0, sizeof before, before), 0);
    struct cpuset own;
    cpuset_from_mask(&own, before, sizeof before);
    snapshot_select(snapshot, &own);
    struct cachebudget_placement *placement = place(snapshot, OPTIONS(0));

    for (unsigned worker = 0; worker < cachebudget_placement_count(placement); worker++) {
        struct pinning pinning = {placement, .worker = worker};
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, NULL, pin, &pinning), 0);
        assert_int_equal(pthread_join(thread, NULL), 0);
        assert_int_equal(pinning.status, 0);
        assert_int_equal(cachebudget_placement_cpus(placement, worker, mask, sizeof mask), 0);
        assert_int_equal(CPU_COUNT_S(sizeof mask, mask), 1);
        assert_memory_equal(pinning.affinity, mask, sizeof mask);
    }
    assert_int_equal(sched_getaffinity(0, sizeof after, after), 0);
    assert_memory_equal(before, after, sizeof before);
    cachebudget_placement_free(placement);
}
