/* The cache sizes, as sysconf() gives them. They are the truth, so any caller may have them. */
#include "core/basics/util.h"
#include "preload/budget.h"
#include "preload/libc/next.h"

/* Each level has its size, ways and line in a row. musl knows none of them. */
#define FIRST_CACHE_NAME 188 /* _SC_LEVEL1_DCACHE_SIZE */

enum cache_field {
    FIELD_SIZE,
    FIELD_WAYS,
    FIELD_LINE,
    FIELD_COUNT,
};

/* Not inlined, or the compiler might look for errno before the check for relocation. */
__attribute__((noinline)) static long cache_value(long next(int), int name, unsigned number,
                                                  enum cache_field field) {
    struct cachebudget budget;
    int saved_errno = errno;
    long real = next(name);

    /* Programs align and flush by the line, and libc has that from the processor itself. */
    if ((field == FIELD_LINE && real > 0) || preload_is_dry_run() || !budget_get(&budget))
        return real;

    const struct cachebudget_level *levels[] = {&budget.l1d, &budget.l2, &budget.l3, &budget.l4};
    const struct cachebudget_level *level = levels[number];
    uint64_t values[] = {level->size, level->ways, level->line};

    /* Below L3, libc is either right or silent, so it knows better than a guess. */
    if (!values[field] || (level->guessed && number < 2 && real > 0))
        return real;
    long value = (long)MIN(values[field], LONG_MAX);
    if (field == FIELD_SIZE)
        log_line("level %u cache: %ld bytes, where libc says %ld", number + 1, value, real);
    errno = saved_errno;
    return value;
}

LIBC_HOOK long sysconf(int name) {
    __typeof__(sysconf) *next = NEXT(sysconf);
    unsigned offset = (unsigned)name - FIRST_CACHE_NAME;

    if (offset < CACHEBUDGET_LEVELS * FIELD_COUNT && is_relocated())
        return cache_value(next, name, offset / FIELD_COUNT, offset % FIELD_COUNT);
    return next ? next(name) : -1;
}
