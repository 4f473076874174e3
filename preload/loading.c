/* Notices each file as it is loaded. */
#include "preload/attach.h"
#include "preload/hooks/hook.h"
#include "preload/libc/imports.h"
#include "preload/libc/next.h"
#include "preload/preload.h"

#define REPORTS_KEPT 1024

void __gmon_start__(void);
int cachebudget_preload_follow(void);
OPTIONAL const char *gnu_get_libc_version(void);

/* The libraries that reported before our constructor ran. The loader runs one at a time. */
static const void *reported[REPORTS_KEPT];
static size_t report_count;
static bool has_started;

/*
 * Every library that was linked for glibc calls this, if anything defines it, once it is relocated
 * and before its constructors. It is meant for gprof, whose programs bring their own. Wrapping
 * dlopen() instead would change whose RUNPATH and $ORIGIN a search uses.
 */
EXPORT void __gmon_start__(void) {
    struct object object;

    if (!preload_is_on() || !gnu_get_libc_version ||
        !object_at(__builtin_return_address(0), &object) || object.is_program)
        return;
    if (!has_started && report_count < REPORTS_KEPT)
        reported[report_count++] = object.dynamic;
    attach(&object, ATTACH_START | ATTACH_LIVE);
}

static bool has_reported(const struct object *object) {
    for (size_t i = 0; i < report_count; i++)
        if (reported[i] == object->dynamic)
            return true;
    return report_count == REPORTS_KEPT && !object->is_program;
}

/* Each file once, in whichever thread. Only musl, which unloads nothing, goes on after the start.
 */
static bool next_unreported(struct object *object) {
    static size_t next;

    for (size_t number = __atomic_load_n(&next, __ATOMIC_RELAXED); object_numbered(number, object);)
        if (__atomic_compare_exchange_n(&next, &number, number + 1, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED)) {
            if (!has_reported(object) && !object_holds(object, &next))
                return true;
            number++;
        }
    return false;
}

/* No library reports there, but it does not matter who calls dlopen(). */
static void attach_under_musl(struct call *unused) {
    (void)unused;
    for (struct object object; next_unreported(&object);) {
        attach(&object, ATTACH_START);
        hook_function(&object, "dlopen", (struct hook){.after = attach_under_musl});
    }
}

/*
 * For the program, whose linker may have left the report out, and for libraries that made none.
 * Under cachebudget.follow(), that is all of them, and they have started already.
 */
__attribute__((constructor)) static void attach_at_start(void) {
    KEEP_ERRNO;

    has_started = true;
    if (!preload_is_on())
        return;
    unsigned parts = was_loaded_late() ? ATTACH_LIVE : ATTACH_START | ATTACH_LIVE;
    if (!gnu_get_libc_version && parts & ATTACH_START)
        attach_under_musl(NULL);
    for (struct object object; gnu_get_libc_version && next_unreported(&object);)
        attach(&object, parts);
}

/* For Python's cachebudget.follow(), which has only to load this library, with RTLD_GLOBAL. */
EXPORT int cachebudget_preload_follow(void) {
    return preload_is_on();
}
