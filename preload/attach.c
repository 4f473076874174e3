/* Looks up every loaded file in the catalogue, and shows it to the adapters. */
#include "preload/budget.h"
#include "preload/libc/imports.h"
#include "preload/libc/next.h"
#include "preload/patterns.h"
#include "preload/pools/adapters.h"
#include "preload/runtimes/runtimes.h"

#define REPORTS_KEPT 1024

void __gmon_start__(void);
int cachebudget_preload_follow(void);
OPTIONAL const char *gnu_get_libc_version(void);

static const struct adapter {
    const char *runtime;
    void (*start)(const struct runtime *runtime, const struct object *object);
    void (*live)(const struct runtime *runtime, const struct object *object);
} adapters[] = {
    {"dotnet", .start = dotnet_attach},       {"java", .start = jvm_attach},
    {"llama", .live = ggml_attach},           {"nginx", .start = nginx_attach},
    {"numba", .start = numba_attach},         {"onnxruntime", .start = onnxruntime_attach},
    {"openmp", .start = openmp_start_attach}, {"python", .start = python_attach},
    {"pytorch", .live = pytorch_attach},      {"sklearn", .live = sklearn_attach},
    {"xgboost", .live = xgboost_attach},
};

/* The libraries that reported before our constructor ran. The loader runs one at a time. */
static const void *reported[REPORTS_KEPT];
static size_t report_count;
static bool has_started;

static bool is_file_of(const struct runtime *runtime, const struct object *object) {
    if (runtime->files && !object_matches(runtime->files, object))
        return false;
    if (runtime->symbol)
        return object_symbol(object, runtime->symbol);

    /* Anybody may call a program `sort`. None of those in the catalogue uses CPU numbers. */
    return runtime->files &&
           !(object->is_program && !(runtime->ways & BY_HINT) && uses_cpu_numbers(object));
}

static const struct runtime *runtime_of(const struct object *object) {
    for (const struct runtime *runtime = runtimes; runtime->name; runtime++)
        if (is_file_of(runtime, object))
            return runtime;
    return NULL;
}

static struct adapter adapter_of(const struct runtime *runtime) {
    for (size_t i = 0; runtime && i < COUNT_OF(adapters); i++)
        if (strcmp(adapters[i].runtime, runtime->name) == 0)
            return adapters[i];
    return (struct adapter){0};
}

static void give_start_count(const struct runtime *runtime, const struct object *object) {
    bool is_opted_in = object_matches(user_value("CACHEBUDGET_COUNT"), object);

    if (runtime || is_opted_in)
        budget_expect_question();
    if (!is_opted_in && !(runtime && runtime->ways & BY_HINT))
        libc_counts_guard_hint(object);
    variables_guard_scripts(object);
    if (runtime) {
        libc_counts_attach(runtime, object);
        variables_attach(runtime, object);
        if (adapter_of(runtime).start)
            adapter_of(runtime).start(runtime, object);
    }
    if (is_opted_in) /* last, as a later hook takes an earlier one's place */
        libc_counts_opt_in(object);
}

static void make_live(const struct runtime *runtime, const struct object *object) {
    ffi_attach(object);
    if (blas_attach(object))
        return;
    if (adapter_of(runtime).live) {
        adapter_of(runtime).live(runtime, object);
    } else if (!object_symbol(object, "omp_get_max_threads")) { /* OpenMP may call itself */
        openmp_attach(object);
        setters_attach(object);
    }
}

static void after_dlopen(struct call *call);

static void attach(const struct object *object, bool is_starting) {
    KEEP_ERRNO;
    const struct runtime *runtime = runtime_of(object);

    if (is_starting)
        give_start_count(runtime, object);
    if (gnu_get_libc_version)
        make_live(runtime, object);
    else /* under musl no library reports, and it does not matter who calls dlopen() */
        hook_function(object, "dlopen", (struct hook){.after = after_dlopen});
}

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
    attach(&object, true);
}

static bool has_reported(const struct object *object) {
    for (size_t i = 0; i < report_count; i++)
        if (reported[i] == object->dynamic)
            return true;
    return report_count == REPORTS_KEPT && !object->is_program;
}

/* Those that no call of this has seen. Only musl, which unloads nothing, gets here twice. */
static void attach_others(bool is_starting) {
    static size_t next;
    struct object object;

    for (size_t number = __atomic_load_n(&next, __ATOMIC_RELAXED);
         object_numbered(number, &object);)
        if (__atomic_compare_exchange_n(&next, &number, number + 1, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED)) {
            if (!has_reported(&object) && !object_holds(&object, runtimes))
                attach(&object, is_starting);
            number++;
        }
}

static void after_dlopen(struct call *call) {
    (void)call;
    attach_others(true);
}

/*
 * For the program, whose linker may have left the report out, and for libraries that made none.
 * Under cachebudget.follow(), that is all of them, and they have started already.
 */
__attribute__((constructor)) static void attach_at_start(void) {
    has_started = true;
    if (preload_is_on())
        attach_others(!was_loaded_late());
}

/* For Python's cachebudget.follow(), which has only to load this library, with RTLD_GLOBAL. */
EXPORT int cachebudget_preload_follow(void) {
    return preload_is_on();
}
