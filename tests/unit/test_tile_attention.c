#include "tests/unit/tile_unit.h"

static struct cachebudget_attention_shape usual_shape(void) {
    return (struct cachebudget_attention_shape){.head_dim = 128,
                                                .kv_bytes = 2,
                                                .query_bytes = 4,
                                                .logit_bytes = 4,
                                                .output_bytes = 4,
                                                .query_heads = 8,
                                                .kv_alignment = 32};
}

static struct cachebudget_attention_tiles plan(uint64_t l2,
                                               struct cachebudget_attention_shape shape) {
    struct cachebudget_attention_tiles tiles;

    assert_int_equal(cachebudget_tile_attention(&(struct cachebudget){.l2.budget = l2}, &shape,
                                                sizeof shape, &tiles, sizeof tiles, NULL),
                     0);
    return tiles;
}

#define assert_tiles(tiles, queries, keys)                                                         \
    do {                                                                                           \
        assert_int_equal((tiles).query_tile, queries);                                             \
        assert_int_equal((tiles).kv_tile, keys);                                                   \
    } while (0)

TEST(published_values) {
    assert_tiles(plan(512 * KIB, usual_shape()), 328, 320);
    assert_tiles(plan(MIB, usual_shape()), 664, 672);
    assert_int_equal(plan(MIB, usual_shape()).scratch_bytes, 664 * 128 * 8 + 8 * 672 * 4);
}

TEST(tiles_have_a_floor_and_the_query_tile_a_ceiling) {
    assert_tiles(plan(1, usual_shape()), 8, 32);
    assert_tiles(plan(8 * MIB, usual_shape()), 1024, 13472);
}

TEST(a_single_pass_keeps_no_keys) {
    struct cachebudget_attention_shape shape = usual_shape();

    shape.single_pass = 1;
    assert_tiles(plan(512 * KIB, shape), 328, 5888);
}

TEST(few_queries_leave_more_to_the_keys) {
    struct cachebudget_attention_shape shape = usual_shape();

    shape.queries = 9;
    assert_tiles(plan(512 * KIB, shape), 16, 928);
    assert_false(plan(512 * KIB, shape).single_pass);
    shape.queries = 8;
    assert_tiles(plan(512 * KIB, shape), 8, 16128);
    assert_true(plan(512 * KIB, shape).single_pass);
}

TEST(tiles_fit_unless_one_is_the_minimum) {
    uint64_t seed = 1;

    for (int run = 0; run < PROPERTY_RUNS; run++) {
        uint64_t budget = random_budget(&seed).l2.budget, d = random_in(&seed, 1, 512);
        const struct cachebudget_attention_shape shape = {
            .head_dim = (uint32_t)d,
            .kv_bytes = random_in(&seed, 1, 4),
            .query_bytes = random_in(&seed, 1, 4),
            .logit_bytes = random_in(&seed, 1, 8),
            .output_bytes = random_in(&seed, 1, 8),
            .query_heads = random_in(&seed, 1, 32),
            .kv_alignment = random_in(&seed, 1, 64),
            .single_pass = random_in(&seed, 0, 1),
        };
        struct cachebudget_attention_tiles tiles = plan(budget, shape);
        uint64_t key = shape.query_heads * shape.logit_bytes +
                       (shape.single_pass ? 0 : 2 * d * shape.kv_bytes);

        assert_in_range(tiles.query_tile, shape.query_heads, 128 * shape.query_heads);
        assert_int_equal(tiles.query_tile % shape.query_heads, 0);
        assert_true(tiles.kv_tile > 0 && tiles.kv_tile % shape.kv_alignment == 0);
        assert_int_equal(tiles.bytes,
                         tiles.query_tile * d * (shape.query_bytes + shape.output_bytes) +
                             tiles.kv_tile * key);
        assert_true(tiles.bytes <= budget || tiles.kv_tile == shape.kv_alignment);
        assert_true(tiles.bytes + shape.kv_alignment * key > budget);
    }
}

TEST(any_shape_gives_tiles_or_an_overflow) {
    uint64_t seed = 2;
    int overflows = 0;

    for (int run = 0; run < PROPERTY_RUNS; run++) {
        struct cachebudget_attention_shape shape = {.queries = random_magnitude(&seed, 64)};
        uint32_t *fields[] = {&shape.head_dim,    &shape.kv_bytes,     &shape.query_bytes,
                              &shape.logit_bytes, &shape.output_bytes, &shape.query_heads,
                              &shape.kv_alignment};
        struct cachebudget_attention_tiles tiles;

        for (size_t i = 0; i < COUNT_OF(fields); i++)
            *fields[i] = (uint32_t)random_magnitude(&seed, 32);
        const struct cachebudget budget = {.l2.budget = random_magnitude(&seed, 64)};
        int r =
            cachebudget_tile_attention(&budget, &shape, sizeof shape, &tiles, sizeof tiles, NULL);
        overflows += r == -EOVERFLOW;
        assert_true(r == -EOVERFLOW || (r == 0 && tiles.query_tile && tiles.kv_tile &&
                                        tiles.scratch_bytes / tiles.query_tile >= shape.head_dim));
    }
    assert_in_range(overflows, 1, PROPERTY_RUNS - 1);
}

TEST(bad_input_is_named) {
    const struct cachebudget budget = {.l2.budget = MIB};
    struct cachebudget_attention_shape shape = usual_shape();

    assert_zero_refused(attention, &budget, shape, head_dim);
    assert_zero_refused(attention, &budget, shape, kv_bytes);
    assert_zero_refused(attention, &budget, shape, query_bytes);
    assert_zero_refused(attention, &budget, shape, logit_bytes);
    assert_zero_refused(attention, &budget, shape, output_bytes);
    assert_zero_refused(attention, &budget, shape, query_heads);
    assert_zero_refused(attention, &budget, shape, kv_alignment);
    assert_refused(attention, NULL, shape, -EINVAL, "budget is NULL");
    assert_refused(attention, &(struct cachebudget){0}, shape, -EINVAL, "l2.budget is 0");
    shape.head_dim = shape.query_bytes = UINT32_MAX;
    assert_refused(attention, &budget, shape, -EOVERFLOW, "head_dim");
}

TEST(structs_may_be_of_another_release) {
    const struct cachebudget budget = {.l2.budget = MIB};
    struct {
        struct cachebudget_attention_shape known;
        uint64_t newer;
    } shape = {usual_shape(), 0};
    struct {
        struct cachebudget_attention_tiles known;
        uint64_t newer;
    } tiles = {.known.kv_tile = 7, .newer = 7};

    assert_int_equal(cachebudget_tile_attention(&budget, &shape.known, sizeof shape, &tiles.known,
                                                sizeof tiles.known.query_tile, NULL),
                     0);
    assert_tiles(tiles.known, 664, 7);
    assert_int_equal(cachebudget_tile_attention(&budget, &shape.known, sizeof shape, &tiles.known,
                                                sizeof tiles, NULL),
                     0);
    assert_int_equal(tiles.newer, 0);
    shape.newer = 1;
    assert_int_equal(cachebudget_tile_attention(&budget, &shape.known, sizeof shape, &tiles.known,
                                                sizeof tiles, NULL),
                     -E2BIG);
}
