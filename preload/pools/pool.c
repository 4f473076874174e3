#include "preload/pools/pool.h"

#include <sched.h>

#include "core/basics/util.h"
#include "preload/budget.h"
#include "preload/pools/openmp.h"

static int start_cpus; /* when the first library was loaded */
static bool user_set_count;
static pid_t grown_in;

static int affinity_count(void) {
    KEEP_ERRNO;
    unsigned long mask[CACHEBUDGET_MAX_CPUS / 8 / sizeof(long)];
    int count = 0;

    if (sched_getaffinity(0, sizeof mask, (cpu_set_t *)mask) == 0)
        for (size_t i = 0; i < COUNT_OF(mask); i++)
            count += mask[i] ? __builtin_popcountl(mask[i]) : 0;
    return count;
}

void pools_note_user_count(void) {
    __atomic_store_n(&user_set_count, true, __ATOMIC_RELAXED);
}

void pool_found(const struct pool *pool, const struct object *object, bool follows) {
    static const char *const variables[] = {"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS",
                                            "GOTO_NUM_THREADS", "MKL_NUM_THREADS"};

    log_line("%s: %s %s", pool->name, follows ? "following in" : "cannot hook, so leaving alone",
             *object->name ? object->name : "the program");
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (user_count(variables[i]))
            pools_note_user_count();
    if (!__atomic_load_n(&start_cpus, __ATOMIC_RELAXED))
        __atomic_store_n(&start_cpus, affinity_count(), __ATOMIC_RELAXED);
}

/* Libraries start one thread for each CPU, or for each core. Such a count is taken for the default
 * and may grow, even if the program chose it through a setter that we do not see. */
static int limit_for(const struct openmp *openmp, int own) {
    int first_cpus = __atomic_load_n(&start_cpus, __ATOMIC_RELAXED);
    struct cachebudget budget;

    if (__atomic_load_n(&user_set_count, __ATOMIC_RELAXED) || !budget_get(&budget) ||
        (int)budget.cpus <= first_cpus ||
        (own != first_cpus && own * (int)budget.cpus != first_cpus * (int)budget.cores))
        return own;

    /* LLVM's and Intel's OpenMP bind new threads to the CPUs that they started with. */
    int limit = own * (openmp ? openmp->get_num_procs() : affinity_count()) / first_cpus;
    if (limit <= own)
        return own;

    /* GNU OpenMP hangs in a forked child if both it and the parent start teams. A program whose own
     * count is 1 never meets that, and must not because of us. */
    pid_t self = getpid(), first = 0;
    __atomic_compare_exchange_n(&grown_in, &first, self, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return !first || first == self ? limit : own;
}

int pool_count_within(struct pool *pool, int own, unsigned allowed) {
    int count = allowed ? MIN(own, (int)allowed) : own;

    if (log_is_on() && __atomic_exchange_n(&pool->logged, allowed, __ATOMIC_RELAXED) != allowed)
        log_line("%s: %d thread%s", pool->name, count, count == 1 ? "" : "s");
    return count;
}

int pool_count(struct pool *pool, const struct openmp *openmp, int own, unsigned allowed) {
    return pool_count_within(pool, (int)allowed > own ? limit_for(openmp, own) : own, allowed);
}
