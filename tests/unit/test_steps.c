/* Step finding and results, on the curves of modelled machines. */
#include <math.h>
#include <string.h>

#include "cli/measure/comparison.h"
#include "tests/unit/unit.h"

#define MEMORY_NS 100.0

/* Something that makes each load `penalty_ns` slower once the working set is past `size`. */
struct limit {
    uint64_t size;
    double penalty_ns;
    double miss_rate_power; /* the rate is 1 - (size / set)^power; 0 is a cliff, as with true LRU */
};

static double miss_rate(const struct limit *limit, uint64_t size) {
    if (size <= limit->size)
        return 0;
    if (limit->miss_rate_power == 0)
        return 1;
    return 1 - pow((double)limit->size / (double)size, limit->miss_rate_power);
}

/* `limits` ends with a zeroed one. */
static struct curve model(const struct limit *limits) {
    struct curve curve = {0};

    for (uint64_t base = 4 * KIB; base < 256 * MIB; base *= 2)
        for (uint64_t size = base; size < 2 * base; size += base / 8) {
            double ns = 1.25;
            for (const struct limit *limit = limits; limit->size; limit++)
                ns += limit->penalty_ns * miss_rate(limit, size);
            for (unsigned run = 0; run < CURVE_RUNS; run++)
                curve.ns[run][curve.count] = ns;
            curve.sizes[curve.count++] = size;
        }
    return curve;
}

static struct curve three_caches(uint64_t l1d, uint64_t l2, uint64_t l3) {
    return model((struct limit[]){{l1d, 3, 0}, {l2, 10, 0}, {l3, MEMORY_NS, 0}, {0}});
}

static void assert_three_sure(const struct curve *curve, uint64_t l1d, uint64_t l2, uint64_t l3) {
    const uint64_t sizes[] = {l1d, l2, l3};
    struct steps steps;

    steps_find(curve, &steps);
    assert_int_equal(steps.count, COUNT_OF(sizes));
    for (unsigned i = 0; i < COUNT_OF(sizes); i++) {
        assert_int_equal(steps.items[i].size, sizes[i]);
        assert_true(steps.items[i].is_sure);
    }
}

static unsigned count_sure(const struct curve *curve) {
    struct steps steps;
    unsigned count = 0;

    steps_find(curve, &steps);
    for (unsigned i = 0; i < steps.count; i++)
        count += steps.items[i].is_sure;
    return count;
}

TEST(clean_curves_give_their_sizes) {
    static const uint64_t l1ds[] = {16, 32, 48, 64}, l2s[] = {256, 512, 1280, 2048, 3072};

    for (size_t i = 0; i < COUNT_OF(l1ds); i++)
        for (size_t j = 0; j < COUNT_OF(l2s); j++) {
            struct curve curve = three_caches(l1ds[i] * KIB, l2s[j] * KIB, 24 * MIB);
            assert_three_sure(&curve, l1ds[i] * KIB, l2s[j] * KIB, 24 * MIB);
        }
}

TEST(caches_that_keep_part_of_a_larger_set_are_not_overrated) {
    struct curve curve =
        model((struct limit[]){{64 * KIB, 4, 2}, {MIB, 12, 2}, {32 * MIB, MEMORY_NS, 2}, {0}});

    assert_three_sure(&curve, 64 * KIB, MIB, 32 * MIB);
}

TEST(the_first_tlb_and_page_walks_in_memory_are_no_caches) {
    struct curve curve = model((struct limit[]){{32 * KIB, 3, 0},
                                                {256 * KIB, 2, 1},
                                                {2 * MIB, 14, 0},
                                                {8 * MIB, MEMORY_NS, 0},
                                                {64 * MIB, 150, 0},
                                                {0}});

    assert_three_sure(&curve, 32 * KIB, 2 * MIB, 8 * MIB);
}

TEST(bursts_of_noise_change_nothing) {
    for (uint64_t first_seed = 0; first_seed < 200; first_seed++) {
        struct curve curve = three_caches(48 * KIB, MIB, 32 * MIB);
        uint64_t seed = first_seed;
        for (unsigned run = 0; run < CURVE_RUNS; run++)
            for (unsigned i = 0; i < curve.count; i++) {
                bool burst = (i + run) % CURVE_RUNS == 0 && random_in(&seed, 0, 1);
                curve.ns[run][i] *= (burst ? 5 : 1) + random_in(&seed, 0, 40) / 1000.0;
            }
        assert_three_sure(&curve, 48 * KIB, MIB, 32 * MIB);
    }
}

