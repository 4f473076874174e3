/*
 * Matrix blocking, after the analytical model of BLIS; the choice of traversal, after ruy. The
 * model leaves its own slack, so `fill` does not apply. It assumes contiguous memory: scattered
 * 4 KiB pages overflow some sets, which is why smaller blocks can miss less.
 */
#include "plan/tile.h"

/* The model gives a way to C and at least one to each operand. Below 4 that wastes too much. */
#define FEWEST_WAYS 4

/* With no L3 to stay in, nc only has to pay for packing A again. */
#define UNCACHED_NC 4096

/* A thread's part of a cache. */
struct share {
    uint64_t ways; /* those left after one for C; 0 if the model does not apply */
    uint64_t way_bytes;
};

struct extent {
    uint64_t count;
    bool by_ways;
};

static struct share share_of(const struct cachebudget_level *level) {
    if (level->guessed || !level->ways || level->size < level->ways)
        return (struct share){0};

    uint64_t way_bytes = level->size / level->ways;
    uint64_t ways = MIN(level->ways, level->per_cpu / way_bytes);
    return (struct share){ways < FEWEST_WAYS ? 0 : ways - 1, way_bytes};
}

/* Panels of A and B divide L1 in the ratio of mr to nr, so that a new panel of A evicts the old. */
static struct extent plan_depth(const struct cachebudget_level *l1d,
                                const struct cachebudget_gemm_shape *shape) {
    struct share share = share_of(l1d);
    uint64_t both = plus(shape->mr, shape->nr), ways_of_a = share.ways * shape->mr / both;
    uint64_t kc = ways_of_a * share.way_bytes / times(shape->mr, shape->element_bytes);

    if (kc)
        return (struct extent){kc, true};
    return (struct extent){MAX(1, l1d->budget / times(both, shape->element_bytes)), false};
}

/* How many rows or columns of `slice_bytes` fit beside the block that streams through the level. */
static struct extent plan_width(const struct cachebudget_level *level, uint64_t slice_bytes,
                                uint64_t streamed_slices, uint64_t step) {
    struct share share = share_of(level);
    uint64_t streamed = times(streamed_slices, slice_bytes);
    uint64_t ways = share.ways ? less(share.ways, divide_up(streamed, share.way_bytes)) : 0;

    if (ways)
        return (struct extent){whole_steps(ways * share.way_bytes / slice_bytes, step), true};

    /* A share hardly larger than the level below it must not make the block tiny. */
    uint64_t room = MAX(less(level->budget, streamed), level->budget / 2);
    return (struct extent){whole_steps(room / slice_bytes, step), false};
}

static struct cachebudget_gemm_tiles plan_blocks(const struct cachebudget *budget,
                                                 const struct cachebudget_gemm_shape *shape) {
    struct extent kc = plan_depth(&budget->l1d, shape);
    uint64_t slice_bytes = times(kc.count, shape->element_bytes);
    struct extent mc = plan_width(&budget->l2, slice_bytes, shape->nr, shape->mr);
    struct extent nc = budget->l3.budget
                           ? plan_width(&budget->l3, slice_bytes, mc.count, shape->nr)
                           : (struct extent){whole_steps(UNCACHED_NC, shape->nr), false};

    return (struct cachebudget_gemm_tiles){
        .kc = kc.count,
        .mc = mc.count,
        .nc = nc.count,
        .by_ways = (uint32_t)(kc.by_ways | mc.by_ways << 1 | nc.by_ways << 2),
    };
}

static enum cachebudget_traversal choose_traversal(const struct cachebudget *budget,
                                                   uint64_t operand_bytes) {
    if (operand_bytes <= budget->local)
        return CACHEBUDGET_TRAVERSAL_LINEAR;
    return operand_bytes <= budget->last ? CACHEBUDGET_TRAVERSAL_FRACTAL_U
                                         : CACHEBUDGET_TRAVERSAL_HILBERT;
}

static int plan(const struct cachebudget *budget, const struct cachebudget_gemm_shape *shape,
                struct cachebudget_gemm_tiles *tiles, const char **why) {
    REQUIRE_FIELD(budget, l1d.budget);
    REQUIRE_FIELD(budget, l2.budget);
    REQUIRE_FIELD(shape, m);
    REQUIRE_FIELD(shape, n);
    REQUIRE_FIELD(shape, k);
    REQUIRE_FIELD(shape, element_bytes);
    REQUIRE_FIELD(shape, mr);
    REQUIRE_FIELD(shape, nr);
    if (shape->reserved)
        return refuse(why, -E2BIG, "reserved is not 0");

    uint64_t operands = times(times(plus(shape->m, shape->n), shape->k), shape->element_bytes);
    if (operands == TOO_LARGE)
        return refuse(why, -EOVERFLOW,
                      "the operands' bytes overflow: m, n, k or element_bytes is too large");

    *tiles = plan_blocks(budget, shape);
    if (times(times(plus(tiles->mc, tiles->nc), tiles->kc), shape->element_bytes) == TOO_LARGE)
        return refuse(why, -EOVERFLOW,
                      "the blocks' bytes overflow: mr, nr or element_bytes is too large");

    uint64_t rows = divide_up(shape->m, tiles->mc), columns = divide_up(shape->n, tiles->nc);
    if (MAX(rows, columns) > UINT32_MAX)
        return refuse(why, -EOVERFLOW,
                      rows > columns ? "the number of blocks overflows: m is too large"
                                     : "the number of blocks overflows: n is too large");
    tiles->row_blocks = (uint32_t)rows;
    tiles->column_blocks = (uint32_t)columns;
    tiles->traversal = choose_traversal(budget, operands);
    return 0;
}

int cachebudget_plan_gemm(const struct cachebudget *budget, size_t budget_size,
                          const struct cachebudget_gemm_shape *shape, size_t shape_size,
                          struct cachebudget_gemm_tiles *tiles, size_t tiles_size,
                          const char **why) {
    struct cachebudget own_budget;
    struct cachebudget_gemm_shape own;
    struct cachebudget_gemm_tiles result;

    READ_BUDGET(own_budget, budget, budget_size);
    REQUIRE_POINTER(tiles);
    READ_SIZED(own, shape, shape_size);
    int r = plan(&own_budget, &own, &result, why);
    if (r < 0)
        return r;
    sized_write(tiles, tiles_size, &result, sizeof result);
    return 0;
}
