/* The planners with structs that are shorter or longer than their own. */
#include <sys/mman.h>

#include "tests/support/made_machine.h"
#include "tests/unit/tile_unit.h"

#define FIELDS_READ offsetof(struct cachebudget, l4)

static const struct cachebudget budget = {.l1d.budget = 22 * KIB,
                                          .l2.budget = 512 * KIB,
                                          .l3.budget = 2 * MIB,
                                          .local = MIB,
                                          .last = 8 * MIB};

/* A copy of `size` bytes that ends where an inaccessible page starts. */
static void *before_guard_page(const void *data, size_t size) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    assert_true(pages != MAP_FAILED);
    assert_int_equal(mprotect(pages + page, page, PROT_NONE), 0);
    return memcpy(pages + page - size, data, size);
}

#define assert_any_release_agrees(kernel, ...)                                                     \
    do {                                                                                           \
        const struct cachebudget_##kernel##_shape shape = {__VA_ARGS__};                           \
        const struct cachebudget *shorter = before_guard_page(&budget, FIELDS_READ);               \
        const struct {                                                                             \
            struct cachebudget known;                                                              \
            uint64_t later;                                                                        \
        } newer = {budget, UINT64_MAX};                                                            \
        struct cachebudget_##kernel##_tiles tiles[4] = {0};                                        \
        size_t size = sizeof *tiles;                                                               \
        assert_int_equal(cachebudget_plan_##kernel(&budget, sizeof budget, &shape, sizeof shape,   \
                                                   &tiles[0], size, NULL),                         \
                         0);                                                                       \
        assert_int_equal(cachebudget_plan_##kernel(shorter, FIELDS_READ, &shape, sizeof shape,     \
                                                   &tiles[1], size, NULL),                         \
                         0);                                                                       \
        assert_int_equal(cachebudget_plan_##kernel(&newer.known, sizeof newer, &shape,             \
                                                   sizeof shape, &tiles[2], size, NULL),           \
                         0);                                                                       \
        assert_int_equal(                                                                          \
            cachebudget_tile_##kernel(&budget, &shape, sizeof shape, &tiles[3], size, NULL), 0);   \
        assert_memory_equal(tiles, tiles + 1, 3 * size);                                           \
        assert_int_equal(cachebudget_plan_##kernel(&budget, FIELDS_READ - 1, &shape, sizeof shape, \
                                                   tiles, size, NULL),                             \
                         -EINVAL);                                                                 \
    } while (0)

TEST(attention) {
    assert_any_release_agrees(attention, 0, 128, 2, 4, 4, 4, 8, 32, 0);
}

TEST(gemm) {
    assert_any_release_agrees(gemm, 900, 900, 900, 8, 8, 4, 0);
}

TEST(histogram) {
    assert_any_release_agrees(histogram, 5000, 0, 900, 256, 256, 8, 8, 0);
}

TEST(a_worker_is_copied_by_size) {
    struct cachebudget_snapshot *snapshot = made_snapshot((struct layout){4, .core = 1});
    struct cachebudget_placement *placement;
    struct {
        struct cachebudget_worker known;
        uint64_t later;
    } newer = {.later = 1};
    uint32_t *shorter = before_guard_page(&newer, sizeof *shorter);

    assert_int_equal(cachebudget_place(snapshot, NULL, 0, &placement, NULL), 0);
    assert_int_equal(cachebudget_placement_get(placement, 2, &newer.known, sizeof newer), 0);
    assert_memory_equal(&newer.known, cachebudget_placement_worker(placement, 2),
                        sizeof newer.known);
    assert_int_equal(newer.later, 0);
    assert_memory_equal(&newer, cachebudget_placement_worker(placement, 2), sizeof newer);
    assert_int_equal(cachebudget_placement_get(placement, 3, (void *)shorter, sizeof *shorter), 0);
    assert_int_equal(*shorter, 3);
    assert_int_equal(cachebudget_placement_get(placement, 4, &newer.known, sizeof newer), -EINVAL);
    cachebudget_placement_free(placement);
    cachebudget_snapshot_free(snapshot);
}

TEST(structs_without_a_size_keep_theirs) {
    assert_int_equal(sizeof(struct cachebudget_block), 8);
    assert_int_equal(sizeof(struct cachebudget_layer), 16);
    assert_int_equal(sizeof(struct cachebudget_place_error), 256);
}