TEST(a_size_is_never_sure_and_wrong_in_heavy_noise) {
    static const uint64_t sizes[] = {48 * KIB, MIB, 32 * MIB};
    unsigned unsure = 0;

    for (uint64_t first_seed = 0; first_seed < 500; first_seed++) {
        struct curve curve = three_caches(sizes[0], sizes[1], sizes[2]);
        uint64_t seed = first_seed;
        struct steps steps;
        for (unsigned run = 0; run < CURVE_RUNS; run++)
            for (unsigned i = 0; i < curve.count; i++)
                curve.ns[run][i] *= 1 + random_in(&seed, 0, 200) / 100.0;

        steps_find(&curve, &steps);
        for (unsigned i = 0; i < steps.count; i++) {
            unsure += !steps.items[i].is_sure;
            if (steps.items[i].is_sure)
                assert_int_equal(steps.items[i].size, sizes[MIN(i, 2)]);
        }
    }
    assert_true(unsure > 0);
}

TEST(a_busy_sibling_thread_makes_every_size_unsure) {
    struct curve curve = model((struct limit[]){{26 * KIB, 0.5, 1},
                                                {32 * KIB, 1, 2},
                                                {40 * KIB, 2, 3},
                                                {512 * KIB, 10, 0},
                                                {32 * MIB, MEMORY_NS, 0},
                                                {0}});

    assert_int_equal(count_sure(&curve), 0);
}

TEST(a_sibling_that_holds_a_fixed_part_of_l1_does_too) {
    struct curve curve =
        model((struct limit[]){{40 * KIB, 1, 0}, {48 * KIB, 2, 0}, {MIB, 10, 0}, {0}});

    assert_int_equal(count_sure(&curve), 0);
}

TEST(two_steps_that_merge_are_unsure) {
    struct curve curve =
        model((struct limit[]){{48 * KIB, 3, 0}, {MIB, 20, 2}, {2 * MIB, MEMORY_NS, 0}, {0}});

    assert_int_equal(count_sure(&curve), 1);
}

TEST(a_size_that_moves_between_runs_is_unsure) {
    struct curve curve = three_caches(48 * KIB, MIB, 32 * MIB);
    struct steps steps;

    for (unsigned run = 1; run < CURVE_RUNS; run++)
        memcpy(curve.ns[run], three_caches(48 * KIB, MIB, 32 * MIB >> run).ns[run],
               sizeof curve.ns[run]);
    steps_find(&curve, &steps);
    assert_true(steps.items[L2].is_sure);
    assert_false(steps.items[L3].is_sure);
}

/* A guest's 1 MiB L2 on an AMD EPYC, while other guests ran: nanoseconds at each of these KiB. */
static const unsigned recorded_kib[] = {256, 384, 512,  576,  640,  704,  768,  832,
                                        896, 960, 1024, 1152, 1280, 1536, 2048, 3072};
static const double recorded_ns[][COUNT_OF(recorded_kib)] = {
    {4.2, 4.8, 5.2, 5.4, 5.5, 6.4, 6.7, 7.5, 8.1, 9.5, 10.2, 11.7, 12.3, 13.2, 14.7, 16.0},
    {4.3, 5.0, 5.5, 5.6, 6.6, 8.0, 8.3, 8.7, 8.9, 9.8, 10.2, 11.5, 12.3, 13.2, 15.0, 16.2},
    {4.2, 4.8, 5.3, 5.7, 5.8, 5.9, 7.2, 8.4, 8.9, 10.1, 10.7, 11.3, 12.9, 14.1, 14.8, 16.4},
};

/* Behind a clean L1d of 32 KiB, with straight lines between the recorded points. */
static struct curve replay(const double ns[COUNT_OF(recorded_kib)]) {
    struct curve curve = model((struct limit[]){{32 * KIB, ns[0] - 1.25, 0}, {0}});

    for (unsigned i = 0, next = 1; i < curve.count; i++) {
        double kib = (double)curve.sizes[i] / KIB;
        while (next + 1 < COUNT_OF(recorded_kib) && recorded_kib[next] < kib)
            next++;
        double part =
            (kib - recorded_kib[next - 1]) / (recorded_kib[next] - recorded_kib[next - 1]);
        for (unsigned run = 0; run < CURVE_RUNS && part > 0; run++)
            curve.ns[run][i] = ns[next - 1] + MIN(part, 1) * (ns[next] - ns[next - 1]);
    }
    return curve;
}

