#include "preload/pools/openmp.h"

#include "core/basics/util.h"
#include "preload/hooks/hook.h"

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
