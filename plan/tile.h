/* What the tile planners share: sizes that cannot wrap, sized structs, and refusals. */
#pragma once

#include "cachebudget-tile.h"
#include "core/basics/sized.h"

/* Sums and products stop here, so one check of the last result finds an overflow on the way. */
#define TOO_LARGE ((uint64_t)INT64_MAX)

static inline uint64_t plus(uint64_t a, uint64_t b) {
    uint64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? TOO_LARGE : MIN(sum, TOO_LARGE);
}

static inline uint64_t times(uint64_t a, uint64_t b) {
    uint64_t product;
    return __builtin_mul_overflow(a, b, &product) ? TOO_LARGE : MIN(product, TOO_LARGE);
}

/* What is left of `room`, which may be nothing. */
static inline uint64_t less(uint64_t room, uint64_t used) {
    return room - MIN(room, used);
}

static inline uint64_t divide_up(uint64_t a, uint64_t b) {
    return a / b + (a % b != 0);
}

/* Rounds down to a multiple of `step`, but not to 0. */
static inline uint64_t whole_steps(uint64_t count, uint64_t step) {
    return MAX(count - count % step, step);
}

static inline int refuse(const char **why, int error, const char *text) {
    if (why)
        *why = text;
    return error;
}

/* These return from a planner, which has `why`. */
#define REQUIRE(condition, text)                                                                   \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return refuse(why, -EINVAL, text);                                                     \
    } while (0)
#define REQUIRE_POINTER(argument) REQUIRE(argument, #argument " is NULL")
#define REQUIRE_FIELD(object, field) REQUIRE((object)->field, #field " is 0")

/* Copies the caller's struct to `own`, as this release's. */
#define READ_SIZED(own, argument, size)                                                            \
    do {                                                                                           \
        REQUIRE_POINTER(argument);                                                                 \
        if (!sized_read(&(own), sizeof(own), argument, size))                                      \
            return refuse(why, -E2BIG, #argument " sets a field that this release does not know"); \
    } while (0)

/* A budget may come from a newer libcachebudget, and set more fields. No planner reads past l3. */
#define READ_BUDGET(own, argument, size)                                                           \
    do {                                                                                           \
        REQUIRE_POINTER(argument);                                                                 \
        REQUIRE((size) >= offsetof(struct cachebudget, l4), #size " is too small");                \
        sized_write(&(own), sizeof(own), argument, size);                                          \
    } while (0)
