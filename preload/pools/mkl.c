/*
 * MKL has a count for each thread, made for this purpose: mkl_set_num_threads_local() overrides all
 * other settings for the calling thread alone, and returns the value to put back. It does not grow
 * onto added CPUs, which its OpenMP runtime would not use.
 */
#include "core/basics/util.h"
#include "preload/pools/blas.h"
#include "preload/pools/reproducible.h"
#include "preload/preload.h"

#define DOMAIN_BLAS 1
#define CBWR_BRANCH 1
#define CBWR_BRANCH_OFF 1

static const struct openmp fixed_cpus = {.get_num_procs = pools_first_cpus};

static bool before(struct blas *mkl, struct call *call) {
    if (mkl->get_mode && mkl->get_mode(CBWR_BRANCH) > CBWR_BRANCH_OFF)
        reproducible_note_request("mkl_cbwr_set");

    int own = mkl->get_for_domain ? MIN(mkl->get(), mkl->get_for_domain(DOMAIN_BLAS)) : mkl->get();
    int count = pool_count(&mkl_kind.pool, &fixed_cpus, own, threads_now());

    if (count != own)
        call->saved = mkl->set(count);
    return count != own;
}

static void after(struct blas *mkl, struct call *call) {
    mkl->set(call->saved);
}

struct blas_kind mkl_kind = {
    {.name = "mkl", .is_blas = true, .is_on_openmp = true, .is_per_core = true}, before, after};
