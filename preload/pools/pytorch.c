/*
 * An operator sizes buffers and oneDNN primitives by OpenMP's count and then starts teams of that
 * size, so the count must hold for a whole operator. Between operators it may change, as it does by
 * torch.set_num_threads(): oneDNN's and ideep's caches have the count in their keys.
 *
 * The Python binding releases the GIL around each operator and each backward pass. So we set the
 * thread's count when it releases the GIL, and put the program's own back whenever it takes the
 * GIL. Python code, and whatever that calls, never sees our count.
 */
#include "preload/pools/pytorch.h"

#include "core/basics/util.h"
#include "preload/hooks/hook.h"
#include "preload/libc/next.h"
#include "preload/pools/adapters.h"
#include "preload/pools/blas.h"
#include "preload/pools/openmp.h"
#include "preload/pools/reproducible.h"
#include "preload/preload.h"

#define GET_NUM_THREADS "_ZN2at15get_num_threadsEv"
#define SET_NUM_THREADS "_ZN2at15set_num_threadsEi"
#define SET_DETERMINISTIC "_ZN2at7Context26setDeterministicAlgorithmsEbb"
#define GIL_WAS_UNLOCKED 1 /* PyGILState_UNLOCKED */

/* One function's calls differ by less in stack depth, and calls through Python by far more. */
#define SAME_DEPTH 256

static struct pool pool = {.name = "pytorch", .is_on_openmp = true, .is_per_core = true};
static struct openmp openmp;
static struct blas mkl;
static int (*get_num_threads)(void);
static bool follows;
static enum pool_reason reason_to_keep; /* its first count */

/* An extension has seen the program's count, and may size buffers by it that PyTorch's teams use.
 */
static bool must_not_grow;

/*
 * An operator may call back into Python, which may run more operators. pybind11 ends a callback
 * with the call that also begins an operator, so only the stack's depth tells the outermost one.
 */
static __thread struct {
    uintptr_t frame; /* 0 between operators */
    int own, count;
    bool is_applied, set_mkl;
    int mkl_own;
} outermost;

static bool is_nested(const struct call *call) {
    return (uintptr_t)call + SAME_DEPTH < outermost.frame;
}

static void apply_count(void) {
    if (outermost.count == outermost.own || outermost.is_applied || openmp.in_parallel() ||
        openmp.get_max_threads() != outermost.own)
        return;
    outermost.is_applied = true;
    openmp_override(&openmp, outermost.own, outermost.count);

    /* MKL follows OpenMP's count unless it was given one of its own. */
    int mkl_count = mkl.get && mkl.set ? mkl.get() : 0;
    outermost.set_mkl = mkl_count && (mkl_count > outermost.count || mkl_count == outermost.own);
    if (outermost.set_mkl)
        outermost.mkl_own = mkl.set(outermost.count);
}

static void restore_count(void) {
    if (!outermost.is_applied || openmp.in_parallel())
        return;
    outermost.is_applied = false;
    if (outermost.set_mkl)
        mkl.set(outermost.mkl_own);
    openmp_restore();
}

static int count_for_operator(int own) {
    enum pool_reason reason = __atomic_load_n(&reason_to_keep, __ATOMIC_RELAXED);

    if (reason) {
        pool_record(&pool, own, own, 0, reason);
        return own;
    }
    unsigned allowed = threads_now();
    int count = pool_choose(&pool, &openmp, own, openmp_steady(&openmp, own, allowed));
    bool may_grow = !__atomic_load_n(&must_not_grow, __ATOMIC_RELAXED);
    return pool_settle(&pool, own, may_grow ? count : MIN(count, own), allowed);
}

static void after_release(struct call *call) {
    KEEP_ERRNO;

    if (!__atomic_load_n(&follows, __ATOMIC_ACQUIRE) || openmp.in_parallel())
        return;
    if (!is_nested(call)) {
        restore_count();
        outermost.frame = (uintptr_t)call;
        /* This also lets PyTorch give a new thread its count now, and not during the operator. */
        outermost.own = get_num_threads();
        outermost.count = count_for_operator(outermost.own);
    }
    apply_count();
}

static bool before_retake(struct call *call) {
    restore_count();
    if (!is_nested(call))
        outermost.frame = 0;
    return false;
}

