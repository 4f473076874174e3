#include "preload/pools/openmp.h"

#include "core/basics/util.h"
#include "preload/hooks/hook.h"

/* Threads that are made anew once in this time cost nothing that shows. */
#define STEADY_MS 1000

static uint32_t whole_team_ms; /* when the last one started, or 0 */

static __thread struct {
    const struct openmp *openmp;
    int own, count;
} override;

void openmp_override(const struct openmp *openmp, int own, int count) {
    override.openmp = openmp;
    override.own = own;
    override.count = count;
    openmp->set_num_threads(count);
}

void openmp_restore(void) {
    const struct openmp *openmp = TAKE(override.openmp);

    if (openmp && openmp->get_max_threads() == override.count) /* else the program has set one */
        openmp->set_num_threads(override.own);
}

int openmp_own_count(const struct openmp *openmp, int count) {
    return override.openmp && override.openmp->get_max_threads == openmp->get_max_threads &&
                   override.count == count
               ? override.own
               : count;
}

void openmp_note_whole_team(void) {
    __atomic_store_n(&whole_team_ms, coarse_ms() | 1, __ATOMIC_RELAXED);
}

unsigned openmp_steady(const struct openmp *openmp, int own, unsigned allowed) {
    uint32_t last_ms = __atomic_load_n(&whole_team_ms, __ATOMIC_RELAXED);
    bool is_gnu = !openmp->get_blocktime;

    return is_gnu && allowed > 1 && last_ms && (coarse_ms() | 1) - last_ms < STEADY_MS
               ? (unsigned)own
               : allowed;
}

bool openmp_with(const void *function, struct openmp *openmp) {
    struct object runtime;

    if (!object_at(function, &runtime))
        return false;
    openmp->get_max_threads = object_symbol(&runtime, "omp_get_max_threads");
    openmp->set_num_threads = object_symbol(&runtime, "omp_set_num_threads");
    openmp->in_parallel = object_symbol(&runtime, "omp_in_parallel");
    openmp->get_num_procs = object_symbol(&runtime, "omp_get_num_procs");
    openmp->get_blocktime = object_symbol(&runtime, "kmp_get_blocktime");
    openmp->set_blocktime = object_symbol(&runtime, "kmp_set_blocktime");
    return openmp->get_num_procs && openmp->get_max_threads && openmp->set_num_threads &&
           openmp->in_parallel;
}

bool openmp_of(const struct object *object, struct openmp *openmp) {
    return openmp_with(object_function(object, "omp_get_max_threads"), openmp);
}

bool openmp_is_linked(const struct object *object) {
    return object_needs(object, "libgomp") || object_needs(object, "libomp") ||
           object_needs(object, "libiomp");
}
