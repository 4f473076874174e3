/*
 * What the preload needs from libc. A missing function would keep the program from starting, so
 * imports.sh makes each import weak and lists it, and the preload does nothing if one is NULL.
 */
#pragma once

/* For a function that only some libcs have, and whose absence the caller handles. */
#define OPTIONAL __attribute__((weak, visibility("default")))

struct needed {
    const char *name;
    const void *address;
};

/* Ends with a NULL name. */
extern const struct needed imports[] __attribute__((weak, visibility("hidden")));
