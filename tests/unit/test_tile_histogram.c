#include "tests/unit/tile_unit.h"

/* With 256 bins of two floats, a column takes 2 KiB. */
static struct cachebudget_histogram_shape data(uint64_t rows, uint32_t columns, uint32_t bins) {
    return (struct cachebudget_histogram_shape){.rows = rows,
                                                .columns = columns,
                                                .min_bins = bins,
                                                .max_bins = bins,
                                                .float_bytes = 4,
                                                .row_bytes = 8};
}

static struct cachebudget cpu(void) {
    return (struct cachebudget){.l1d.budget = 32 * KIB, .l2.budget = MIB, .l3.budget = 3 * MIB};
}

static struct cachebudget_histogram_tiles plan(struct cachebudget budget,
                                               struct cachebudget_histogram_shape shape) {
    struct cachebudget_histogram_tiles tiles;

    assert_int_equal(
        cachebudget_tile_histogram(&budget, &shape, sizeof shape, &tiles, sizeof tiles, NULL), 0);
    return tiles;
}

TEST(a_histogram_fits_when_it_is_under_l2_and_l3_together) {
    struct cachebudget_histogram_tiles under = plan(cpu(), data(100000, 2047, 256));
    struct cachebudget_histogram_tiles equal = plan(cpu(), data(100000, 2048, 256));

    assert_true(under.fits && under.passes == 1 && under.pass_columns == 2047);
    assert_true(!equal.fits && equal.passes == 2 && equal.pass_columns == 2047);
    assert_int_equal(equal.bytes, 4 * MIB);
}

TEST(uneven_columns_fit_by_their_total) {
    struct cachebudget_histogram_shape shape = data(100000, 5000, 256);

    shape.min_bins = 2;
    shape.total_bins = 50000;
    assert_true(plan(cpu(), shape).fits);
    assert_int_equal(plan(cpu(), shape).bytes, 400000);
}

TEST(blocks_and_strips_follow_l1) {
    struct cachebudget small_l2 = cpu();

    assert_int_equal(plan(cpu(), data(100000, 500, 256)).block_rows, 4096);
    assert_int_equal(plan(cpu(), data(100, 500, 256)).block_rows, 100);
    assert_int_equal(plan(cpu(), data(100000, 500, 256)).strip_columns, 64);
    assert_int_equal(plan(cpu(), data(100000, 20, 256)).strip_columns, 20);
    small_l2.l2.budget = 128 * KIB;
    assert_int_equal(plan(small_l2, data(100000, 500, 256)).strip_columns, 32);
}

TEST(tiles_fit_unless_they_are_the_minimum) {
    uint64_t seed = 1;

    for (int run = 0; run < PROPERTY_RUNS; run++) {
        const struct cachebudget budget = random_budget(&seed);
        struct cachebudget_histogram_shape shape = data(random_magnitude(&seed, 64), 0, 1);
        shape.columns = (uint32_t)random_magnitude(&seed, 20);
        shape.max_bins = (uint32_t)random_magnitude(&seed, 20);
        shape.row_bytes = (uint32_t)random_magnitude(&seed, 20);
        const struct cachebudget_histogram_tiles tiles = plan(budget, shape);
        uint64_t column = shape.max_bins * UINT64_C(8), room = budget.l2.budget + budget.l3.budget;

        assert_in_range(tiles.pass_columns, 1, shape.columns);
        assert_in_range(tiles.strip_columns, 1, tiles.pass_columns);
        assert_in_range(tiles.block_rows, 1, shape.rows);
        assert_in_range(shape.columns, (tiles.passes - 1) * tiles.pass_columns + 1,
                        tiles.passes * tiles.pass_columns);
        assert_true(tiles.pass_columns == 1 || tiles.pass_columns * column < room);
        assert_true(tiles.fits || (tiles.pass_columns + 1) * column >= room);
        assert_true(tiles.strip_columns == 1 ||
                    2 * column * tiles.strip_columns <= budget.l2.budget);
        assert_true(tiles.block_rows == 1 ||
                    tiles.block_rows * shape.row_bytes <= budget.l1d.budget);
    }
}

