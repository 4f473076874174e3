#include "preload/libc/next.h"

#include <sys/auxv.h>

#include "preload/hooks/object.h"
#include "preload/libc/imports.h"
#include "preload/preload.h"

/* Both libcs define it, and nobody has a reason to replace it. */
#define ONLY_IN_LIBC "lcong48"

extern OPTIONAL const struct r_debug glibc_debug __asm__("_r_debug");
extern OPTIONAL const struct r_debug *musl_debug __asm__("_dl_debug_addr");
extern __attribute__((visibility("hidden"))) const ElfW(Dyn) own_dynamic[] __asm__("_DYNAMIC");

/* NOLINTBEGIN(performance-no-int-to-ptr) */

/*
 * Before relocation no import can be reached. But only the program's first thread runs then, and
 * its stack ends in the auxiliary vector, which leads to the program and to its DT_DEBUG.
 */
static const struct r_debug *debug_from_stack(void) {
    const volatile uintptr_t *word = __builtin_frame_address(0);
    uintptr_t base = 0, dynamic = 0;

    while (word[0] != AT_PHDR || word[2] != AT_PHENT || word[3] != sizeof(ElfW(Phdr)) ||
           word[4] != AT_PHNUM)
        word++;

    const ElfW(Phdr) *segments = (const void *)word[1];
    for (size_t i = 0; i < word[5]; i++)
        if (segments[i].p_type == PT_PHDR)
            base = word[1] - segments[i].p_vaddr;
        else if (segments[i].p_type == PT_DYNAMIC)
            dynamic = segments[i].p_vaddr;
    for (const ElfW(Dyn) *entry = (const void *)(base + dynamic); dynamic && entry->d_tag; entry++)
        if (entry->d_tag == DT_DEBUG)
            return (const void *)entry->d_un.d_ptr;
    return NULL;
}

/* NOLINTEND(performance-no-int-to-ptr) */

static const struct link_map *first_object(void) {
    const struct r_debug *debug = !is_relocated() ? debug_from_stack()
                                  : &glibc_debug  ? &glibc_debug
                                                  : musl_debug;
    return debug ? debug->r_map : NULL;
}

static void *defined_in(const struct link_map *map, const char *name) {
    struct object object;

    return object_from_dynamic(map->l_addr, map->l_ld, &object) ? object_symbol(&object, name)
                                                                : NULL;
}

/* Each walk ends at libc at the latest, so it meets nothing that dlclose() could free. */
static const struct link_map *self_or_libc(void) {
    const struct link_map *map = first_object();

    while (map && map->l_ld != own_dynamic && !defined_in(map, ONLY_IN_LIBC))
        map = map->l_next;
    return map;
}

void *next_function(const char *name) {
    void *function = NULL;

    for (const struct link_map *map = self_or_libc(); map && !function; map = map->l_next)
        function = map->l_ld == own_dynamic ? NULL : defined_in(map, name);
    return function;
}

void *libc_function(const char *name) {
    const struct link_map *map = first_object();

    while (!defined_in(map, ONLY_IN_LIBC))
        map = map->l_next;
    return defined_in(map, name);
}

void *first_function(const char *name) {
    void *function = NULL;

    if (libc_function(name))
        for (const struct link_map *map = first_object(); !function; map = map->l_next)
            function = defined_in(map, name);
    return function;
}

bool was_loaded_late(void) {
    return self_or_libc()->l_ld != own_dynamic;
}
