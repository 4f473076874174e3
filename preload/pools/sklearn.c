/*
 * scikit-learn asks OpenMP for its count in one module, once for each fit or prediction, and passes
 * that number to every buffer and num_threads clause. So any answer is safe there. The answer is
 * the budget without load, or a moment's load would hold a long fit down to its end.
 *
 * The modules below also follow within a fit. They share out work with Cython's prange, which
 * divides by the real team, and keep their buffers inside the region. The neighbour searches do
 * not: they merge one heap for each thread that they asked for, filled or not.
 */
#include "core/basics/util.h"
#include "preload/hooks/hook.h"
#include "preload/pools/adapters.h"
#include "preload/pools/openmp.h"
#include "preload/pools/teams.h"
#include "preload/preload.h"

static const char *const any_team_modules[] = {
    "/sklearn/cluster/_k_means_",
    "/sklearn/ensemble/_hist_gradient_boosting/",
    "/sklearn/_loss/_loss.",
    "/sklearn/manifold/_barnes_hut_tsne.",
};

static struct pool teams = {.name = "sklearn", .is_on_openmp = true};
static struct openmp openmp;

static void after_get_max_threads(struct call *call) {
    static struct pool pool = {.name = "sklearn",
                               .part = PART_SECOND,
                               .is_on_openmp = true,
                               .reads_quota = true,
                               .ignores_load = true};

    call->result.number = pool_count(&pool, &openmp, call->result.number, threads_ceiling());
}

void sklearn_attach(const struct runtime *runtime, const struct object *object) {
    (void)runtime;
    if (starts_with(object->name, "_openmp_helpers."))
        pool_found(&teams, object,
                   openmp_of(object, &openmp) &&
                       hook_function(object, "omp_get_max_threads",
                                     (struct hook){.after = after_get_max_threads}));
    for (size_t i = 0; i < COUNT_OF(any_team_modules); i++)
        if (strstr(object->path, any_team_modules[i]))
            openmp_cap_teams(object, &teams);
}
