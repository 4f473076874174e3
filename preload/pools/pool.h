/* How many threads a library's pool should run. */
#pragma once

#include <stdbool.h>

#include "preload/hooks/object.h"

struct openmp;

struct pool {
    const char *name;
    bool is_blas;
    bool is_per_core;          /* its library's default is a thread a core */
    bool has_equal_blocks;     /* it cuts its work into a block for each thread of a whole team */
    unsigned whole_team_needs; /* while there are any, its OpenMP teams are left alone */
    unsigned logged;           /* what the budget allowed at the log's last line */
};

/* Notes that an object's calls now follow the budget, or that hooking them failed. */
void pool_found(const struct pool *pool, const struct object *object, bool follows);

/*
 * The count to use in place of `own`, the library's, where the budget has `allowed` threads (0 for
 * unknown). It is above `own` only if that is the count that we started the library with, or its
 * default and CPUs have been added since.
 * `openmp` is the runtime that the pool runs on, or NULL.
 */
int pool_count(struct pool *pool, const struct openmp *openmp, int own, unsigned allowed);

/* The same, but never above `own`. */
int pool_count_within(struct pool *pool, int own, unsigned allowed);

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
