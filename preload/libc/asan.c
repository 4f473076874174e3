/*
 * AddressSanitizer refuses to start behind a preloaded library, which might hide its malloc().
 * This one does not, so it is left out of the list that the sanitizer checks. Turning the check off
 * through __asan_default_options() would fail in a program that defines that itself.
 */
#include <link.h>

#include "preload/libc/imports.h"
#include "preload/libc/next.h"
#include "preload/preload.h"

typedef int visitor(struct dl_phdr_info *info, size_t size, void *data);

OPTIONAL void __asan_init(void);
extern __attribute__((visibility("hidden"))) const char __ehdr_start[];

static bool has_started;

/* The sanitizer starts before any constructor. */
__attribute__((constructor)) static void note_start(void) {
    __atomic_store_n(&has_started, true, __ATOMIC_RELAXED);
}

struct visit {
    visitor *visit;
    void *data;
};

static int visit_others(struct dl_phdr_info *info, size_t size, void *data) {
    const struct visit *visit = data;

    return info->dlpi_addr == (uintptr_t)__ehdr_start ? 0 : visit->visit(info, size, visit->data);
}

LIBC_HOOK int dl_iterate_phdr(visitor *visit, void *data) {
    __typeof__(dl_iterate_phdr) *next = NEXT(dl_iterate_phdr);

    if (is_relocated() && __asan_init && !__atomic_load_n(&has_started, __ATOMIC_RELAXED))
        return next(visit_others, &(struct visit){visit, data});
    return next ? next(visit, data) : 0;
}