static bool before_callback(struct call *call) {
    restore_count();

    /* Someone else's C++ has called PyTorch, and its count must stay when the callback ends. */
    if (!outermost.frame) {
        outermost.frame = (uintptr_t)call + 2 * SAME_DEPTH;
        outermost.count = outermost.own = 0;
    }
    return false;
}

static bool before_ensure(struct call *call) {
    (void)call;
    restore_count();
    return false;
}

static bool before_ensure_ends(struct call *call) {
    if (call->arguments[0].number == GIL_WAS_UNLOCKED && outermost.frame)
        apply_count();
    return false;
}

static bool before_set_num_threads(struct call *call) {
    (void)call;
    pools_note_user_count();
    return false;
}

static bool before_set_deterministic(struct call *call) {
    if ((uint8_t)call->arguments[1].number) /* a bool, after `this` */
        reproducible_note_request("torch.use_deterministic_algorithms");
    return false;
}

/* Under cachebudget.follow(), the program may have asked already. */
static void check_deterministic(const struct object *binding) {
    void *(*get_context)(void) = object_function(binding, "_ZN2at13globalContextEv");
    bool (*is_on)(void *) = object_function(binding, "_ZNK2at7Context23deterministicAlgorithmsEv");

    if (was_loaded_late() && get_context && is_on && is_on(get_context()))
        reproducible_note_request("torch.use_deterministic_algorithms");
}

static bool hook_binding(const struct object *binding) {
    static const struct {
        const char *name;
        struct hook hook;
    } hooks[] = {
        {"PyEval_SaveThread", {.after = after_release}},
        {"PyEval_RestoreThread", {.before = before_retake}},
        {"PyEval_AcquireThread", {.before = before_callback}},
        {"PyGILState_Ensure", {.before = before_ensure}},
        {"PyGILState_Release", {.before = before_ensure_ends}},
        {SET_NUM_THREADS, {.before = before_set_num_threads}},
        {SET_DETERMINISTIC, {.before = before_set_deterministic}},
    };
    struct object library;

    get_num_threads = object_function(binding, GET_NUM_THREADS);
    if (!object_at(get_num_threads, &library) || !openmp_of(&library, &openmp))
        return false;
    mkl.get = object_function(&library, "MKL_Get_Max_Threads");
    mkl.set = object_function(&library, "MKL_Set_Num_Threads_Local");
    for (size_t i = 0; i < COUNT_OF(hooks); i++)
        if (!hook_function(binding, hooks[i].name, hooks[i].hook) &&
            object_imports(binding, hooks[i].name))
            return false;
    return true;
}

bool pytorch_follows(void) {
    return __atomic_load_n(&follows, __ATOMIC_ACQUIRE);
}

bool pytorch_is_in_operator(void) {
    return outermost.frame && outermost.own;
}

void pytorch_stop_growing(void) {
    __atomic_store_n(&must_not_grow, true, __ATOMIC_RELAXED);
}

bool pytorch_pause(void) {
    if (!pytorch_is_in_operator())
        return false;
    pytorch_stop_growing();
    bool was_applied = outermost.is_applied;
    restore_count();
    outermost.count = MIN(outermost.count, outermost.own);
    return was_applied && !outermost.is_applied;
}

void pytorch_resume(void) {
    apply_count();
}

void pytorch_keep_count(const struct object *object, enum pool_reason reason) {
    __atomic_store_n(&reason_to_keep, reason, __ATOMIC_RELAXED);
    record_note(&(struct note){pool.name, .stage = STAGE_FOUND, reason, object->name,
                               .is_on_openmp = true});
}

void pytorch_attach(const struct runtime *runtime, const struct object *object) {
    pool.runtime = runtime;
    if (starts_with(object->name, "libtorch_python") && !follows) {
        __atomic_store_n(&follows, hook_binding(object), __ATOMIC_RELEASE); /* after the rest */
        pool_found(&pool, object, follows);
        check_deterministic(object);
        reproducible_expect_mkl(); /* wheels link it statically */
    }
    /* oneDNN tells that library its count once, which must not be that of a moment's load. */
    if (object_needs(object, "arm_compute"))
        pytorch_keep_count(object, REASON_ONE_COUNT);
}
