/*
 * Hooks the calls that any object makes to OpenBLAS or MKL. The caller need not be known: a routine
 * is complete in itself, and promises nothing about threads.
 */
#include "preload/pools/blas.h"

#include "core/basics/util.h"
#include "preload/pools/adapters.h"
#include "preload/pools/blas_routines.h"
#include "preload/pools/reproducible.h"

#define OPENBLAS_PTHREADS 1 /* from openblas_get_parallel() */
#define OPENBLAS_OPENMP 2

/* Shorter vectors get one thread anyway, and come in tight loops. */
#define SHORT_VECTOR 4096

/* Wheels of NumPy and SciPy bring one each. */
static struct blas copies[16];

static struct blas *copy_with(int (*get)(void)) {
    for (size_t i = 0; i < COUNT_OF(copies); i++) {
        int (*found)(void) = NULL;
        if (__atomic_compare_exchange_n(&copies[i].get, &found, get, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED) ||
            found == get)
            return &copies[i];
    }
    return NULL;
}

static void *openblas_function(const struct object *library, const char *name) {
    static const char *const spellings[][2] = {
        {"", ""}, {"", "64_"}, {"scipy_", ""}, {"scipy_", "64_"}};
    void *function = NULL;
    char symbol[64];

    for (size_t i = 0; i < COUNT_OF(spellings) && !function; i++) {
        stpcpy(stpcpy(stpcpy(symbol, spellings[i][0]), name), spellings[i][1]);
        function = object_symbol(library, symbol);
    }
    return function;
}

/* Debian's libblas and liblapack are parts of OpenBLAS that take the count from the main one. */
static struct blas *openblas_of(const struct object *part) {
    struct object library = *part;
    struct blas *blas;

    if (!openblas_function(part, "openblas_get_parallel") &&
        !(object_needs(part, "openblas") &&
          object_at(object_function(part, "blas_cpu_number"), &library)))
        return NULL;
    int (*get_parallel)(void) = openblas_function(&library, "openblas_get_parallel");
    void *get = openblas_function(&library, "openblas_get_num_threads");
    void *set = openblas_function(&library, "openblas_set_num_threads");
    if (!get_parallel || !get || !set || !(blas = copy_with(get)))
        return NULL;
    blas->count = object_function(&library, "blas_cpu_number");
    blas->workers = object_function(&library, "blas_num_threads");
    if (get_parallel() == OPENBLAS_PTHREADS) {
        blas->set = set;
        blas->kind = &openblas_pthreads_kind;
        return blas;
    }
    return get_parallel() == OPENBLAS_OPENMP && openblas_openmp_find(&library, blas) ? blas : NULL;
}

static struct blas *mkl_of(const struct object *library) {
    void *get = object_symbol(library, "MKL_Get_Max_Threads");
    void *set = object_symbol(library, "MKL_Set_Num_Threads_Local");
    struct blas *blas = get && set ? copy_with(get) : NULL;

    if (blas) {
        blas->set = set;
        blas->get_for_domain = object_symbol(library, "MKL_Domain_Get_Max_Threads");
        blas->get_mode = object_symbol(library, "MKL_CBWR_Get");
        blas->kind = &mkl_kind;
        reproducible_expect_mkl();
    }
    return blas;
}

static struct blas *blas_of(const struct object *part) {
    struct blas *blas = mkl_of(part);
    return blas ? blas : openblas_of(part);
}

struct blas *openblas_with(const void *function) {
    struct object library;

    return object_at(function, &library) ? openblas_of(&library) : NULL;
}

/* A routine cannot call another through a hook, so a thread has at most one. */
static __thread struct call *running;

static bool before_routine(struct call *call) {
    KEEP_ERRNO;
    struct blas *blas = call->hook->context;

    if (blas->is_left_alone || !blas->kind->before(blas, call))
        return false;
    running = call;
    return true;
}

static bool before_vector(struct call *call) {
    return *(const int *)call->arguments[0].pointer > SHORT_VECTOR && before_routine(call);
}

static bool before_cblas_vector(struct call *call) {
    return call->arguments[0].number > SHORT_VECTOR && before_routine(call);
}

static void after_routine(struct call *unused) {
    struct call *call = TAKE(running);

    (void)unused;
    if (call) {
        struct blas *blas = call->hook->context;
        blas->kind->after(blas, call);
    }
}

/* A routine calls xerbla for a bad argument. R's and Octave's never return, so the call ends here.
 */
static bool before_xerbla(struct call *call) {
    after_routine(call);
    return false;
}

static void hook_routines(const struct object *caller) {
    static const struct hook hooks[] = {
        [ROUTINE_LAPACK] = {.before = before_routine, .stack_words = STACK_WORDS_MAX},
        [ROUTINE_MATRIX] = {.before = before_routine, .stack_words = 11},
        [ROUTINE_VECTOR] = {.before = before_vector, .stack_words = 1},
        [ROUTINE_CBLAS_VECTOR] = {.before = before_cblas_vector},
    };
    struct object part = {0};
    struct blas *blas = NULL, *logged = NULL;

    for (struct import import = {0}; object_next_import(caller, &import);) {
        enum routine routine = routine_of(import.name);
        void *target = routine == ROUTINE_OTHER ? NULL : import_target(caller, &import);
        if (target && !object_holds(&part, target))
            blas = object_at(target, &part) ? blas_of(&part) : NULL;
        if (!target || !blas ||
            (blas->kind == &openblas_pthreads_kind && !openblas_pthreads_guard_fork(blas)))
            continue;

        struct hook hook = hooks[routine];
        hook.after = after_routine;
        hook.context = blas;
        bool follows = hook_import(caller, &import, hook) && !blas->is_left_alone;
        if (logged != blas)
            pool_found(&blas->kind->pool, caller, follows);
        logged = blas;
    }
}

bool blas_is_linked(const struct object *object) {
    return object_needs(object, "blas") || object_needs(object, "lapack") ||
           object_needs(object, "mkl");
}

bool blas_attach(const struct object *object) {
    bool is_caller = blas_is_linked(object);
    struct blas *blas = is_caller || strstr(object->name, "blas") || strstr(object->name, "lapack")
                            ? blas_of(object)
                            : NULL;

    /* OpenBLAS's constructor asks for the count too, but has ended when the next object loads. */
    openblas_openmp_leave();

    if (blas && blas->kind == &openblas_openmp_kind && !openblas_openmp_watch(object, blas))
        blas->is_left_alone = true;
    if (blas)
        hook_function(object, "xerbla_", (struct hook){.before = before_xerbla});
    if (blas || starts_with(object->name, "libmkl_"))
        return true;
    if (is_caller)
        hook_routines(object);
    return false;
}