TEST(a_rise_that_starts_early_gives_no_smaller_size_for_sure) {
    for (size_t i = 0; i < COUNT_OF(recorded_ns); i++) {
        struct curve curve = replay(recorded_ns[i]);
        struct steps steps;

        steps_find(&curve, &steps);
        assert_int_equal(steps.count, 2);
        assert_true(steps.items[L1D].is_sure);
        assert_true(!steps.items[L2].is_sure || steps.items[L2].size == MIB);
    }
}

TEST(flat_short_and_empty_curves_have_no_false_step) {
    struct curve flat = model((struct limit[]){{0}});
    struct curve whole = three_caches(32 * KIB, MIB, 8 * MIB);

    assert_int_equal(count_sure(&flat), 0);
    for (unsigned end = whole.count; end-- > 0;) {
        for (unsigned run = 0; run < CURVE_RUNS; run++)
            whole.ns[run][end] = 0;
        uint64_t missing = whole.sizes[end];
        assert_in_range(count_sure(&whole), (missing > 128 * KIB) + (missing > 4 * MIB),
                        (missing > 36 * KIB) + (missing > MIB) + (missing > 8 * MIB));
    }
}

/* Against the L1d of 32 KiB, L2 of 1 MiB and L3 of 16 MiB that the root reports. */
static void compare_root(const struct fake_root *root, struct curve curve,
                         struct finding findings[CACHEBUDGET_LEVELS]) {
    struct cachebudget_snapshot *snapshot = fake_snapshot(root, 0);
    struct steps steps;

    steps_find(&curve, &steps);
    compare_sizes(&snapshot->machine, 0, &steps, findings);
    cachebudget_snapshot_free(snapshot);
}

ROOT_TEST(results) {
    struct finding found[CACHEBUDGET_LEVELS];

    fake_machine(root, (struct shape){1, 1, 2, 2});
    compare_root(root, three_caches(48 * KIB, 1280 * KIB, 8 * MIB), found);
    assert_int_equal(found[L1D].result, RESULT_DIFFERS);
    assert_int_equal(found[L2].result, RESULT_AGREES);
    assert_int_equal(found[L3].result, RESULT_CROWDED);
    assert_int_equal(found[L4].result, RESULT_ABSENT);

    compare_root(root, three_caches(32 * KIB, 256 * KIB, 64 * MIB), found);
    assert_int_equal(found[L2].result, RESULT_DIFFERS);
    assert_int_equal(found[L3].result, RESULT_DIFFERS);

    compare_root(root, three_caches(32 * KIB, MIB, GIB), found);
    assert_int_equal(found[L3].result, RESULT_NO_STEP);
}

ROOT_TEST(an_unseen_thread_may_hold_half_of_a_private_l2) {
    struct finding found[CACHEBUDGET_LEVELS];

    fake_machine(root, (struct shape){1, 1, 2, 1});
    for (uint64_t left = 512 * KIB; left <= 768 * KIB; left += 64 * KIB) {
        compare_root(root, three_caches(32 * KIB, left, 16 * MIB), found);
        assert_int_equal(found[L2].result, RESULT_CROWDED);
    }
    compare_root(root, three_caches(16 * KIB, 480 * KIB, 16 * MIB), found);
    assert_int_equal(found[L1D].result, RESULT_DIFFERS);
    assert_int_equal(found[L2].result, RESULT_DIFFERS);
}

ROOT_TEST(guessed_and_unlisted_levels_are_found) {
    struct finding found[CACHEBUDGET_LEVELS];

    compare_root(root, three_caches(32 * KIB, 2 * MIB, 24 * MIB), found);
    for (unsigned level = L1D; level <= L3; level++)
        assert_int_equal(found[level].result, RESULT_FOUND);
}

ROOT_TEST(a_tall_step_of_the_last_tlb_is_not_taken_for_l3) {
    struct finding found[CACHEBUDGET_LEVELS];

    fake_machine(root, (struct shape){1, 1, 2, 2});
    compare_root(
        root,
        model((struct limit[]){
            {32 * KIB, 3, 0}, {MIB, 10, 0}, {4 * MIB, 15, 0}, {16 * MIB, MEMORY_NS, 0}, {0}}),
        found);
    assert_int_equal(found[L3].result, RESULT_AGREES);
    assert_int_equal(found[L4].result, RESULT_ABSENT);
}
