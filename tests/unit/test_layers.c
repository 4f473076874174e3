#include <string.h>

#include "cachebudget-plan.h"
#include "tests/support/made_machine.h"
#include "tests/unit/unit.h"

static const struct layout epyc = {96, .package = 48, .node = 12, .l3 = 6, .core = 2};

/* Frees the snapshot. */
static struct cachebudget_layers layers_of(struct cachebudget_snapshot *snapshot) {
    struct cachebudget_layers layers;

    assert_int_equal(cachebudget_layers_get(snapshot, &layers, sizeof layers), 0);
    cachebudget_snapshot_free(snapshot);
    return layers;
}

#define assert_equivalent(layers, from, to)                                                        \
    assert_int_equal((layers).equivalent[CACHEBUDGET_LAYER_##from], CACHEBUDGET_LAYER_##to)

TEST(counts_ratios_and_equivalents) {
    struct cachebudget_layers layers = layers_of(made_snapshot(epyc));
    const struct cachebudget_layer expected[CACHEBUDGET_MAX_LAYERS] = {
        {CACHEBUDGET_LAYER_PACKAGE, 2, .ratio = 2}, {CACHEBUDGET_LAYER_NODE, 8, .ratio = 4},
        {CACHEBUDGET_LAYER_L3, 16, .ratio = 2},     {CACHEBUDGET_LAYER_CORE, 48, .ratio = 3},
        {CACHEBUDGET_LAYER_THREAD, 96, .ratio = 2},
    };

    assert_string_equal(layers.summary, "2 packages × 4 nodes × 2 L3 × 3 cores × 2 threads");
    assert_int_equal(layers.depth, 5);
    assert_memory_equal(layers.layers, expected, sizeof expected);
    assert_true(layers.uniform);
    assert_equivalent(layers, DIE, PACKAGE);
    assert_equivalent(layers, NODE, NODE);
    assert_equivalent(layers, L2, CORE);
    assert_equivalent(layers, L1, CORE);
    assert_equivalent(layers, LLC, L3);
}

TEST(layers_nest_as_the_machine_has_them) {
    const struct {
        struct layout layout;
        const char *summary;
    } cases[] = {
        {{16, .package = 8, .l3 = 8, .node = 4, .core = 1},
         "2 packages × 2 nodes × 4 cores × 1 thread"},
        {{16, .l3 = 8, .node = 4, .core = 2}, "1 package × 2 L3 × 2 nodes × 2 cores × 2 threads"},
        {{16, .node = 8, .package = 2, .core = 1}, "2 nodes × 4 packages × 2 cores × 1 thread"},
        {{8, .package = 4, .l2 = 2, .core = 1}, "2 packages × 2 L2 × 2 cores × 1 thread"},
        {{8, .die = 4, .node = 4, .l3 = 4, .core = 1}, "1 package × 2 nodes × 4 cores × 1 thread"},
        {{8, .die = 4, .l3 = 4, .l2 = 4, .core = 1}, "1 package × 2 dies × 4 cores × 1 thread"},
        {{8, .l3 = 4, .l2 = 4, .core = 1}, "1 package × 2 L3 × 4 cores × 1 thread"},
        {{8, .node = 4, .l3 = 4, .core = 4}, "1 package × 2 cores × 4 threads"},
        {{1, .l3 = 1}, "1 package × 1 core × 1 thread"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct cachebudget_layers layers = layers_of(made_snapshot(cases[i].layout));
        assert_string_equal(layers.summary, cases[i].summary);
        assert_true(layers.uniform);
    }
}

TEST(a_lone_layer_over_several_packages_is_the_machine) {
    struct cachebudget_layers layers =
        layers_of(made_snapshot((struct layout){4, .package = 2, .l3 = 4, .core = 1}));

    assert_int_equal(layers.depth, 3);
    assert_equivalent(layers, NODE, MACHINE);
    assert_equivalent(layers, LLC, MACHINE);
}

TEST(a_cpuset_has_layers_of_its_own) {
    struct cachebudget_layers layers = layers_of(made_snapshot_of(epyc, "0-5"));

    assert_string_equal(layers.summary, "1 package × 3 cores × 2 threads");
    assert_equivalent(layers, NODE, PACKAGE);
    assert_equivalent(layers, LLC, PACKAGE);
    assert_int_equal(layers.last_level_cache, CACHEBUDGET_LAYER_L3);

    layers = layers_of(made_snapshot_of(epyc, "0-6"));
    assert_string_equal(layers.summary, "1 package × 2 L3 × 3 cores × 2 threads");
    assert_false(layers.uniform);
}

static struct cachebudget_layers layers_listing(unsigned levels) {
    struct cachebudget_snapshot *snapshot = made_snapshot((struct layout){8, .l2 = 4, .core = 2});

    for (unsigned cpu = 0; cpu < 8; cpu++)
        for (unsigned level = levels; level <= L2; level++)
            snapshot->machine.cpus[cpu].caches[level].origin = CACHEBUDGET_ORIGIN_NOT_LISTED;
    return layers_of(snapshot);
}

TEST(the_last_level_cache_is_the_first_known) {
    assert_int_equal(layers_listing(2).last_level_cache, CACHEBUDGET_LAYER_L2);
    assert_equivalent(layers_listing(2), LLC, L2);
    assert_equivalent(layers_listing(2), L3, NONE);
    assert_int_equal(layers_listing(1).last_level_cache, CACHEBUDGET_LAYER_L1);
    assert_equivalent(layers_listing(1), LLC, CORE);
    assert_equivalent(layers_listing(1), L2, NONE);
    assert_int_equal(layers_listing(0).last_level_cache, CACHEBUDGET_LAYER_PACKAGE);
    assert_equivalent(layers_listing(0), L1, NONE);
}

TEST(the_callers_size_is_honoured) {
    struct cachebudget_snapshot *snapshot = made_snapshot(epyc);
    struct cachebudget_layers layers[2];

    memset(layers, 0xff, sizeof layers);
    assert_int_equal(cachebudget_layers_get(snapshot, layers, sizeof layers->depth), 0);
    assert_int_equal(layers[0].depth, 5);
    assert_int_equal(layers[0].uniform, UINT32_MAX);
    assert_int_equal(cachebudget_layers_get(snapshot, layers, sizeof layers), 0);
    assert_int_equal(layers[1].depth, 0);
    assert_int_equal(cachebudget_layers_get(NULL, layers, sizeof layers), -EINVAL);
    assert_int_equal(cachebudget_layers_get(snapshot, NULL, 0), -EINVAL);
    cachebudget_snapshot_free(snapshot);
}

TEST(names) {
    for (uint32_t type = CACHEBUDGET_LAYER_PACKAGE; type <= CACHEBUDGET_LAYER_MACHINE; type++)
        assert_int_equal(cachebudget_layer_from_name(cachebudget_layer_name(type)), type);
    assert_null(cachebudget_layer_name(CACHEBUDGET_LAYER_NONE));
    assert_null(cachebudget_layer_name(CACHEBUDGET_LAYER_MACHINE + 1));
    assert_int_equal(cachebudget_layer_from_name("Sockets"), CACHEBUDGET_LAYER_PACKAGE);
    assert_int_equal(cachebudget_layer_from_name("T"), CACHEBUDGET_LAYER_THREAD);
    assert_int_equal(cachebudget_layer_from_name("l"), CACHEBUDGET_LAYER_NONE);
    assert_int_equal(cachebudget_layer_from_name("coresx"), CACHEBUDGET_LAYER_NONE);
    assert_int_equal(cachebudget_layer_from_name(""), CACHEBUDGET_LAYER_NONE);
    assert_int_equal(cachebudget_layer_from_name(NULL), CACHEBUDGET_LAYER_NONE);
}
