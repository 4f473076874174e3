/*
 * Answers the calls by which one file counts the CPUs. Only that file's imports are hooked, so all
 * other code reaches libc as it would without us.
 */
#include "preload/affinity.h"
#include "preload/budget.h"
#include "preload/pools/pool.h"
#include "preload/runtimes/runtimes.h"

/* std::thread::hardware_concurrency(), of GCC's library and of LLVM's. */
static const char *const hints[] = {"_ZNSt6thread20hardware_concurrencyEv",
                                    "_ZNSt3__16thread20hardware_concurrencyEv"};

static const char *const cpu_number_functions[] = {
    "sched_setaffinity",
    "pthread_setaffinity_np",
    "pthread_attr_setaffinity_np",
    "sched_getcpu",
    "getcpu",
    "numa_sched_setaffinity",
    "hwloc_set_cpubind",
    "hwloc_set_thread_cpubind",
};

bool uses_cpu_numbers(const struct object *object) {
    for (size_t i = 0; i < COUNT_OF(cpu_number_functions); i++)
        if (object_imports(object, cpu_number_functions[i]))
            return true;
    return false;
}

/* A hook with no runtime is for --count, which may raise a count up to `most`. */
static long count_up_to(const struct call *call, long own, long most) {
    static struct pool named = {.name = "--count", .ignores_load = true};

    if (call->hook->context)
        return runtime_lower(call->hook->context, own);
    unsigned allowed = threads_ceiling();
    long count = MIN((long)allowed, most);
    if (allowed)
        pool_record(&named, (int)own, (int)count, allowed, budget_mode());
    return allowed && !preload_is_dry_run() ? count : own;
}

static long count_for(const struct call *call, long own) {
    return count_up_to(call, own, LONG_MAX);
}

static bool before_sysconf(struct call *call) {
    return call->arguments[0].number == _SC_NPROCESSORS_ONLN;
}

static void after_sysconf(struct call *call) {
    call->result.wide = count_for(call, call->result.wide);
}

static void after_get_nprocs(struct call *call) {
    call->result.number = (int)count_for(call, call->result.number);
}

/* Old glibcs choose their own at run time, so only libdl could find it. */
static int count_bits(size_t size, const unsigned char *mask) {
    int count = 0;

    for (size_t i = 0; i < size; i++)
        count += __builtin_popcount(mask[i]);
    return count;
}

static void after_cpu_count(struct call *call) {
    call->result.number = (int)count_up_to(call, call->result.number, call->result.number);
}

/* The C++ library's own function gives the count of the row `c++`. */
static unsigned true_hint(void) {
    return (unsigned)sysconf(_SC_NPROCESSORS_ONLN);
}

/* No mask fits into no bytes, so the call fails. */
static bool before_get_affinity(struct call *call) {
    long own = affinity_count();

    if (count_for(call, own) < own)
        call->arguments[1].wide = 0;
    return false;
}

static void hook_counts(const struct object *object, unsigned ways, const struct runtime *runtime) {
    const struct {
        enum way way;
        const char *name;
        struct hook hook;
    } hooks[] = {
        {BY_SYSCONF, "sysconf", {.before = before_sysconf, .after = after_sysconf}},
        {BY_SYSCONF, "get_nprocs", {.after = after_get_nprocs}},
        {BY_CPU_COUNT, "__sched_cpucount", {.after = after_cpu_count, .target = count_bits}},
        {BY_HINT, hints[0], {.after = after_get_nprocs, .target = true_hint}},
        {BY_HINT, hints[1], {.after = after_get_nprocs, .target = true_hint}},
        {BY_NO_AFFINITY, "sched_getaffinity", {.before = before_get_affinity}},
    };

    for (size_t i = 0; i < COUNT_OF(hooks); i++) {
        struct hook hook = hooks[i].hook;
        hook.context = (void *)runtime;
        if (ways & hooks[i].way)
            hook_function(object, hooks[i].name, hook);
    }
}

void libc_counts_attach(const struct runtime *runtime, const struct object *object) {
    hook_counts(object, runtime->ways, runtime);
}

void libc_counts_opt_in(const struct object *object) {
    log_line("--count names %s", object->name);
    hook_counts(object, BY_SYSCONF | BY_CPU_COUNT | BY_HINT, NULL);
}

void libc_counts_guard_hint(const struct object *object) {
    bool is_linked = object_needs(object, "c++");

    /* A file with a static C++ library still calls the first copy in the process. */
    for (size_t i = 0; i < COUNT_OF(hints); i++)
        if ((is_linked || object_symbol(object, hints[i])) && object_imports(object, hints[i]) &&
            uses_cpu_numbers(object) && object_redirect(object, hints[i], true_hint))
            log_line("c++: %s counts all CPUs, as it uses their numbers", object->name);
}
