/*
 * Finds what the preload's exports hide. It takes no lock, allocates nothing and calls nothing, so
 * it works in an allocator, in a sanitizer's start, and before the preload is relocated.
 */
#pragma once

#include <stdbool.h>

void *next_function(const char *name);

/* The same, looked up once. */
#define NEXT(name)                                                                                 \
    ({                                                                                             \
        static __typeof__(name) *kept_;                                                            \
        __typeof__(name) *found_ = __atomic_load_n(&kept_, __ATOMIC_RELAXED);                      \
        if (!found_)                                                                               \
            __atomic_store_n(&kept_, found_ = next_function(#name), __ATOMIC_RELAXED);             \
        found_;                                                                                    \
    })

/* libc's own, whoever else replaces it. */
void *libc_function(const char *name);

/* For a function of libc, the one that callers get; else NULL. */
void *first_function(const char *name);

/* Whether the preload came by dlopen(), after libc, so that its exports hide nothing. */
bool was_loaded_late(void);
