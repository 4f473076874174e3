/*
 * A pool may grow above the count that we started it with, but not above the same number from the
 * program. threadpoolctl and its like get a count, set a limit, and later set the first count
 * again, which is no limit. Threads that race here can only make a pool grow, or not.
 */
#include "preload/pools/setters.h"

#include <dlfcn.h>

#include "preload/patterns.h"
#include "preload/pools/adapters.h"
#include "preload/pools/blas.h"
#include "preload/preload.h"
#include "preload/runtimes/count.h"

#define GETTERS "omp_get_max_threads,MKL_Get_Max_Threads,*openblas_get_num_threads*"
#define SETTERS "omp_set_num_threads,MKL_Set_Num_Threads*,*openblas_set_num_threads*"

static struct {
    bool has_got; /* with no work since */
    bool is_held; /* by a call that nothing will undo */
    int limits, last_count;
} seen;

#define LOAD(member) __atomic_load_n(&seen.member, __ATOMIC_RELAXED)
#define STORE(member, value) __atomic_store_n(&seen.member, value, __ATOMIC_RELAXED)

bool setters_hold_start_count(void) {
    return LOAD(is_held) || LOAD(limits) > 0;
}

void setters_note_work(void) {
    if (LOAD(has_got))
        STORE(has_got, false);
}

static void note_set(int count) {
    int limits = LOAD(limits);

    if (limits && (!LOAD(has_got) || (count != LOAD(last_count) && cpus_behind(count)))) {
        STORE(limits, limits - 1);
        STORE(has_got, false);
    } else if (LOAD(has_got)) {
        STORE(limits, limits + 1);
    } else if (cpus_behind(count)) {
        STORE(is_held, true);
    }
    STORE(last_count, count);
}

/* The context is the copy of OpenBLAS, if the function is OpenBLAS's. */
static bool enter(struct call *call) {
    if (call->hook->context)
        openblas_pause(call->hook->context);
    return call->hook->context;
}

static void leave(struct call *call) {
    openblas_resume(call->hook->context);
}

static bool before_get(struct call *call) {
    STORE(has_got, true);
    return enter(call);
}

static bool before_set(struct call *call) {
    note_set(call->arguments[0].number);
    return enter(call);
}

/* Returns false for a function that needs none. */
static bool hook_for(const char *name, void *function, struct hook *hook) {
    *hook = (struct hook){text_matches(GETTERS, name) ? before_get : before_set, .after = leave};
    if (strstr(name, "openblas"))
        return (hook->context = openblas_with(function));
    return true;
}

static bool is_watched(const char *name) {
    return strstr(name, "hreads") && text_matches(GETTERS "," SETTERS, name);
}

void setters_attach(const struct object *object) {
    struct hook hook;

    if (!openmp_is_linked(object) && !blas_is_linked(object))
        return;
    /* Compiled code gets OpenMP's count all the time, and not to put it back. */
    for (struct import import = {0}; object_next_import(object, &import);)
        if (is_watched(import.name) && strcmp(import.name, "omp_get_max_threads") != 0 &&
            hook_for(import.name, import_target(object, &import), &hook))
            hook_import(object, &import, hook);
}

/* Any other look-up must come straight from its caller, on whom a special handle depends. */
static bool before_dlsym(struct call *call) {
    void *handle = call->arguments[0].pointer;

    return handle != RTLD_DEFAULT && handle != RTLD_NEXT && is_watched(call->arguments[1].pointer);
}

static void after_dlsym(struct call *call) {
    KEEP_ERRNO;
    struct hook hook;
    void *function = call->result.pointer;

    if (function && hook_for(call->arguments[1].pointer, function, &hook))
        call->result.pointer = hook_wrap(function, hook) ?: function;
}

/* ctypes is a module, or built into the interpreter. */
void ffi_attach(const struct object *object) {
    if (starts_with(object->name, "_ctypes.") || starts_with(object->name, "_cffi_backend.") ||
        object_symbol(object, "PyEval_GetFrame")) {
        hook_function(object, "dlsym", (struct hook){before_dlsym, .after = after_dlsym});
        xgboost_watch_calls(object);
    }
}
