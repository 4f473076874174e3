/*
 * XGBoost divides rows by the count that it asks for, and asks many times within one round, so the
 * count may change only between calls of its C API, where a user may set `nthread` too. Python
 * makes those calls through ctypes, which gives the moment to choose: we wrap each function that it
 * looks up. It has some from before cachebudget.follow(), and those we see only in a shared libffi.
 *
 * Every count passes through OmpGetNumThreads(), which takes `nthread` or omp_get_max_threads() and
 * caps it by omp_get_thread_limit(). We change what those two tell XGBoost, and nobody else. So
 * `nthread` stays a ceiling, and Python code that it calls back finds OpenMP as it was.
 */
#include "core/basics/util.h"
#include "preload/budget.h"
#include "preload/hooks/hook.h"
#include "preload/pools/adapters.h"
#include "preload/pools/openmp.h"

static struct pool pool = {.name = "xgboost", .is_on_openmp = true, .reads_quota = true};

/* Of the thread's call into XGBoost. A call from one of its callbacks keeps the same counts. */
static __thread struct {
    bool is_running, has_counted;
    unsigned allowed;
    int default_count;
} api_call;

/* The first copy. Python never unloads what ctypes has loaded. */
static struct object library;
static struct openmp openmp;
static bool is_loaded;

static bool is_api(const void *function) {
    return __atomic_load_n(&is_loaded, __ATOMIC_ACQUIRE) && object_holds(&library, function);
}

static bool before_api_call(struct call *call) {
    (void)call;
    if (api_call.is_running)
        return false;
    api_call.is_running = true;
    api_call.allowed = pools_keep_own_counts() ? 0 : threads_now();
    api_call.has_counted = false;
    api_call.default_count = 0;
    return true;
}

static bool before_foreign_call(struct call *call) {
    return is_api(call->arguments[1].pointer) && before_api_call(call);
}

static void after_api_call(struct call *call) {
    (void)call;
    api_call.is_running = false;
    if (api_call.has_counted && !api_call.default_count) /* we do not see `nthread` */
        pool_record(&pool, 0, (int)api_call.allowed, api_call.allowed,
                    reason_state(budget_mode()) == POOL_LIVE ? REASON_CAPPED : budget_mode());
}

static void after_get_thread_limit(struct call *call) {
    api_call.has_counted = api_call.is_running && api_call.allowed;
    if (api_call.has_counted && !preload_is_dry_run())
        call->result.number = MIN(call->result.number, (int)api_call.allowed);
}

static void after_get_max_threads(struct call *call) {
    if (!api_call.is_running)
        return;
    if (!api_call.default_count)
        api_call.default_count = pool_count(&pool, &openmp, call->result.number, api_call.allowed);
    call->result.number = api_call.default_count;
}

void xgboost_watch_calls(const struct object *ctypes) {
    if (object_needs(ctypes, "libffi"))
        hook_function(ctypes, "ffi_call",
                      (struct hook){.before = before_foreign_call, .after = after_api_call});
}

void *xgboost_wrap(void *function) {
    struct hook hook = {before_api_call, after_api_call, .stack_words = STACK_WORDS_MAX};

    return (is_api(function) ? hook_wrap(function, hook) : NULL) ?: function;
}

void xgboost_attach(const struct runtime *runtime, const struct object *object) {
    (void)runtime;
    if (is_loaded)
        return;

    bool follows =
        openmp_of(object, &openmp) &&
        hook_function(object, "omp_get_thread_limit",
                      (struct hook){.after = after_get_thread_limit}) &&
        hook_function(object, "omp_get_max_threads", (struct hook){.after = after_get_max_threads});
    library = *object;
    __atomic_store_n(&is_loaded, follows, __ATOMIC_RELEASE); /* after `library` */
    pool_found(&pool, object, follows);
}
