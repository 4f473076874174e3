#include <stdio.h>

#include "tests/unit/tile_unit.h"

#define SIDE 33

static struct cachebudget_block nth(uint32_t traversal, uint32_t rows, uint32_t columns,
                                    uint64_t index) {
    struct cachebudget_block block;

    assert_int_equal(cachebudget_traverse(traversal, rows, columns, index, &block), 0);
    assert_true(block.row < rows && block.column < columns);
    return block;
}

/* `expected` has a digit for the row and one for the column of each block. */
static void assert_order(uint32_t traversal, uint32_t rows, uint32_t columns,
                         const char *expected) {
    char order[64], *end = order;

    for (unsigned index = 0; index < rows * columns; index++) {
        struct cachebudget_block block = nth(traversal, rows, columns, index);
        end += sprintf(end, " %u%u", block.row, block.column);
    }
    assert_string_equal(order + 1, expected);
}

TEST(small_grids) {
    assert_order(CACHEBUDGET_TRAVERSAL_LINEAR, 2, 3, "00 10 01 11 02 12");
    assert_order(CACHEBUDGET_TRAVERSAL_FRACTAL_U, 4, 4,
                 "00 10 11 01 20 30 31 21 22 32 33 23 02 12 13 03");
    assert_order(CACHEBUDGET_TRAVERSAL_HILBERT, 4, 4,
                 "00 01 11 10 20 30 31 21 22 32 33 23 13 12 02 03");
    assert_order(CACHEBUDGET_TRAVERSAL_HILBERT, 3, 3, "00 01 11 10 20 21 22 12 02");
}

static void assert_each_block_once(uint32_t traversal, uint32_t rows, uint32_t columns) {
    bool seen[SIDE][SIDE] = {0};
    struct cachebudget_block block;

    for (unsigned index = 0; index < rows * columns; index++) {
        block = nth(traversal, rows, columns, index);
        assert_false(seen[block.row][block.column]);
        seen[block.row][block.column] = true;
    }
    assert_int_equal(cachebudget_traverse(traversal, rows, columns, rows * columns, &block),
                     -ERANGE);
}

TEST(each_traversal_visits_each_block_once) {
    for (uint32_t rows = 0; rows <= SIDE; rows++)
        for (uint32_t columns = 0; columns <= SIDE; columns++) {
            assert_each_block_once(CACHEBUDGET_TRAVERSAL_LINEAR, rows, columns);
            assert_each_block_once(CACHEBUDGET_TRAVERSAL_FRACTAL_U, rows, columns);
            assert_each_block_once(CACHEBUDGET_TRAVERSAL_HILBERT, rows, columns);
        }
}

TEST(hilbert_steps_to_a_neighbour_on_a_square_of_any_power_of_two) {
    uint64_t seed = 1;

    for (int run = 0; run < PROPERTY_RUNS; run++) {
        uint32_t side = 1U << random_in(&seed, 1, 31);
        /* The long jumps of a broken curve come where many low digits of the index roll over. */
        uint64_t index = random_next(&seed) << random_in(&seed, 0, 60);
        index = MAX(1, index % ((uint64_t)side * side));
        struct cachebudget_block from = nth(CACHEBUDGET_TRAVERSAL_HILBERT, side, side, index - 1);
        struct cachebudget_block to = nth(CACHEBUDGET_TRAVERSAL_HILBERT, side, side, index);

        assert_int_equal(
            llabs((long long)to.row - from.row) + llabs((long long)to.column - from.column), 1);
    }
}

TEST(the_largest_grid_ends_in_its_last_column) {
    const uint64_t last = (uint64_t)UINT32_MAX * UINT32_MAX - 1;

    assert_int_equal(nth(CACHEBUDGET_TRAVERSAL_LINEAR, UINT32_MAX, UINT32_MAX, last).column,
                     UINT32_MAX - 1);
    assert_int_equal(nth(CACHEBUDGET_TRAVERSAL_FRACTAL_U, UINT32_MAX, UINT32_MAX, last).column,
                     UINT32_MAX - 1);
    assert_int_equal(nth(CACHEBUDGET_TRAVERSAL_HILBERT, UINT32_MAX, UINT32_MAX, last).column,
                     UINT32_MAX - 1);
}

TEST(bad_input) {
    struct cachebudget_block block;

    assert_int_equal(cachebudget_traverse(0, 1, 1, 0, &block), -EINVAL);
    assert_int_equal(cachebudget_traverse(4, 1, 1, 0, &block), -EINVAL);
    assert_int_equal(cachebudget_traverse(CACHEBUDGET_TRAVERSAL_LINEAR, 1, 1, 0, NULL), -EINVAL);
    assert_string_equal(cachebudget_traversal_name(0), "unknown");
}
