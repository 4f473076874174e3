/*
 * A pool may grow above the count that we started it with, but not above the same number from the
 * program. threadpoolctl gets each count, sets a limit, and later sets what it got, which is no
 * limit. So a set is taken for a limit if a get came just before it. A wrong guess, or a race
 * between threads, only lets a pool grow or not until the next set.
 */
#include "preload/pools/setters.h"

#include <dlfcn.h>

#include "preload/patterns.h"
#include "preload/pools/adapters.h"
#include "preload/pools/blas.h"
#include "preload/pools/reproducible.h"
#include "preload/preload.h"
#include "preload/runtimes/count.h"

enum library {
    LIBRARY_OPENMP,
    LIBRARY_MKL,
    LIBRARY_OPENBLAS,
    LIBRARY_COUNT,
};

static const struct {
    const char *getter, *setter;
} libraries[] = {
    [LIBRARY_OPENMP] = {"omp_get_max_threads", "omp_set_num_threads*"},
    [LIBRARY_MKL] = {"MKL_Get_Max_Threads", "MKL_Set_Num_Threads*"},
    [LIBRARY_OPENBLAS] = {"*openblas_get_num_threads*", "*openblas_set_num_threads*"},
};

static uint8_t unused_gets[LIBRARY_COUNT]; /* since the last work */
static bool has_ever_got;
static int limit; /* that is in force, or 0 */
static bool limits_openmp;

#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_RELAXED)
#define STORE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELAXED)

int setters_limit(bool is_blas) {
    return is_blas || LOAD(limits_openmp) ? LOAD(limit) : 0;
}

void setters_note_work(void) {
    for (size_t i = 0; i < LIBRARY_COUNT; i++)
        if (LOAD(unused_gets[i]))
            STORE(unused_gets[i], 0);
}

/* A hook's context is its library's place in `unused_gets`, or the copy of OpenBLAS. */
static uint8_t *gets_of(const struct call *call) {
    uint8_t *context = call->hook->context;
    return call->hook->after ? &unused_gets[LIBRARY_OPENBLAS] : context;
}

static bool enter(struct call *call) {
    if (call->hook->after)
        openblas_pause(call->hook->context);
    return call->hook->after;
}

static void leave(struct call *call) {
    openblas_resume(call->hook->context);
}

static bool before_get(struct call *call) {
    STORE(has_ever_got, true);
    __atomic_fetch_add(gets_of(call), 1, __ATOMIC_RELAXED);
    return enter(call);
}

static bool before_set(struct call *call) {
    int count = call->arguments[0].number, earlier = LOAD(limit);
    uint8_t *gets = gets_of(call), unused = LOAD(*gets);
    bool ends_other_limit = earlier && earlier != count && cpus_behind(count);
    bool is_limit = (unused || !LOAD(has_ever_got)) && !ends_other_limit;

    STORE(*gets, unused ? unused - 1 : 0);
    STORE(limits_openmp, is_limit && (gets == &unused_gets[LIBRARY_OPENMP] || LOAD(limits_openmp)));
    STORE(limit, is_limit ? count : 0);
    if (!is_limit)
        setters_note_work(); /* the sets that follow restore too */
    return enter(call);
}

/* Compiled code gets counts all the time, and seldom to put them back. */
static bool before_imported_set(struct call *call) {
    if (cpus_behind(call->arguments[0].number))
        pools_note_user_count();
    return enter(call);
}

static bool before_fortran_set(struct call *call) {
    pools_note_user_count();
    return enter(call);
}

static enum library library_of(const char *name) {
    enum library library = strstr(name, "hreads") ? 0 : LIBRARY_COUNT;

    while (library < LIBRARY_COUNT && !text_matches(libraries[library].getter, name) &&
           !text_matches(libraries[library].setter, name))
        library++;
    return library;
}

/* Returns false for a function that needs none. */
static bool hook_for(const char *name, void *function, bool is_import, struct hook *hook) {
    enum library library = library_of(name);

    *hook = (struct hook){.context = &unused_gets[library]};
    if (!text_matches(libraries[library].setter, name))
        hook->before = is_import ? enter : before_get;
    else if (text_matches("*threads_,*_8_", name))
        hook->before = before_fortran_set;
    else
        hook->before = is_import ? before_imported_set : before_set;
    if (library != LIBRARY_OPENBLAS)
        return hook->before != enter;
    hook->after = leave;
    return (hook->context = openblas_with(function));
}

/* With `after`, we are the caller of dlsym(), on whom the meaning of a special handle depends. */
static bool before_dlsym(struct call *call) {
    void *handle = call->arguments[0].pointer;
    const char *name = call->arguments[1].pointer;

    return handle != RTLD_NEXT && (library_of(name) < LIBRARY_COUNT || starts_with(name, "XG")) &&
           (handle != RTLD_DEFAULT || dlsym(RTLD_DEFAULT, name));
}

static void after_dlsym(struct call *call) {
    KEEP_ERRNO;
    struct hook hook;
    void *function = call->result.pointer;

    if (starts_with(call->arguments[1].pointer, "XG"))
        call->result.pointer = xgboost_wrap(function);
    else if (function && hook_for(call->arguments[1].pointer, function, false, &hook))
        call->result.pointer = hook_wrap(function, hook) ?: function;
}

static const struct hook dlsym_hook = {before_dlsym, .after = after_dlsym};

void setters_attach(const struct object *object) {
    struct hook hook;

    if (!openmp_is_linked(object) && !blas_is_linked(object))
        return;
    for (struct import import = {0}; object_next_import(object, &import);)
        if (library_of(import.name) < LIBRARY_COUNT &&
            hook_for(import.name, import_target(object, &import), true, &hook))
            hook_import(object, &import, hook);
    hook_function(object, "dlsym", dlsym_hook);
}

/* ctypes is a module, or built into the interpreter. */
void ffi_attach(const struct object *object) {
    if (starts_with(object->name, "_ctypes.") || starts_with(object->name, "_cffi_backend.") ||
        object_symbol(object, "PyEval_GetFrame")) {
        hook_function(object, "dlsym", dlsym_hook);
        xgboost_watch_calls(object);
        reproducible_watch_environment(object);
    }
}
