/* How many threads a library's pool should run. */
#pragma once

#include <stdbool.h>

#include "preload/catalogue.h"
#include "preload/hooks/object.h"
#include "preload/record/record.h"

struct openmp;

struct pool {
    const char *name; /* in the record, with `part` */
    enum pool_part part;
    const struct runtime *runtime; /* if it has a count at start by a rule of its own */
    bool is_blas;
    bool is_on_openmp;
    bool is_per_core; /* its library's default is a thread a core, */
    bool reads_quota; /* or at most a quota that it can see */
    bool ignores_load;
    bool has_equal_blocks;     /* it cuts its work into a block for each thread of a whole team */
    unsigned whole_team_needs; /* while there are any, its OpenMP teams are left alone */
    union pool_status recorded;
    uint32_t largest_team, largest_team_ms;
};

/* Notes that an object's calls now follow the budget, or that hooking them failed. */
void pool_found(const struct pool *pool, const struct object *object, bool follows);

/* Notes why an object's teams or calls do not follow. */
void pool_leave_whole(const struct pool *pool, const struct object *object,
                      enum pool_reason reason);

/*
 * The count to use in place of `own`, the library's, where the budget has `allowed` threads (0 for
 * unknown). It is above `own` only if that is the count that we started the library with, or its
 * default and CPUs have been added since.
 * `openmp` is the runtime that the pool runs on, or NULL.
 */
int pool_choose(const struct pool *pool, const struct openmp *openmp, int own, unsigned allowed);

/* Records that a call is to have `count` threads. Returns that, or `own` in a dry run. */
int pool_settle(struct pool *pool, int own, int count, unsigned allowed);

/* The two in turn. */
static inline int pool_count(struct pool *pool, const struct openmp *openmp, int own,
                             unsigned allowed) {
    return pool_settle(pool, own, pool_choose(pool, openmp, own, allowed), allowed);
}

/* Records a call that does not follow, or whose own count is unknown and so 0. */
void pool_record(struct pool *pool, int own, int count, unsigned allowed, enum pool_reason reason);

static inline int count_within(int most, unsigned allowed) {
    return allowed && (int)allowed < most ? (int)allowed : most;
}

/* How many CPUs the process had when its first pool was found. */
int pools_first_cpus(void);

/* `own`, or, if that is the count that we started a library with, the CPUs that it would have
 * counted. */
int pool_unlowered(const struct pool *pool, int own);

/* Whether the program has both set a count and asked for reproducible results. These then must not
 * depend on the budget at its start either. */
bool pools_keep_own_counts(void);

/* Makes every library's own count a ceiling from now on, even if it equals the default. */
void pools_note_user_count(void);