TEST(bad_input_is_named) {
    const struct cachebudget budget = cpu();
    struct cachebudget_histogram_shape shape = data(1000, 10, 256);

    assert_zero_refused(histogram, &budget, shape, rows);
    assert_zero_refused(histogram, &budget, shape, columns);
    assert_zero_refused(histogram, &budget, shape, min_bins);
    assert_zero_refused(histogram, &budget, shape, max_bins);
    assert_zero_refused(histogram, &budget, shape, float_bytes);
    assert_zero_refused(histogram, &budget, shape, row_bytes);
    shape.total_bins = 2559;
    assert_refused(histogram, &budget, shape, -EINVAL, "total_bins is less");
    shape.total_bins = 2561;
    assert_refused(histogram, &budget, shape, -EINVAL, "total_bins is more");
    shape.min_bins = 257;
    assert_refused(histogram, &budget, shape, -EINVAL, "min_bins is more than max_bins");
    shape = data(1000, UINT32_MAX, UINT32_MAX);
    assert_refused(histogram, &budget, shape, -EOVERFLOW, "max_bins");
}

/* 32 KiB of cache a unit make Bp = F/4, and A = (c + c²/8) / 2. */
static struct cachebudget_device gpu(void) {
    return (struct cachebudget_device){.compute_units = 512,
                                       .global_cache = 16 * MIB,
                                       .fast_memory = 128 * KIB,
                                       .max_work_group = 1024};
}

static struct cachebudget_histogram_launch launch_on(struct cachebudget_device device,
                                                     struct cachebudget_histogram_shape shape) {
    struct cachebudget_histogram_launch launch;

    assert_int_equal(cachebudget_tile_histogram_device(&device, sizeof device, &shape, sizeof shape,
                                                       &launch, sizeof launch, NULL),
                     0);
    return launch;
}

static bool uses_atomics(struct cachebudget_histogram_shape shape) {
    return launch_on(gpu(), shape).strategy == CACHEBUDGET_HISTOGRAM_ATOMICS;
}

TEST(blocks_double_up_to_four_a_unit) {
    const uint64_t cases[][3] = {
        {1, 1, 32},
        {1000, 32, 32},
        {512 * 32, 512, 32},
        {512 * 2048, 512, 2048},
        {512 * 2048 + 1, 1024, 1025},
        {1024 * 2048 + 1, 2048, 1025},
        {2048 * 50000, 2048, 50000},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct cachebudget_histogram_launch launch = launch_on(gpu(), data(cases[i][0], 32, 256));
        assert_int_equal(launch.blocks, cases[i][1]);
        assert_int_equal(launch.block_rows, cases[i][2]);
    }
}

TEST(a_loaded_device_takes_the_cheaper_way) {
    struct cachebudget_histogram_shape shape = data(1000000, 38, 256);

    /* A is Bp at c = 1.657, which lies between 38 columns (1.684) and 39 (1.641). */
    assert_false(uses_atomics(shape));
    assert_true(uses_atomics(data(1000000, 39, 256)));
    shape.float_bytes = 8;
    assert_true(uses_atomics(shape));
    shape.min_bins = 2;
    assert_false(uses_atomics(shape));
}

TEST(idle_units_favour_atomics) {
    /* c = 2, so 1 + Bp - A = 3/4, which is 384 blocks. */
    assert_true(uses_atomics(data(383 * 32, 32, 256)));
    assert_false(uses_atomics(data(384 * 32, 32, 256)));
    /* However many conflicts there are, under 1/16 of the units. */
    assert_true(uses_atomics(data(31 * 32, 32, 2)));
    assert_false(uses_atomics(data(32 * 32, 32, 2)));
}

