#include "preload/pools/pool.h"

#include "core/basics/util.h"
#include "preload/affinity.h"
#include "preload/budget.h"
#include "preload/load/spin.h"
#include "preload/pools/openmp.h"
#include "preload/pools/reproducible.h"
#include "preload/pools/setters.h"
#include "preload/runtimes/count.h"

static int start_cpus; /* when the first library was loaded */
static bool user_set_count;
static pid_t grown_in;

int pools_first_cpus(void) {
    return __atomic_load_n(&start_cpus, __ATOMIC_RELAXED);
}

void pools_note_user_count(void) {
    __atomic_store_n(&user_set_count, true, __ATOMIC_RELAXED);
}

bool pools_keep_own_counts(void) {
    return reproducible_is_requested() && __atomic_load_n(&user_set_count, __ATOMIC_RELAXED);
}

void pool_found(const struct pool *pool, const struct object *object, bool follows) {
    static const char *const variables[] = {"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS",
                                            "GOTO_NUM_THREADS", "MKL_NUM_THREADS"};

    if (follows)
        record_note(&(struct note){pool->name, pool->part, STAGE_FOUND, budget_mode(),
                                   .is_on_openmp = pool->is_on_openmp});
    else
        pool_leave_whole(pool, object, REASON_CANNOT_HOOK);
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (user_count(variables[i]))
            pools_note_user_count();
    if (!pools_first_cpus())
        __atomic_store_n(&start_cpus, (int)affinity_count(), __ATOMIC_RELAXED);
}

/* LLVM's and Intel's OpenMP bind new threads to the CPUs that they started with. */
static int usable_cpus(const struct openmp *openmp) {
    return openmp ? openmp->get_num_procs() : (int)affinity_count();
}

int pool_unlowered(const struct pool *pool, int own) {
    int cpus = cpus_behind(own);

    return setters_limit(pool->is_blas) == own || __atomic_load_n(&user_set_count, __ATOMIC_RELAXED)
               ? own
               : MAX(own, cpus);
}

/*
 * A pool may grow from the count that we started it with, up to its library's default. Libraries
 * start one thread for each CPU, or for each core. Such a count is taken for the default and grows
 * onto added CPUs, even if the program chose it through a setter that we do not see.
 */
static int limit_for(const struct pool *pool, const struct openmp *openmp, int own) {
    int first_cpus = pools_first_cpus();
    struct cachebudget budget;

    if (__atomic_load_n(&user_set_count, __ATOMIC_RELAXED) || !budget_get(&budget))
        return own;
    int cpus = (int)budget.cpus, cores = (int)budget.cores;
    int unlowered = pool_unlowered(pool, own);
    if (unlowered > own) {
        int usable = cpus > unlowered ? usable_cpus(openmp) : cpus;
        return MAX(own, pool->is_per_core ? usable * cores / cpus : usable);
    }
    if (cpus <= first_cpus || (own != first_cpus && own * cpus != first_cpus * cores))
        return own;

    int limit = own * usable_cpus(openmp) / first_cpus;
    if (limit <= own)
        return own;

    /* GNU OpenMP hangs in a forked child if both it and the parent start teams. A program whose own
     * count is 1 never meets that, and must not because of us. */
    pid_t self = getpid(), first = 0;
    __atomic_compare_exchange_n(&grown_in, &first, self, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return !first || first == self ? limit : own;
}

int pool_choose(const struct pool *pool, const struct openmp *openmp, int own, unsigned allowed) {
    spin_follow_load(openmp);
    if (reproducible_is_requested())
        return count_within(own, pools_keep_own_counts() ? 0 : allowed);
    return count_within((int)allowed > own ? limit_for(pool, openmp, own) : own, allowed);
}