static uint32_t strategy_with_conflicts(struct cachebudget_histogram_shape shape) {
    shape.min_bins = 2;
    return launch_on(gpu(), shape).strategy;
}

TEST(local_memory_has_four_conditions) {
    const uint32_t local = CACHEBUDGET_HISTOGRAM_LOCAL_MEMORY,
                   buffers = CACHEBUDGET_HISTOGRAM_BUFFERS;
    struct cachebudget_histogram_shape sparse = data(512 * 256, 47, 256);

    sparse.sparse = 1;
    assert_int_equal(strategy_with_conflicts(data(512 * 256, 47, 256)), local);
    assert_int_equal(strategy_with_conflicts(sparse), buffers);
    assert_int_equal(strategy_with_conflicts(data(512 * 256, 48, 256)), buffers);
    assert_int_equal(strategy_with_conflicts(data(512 * 999, 10, 257)), buffers);
    assert_int_equal(strategy_with_conflicts(data(512 * 255, 47, 256)), buffers);
}

TEST(work_groups_and_buffers) {
    struct cachebudget_histogram_launch atomics = launch_on(gpu(), data(1000000, 2000, 256));
    struct cachebudget_histogram_launch local = launch_on(gpu(), data(1000000, 2000, 2));
    struct cachebudget_device no_fast_memory = gpu();

    assert_true(atomics.work_group == 32 && atomics.buffers == 0);
    assert_true(local.work_group == 256 && local.buffers == 512);
    no_fast_memory.fast_memory = 0;
    assert_int_equal(launch_on(no_fast_memory, data(1000000, 2000, 2)).work_group, 1024);
    assert_int_equal(launch_on(gpu(), data(1000000, 7, 2)).work_group, 7);
}

TEST(any_device_covers_the_rows) {
    uint64_t seed = 2;

    for (int run = 0; run < PROPERTY_RUNS; run++) {
        const struct cachebudget_device device = {
            .global_cache = random_magnitude(&seed, 64) - 1,
            .fast_memory = random_magnitude(&seed, 64) - 1,
            .compute_units = (uint32_t)random_magnitude(&seed, 32),
            .max_work_group = (uint32_t)random_magnitude(&seed, 32),
        };
        uint64_t rows = random_magnitude(&seed, 62);
        uint32_t columns = (uint32_t)random_magnitude(&seed, 12);
        struct cachebudget_histogram_launch launch =
            launch_on(device, data(rows, columns, random_in(&seed, 1, 300)));

        assert_true(launch.block_rows >= 32 && launch.blocks * launch.block_rows >= rows);
        assert_in_range(launch.blocks, 1, UINT64_C(4) * device.compute_units);
        assert_in_range(launch.work_group, 1, MIN(columns, device.max_work_group));
        assert_int_equal(launch.buffers,
                         launch.strategy == CACHEBUDGET_HISTOGRAM_ATOMICS ? 0 : launch.blocks);
    }
}

static const char *refusal(struct cachebudget_device device,
                           struct cachebudget_histogram_shape shape, int error) {
    struct cachebudget_histogram_launch launch;
    const char *why = "";

    assert_int_equal(cachebudget_tile_histogram_device(&device, sizeof device, &shape, sizeof shape,
                                                       &launch, sizeof launch, &why),
                     error);
    return why;
}

TEST(a_bad_device_is_named) {
    struct cachebudget_device device = {0};
    struct cachebudget_histogram_shape huge = data(UINT64_MAX, 1U << 20, 1U << 20);

    assert_string_equal(refusal(device, data(1, 1, 1), -EINVAL), "compute_units is 0");
    device.compute_units = UINT32_MAX;
    assert_string_equal(refusal(device, data(1, 1, 1), -EINVAL), "max_work_group is 0");
    device.max_work_group = 1;
    assert_string_equal(refusal(device, data(0, 1, 1), -EINVAL), "rows is 0");
    huge.min_bins = 1;
    assert_non_null(strstr(refusal(device, huge, -EOVERFLOW), "buffers' bytes"));
}
