/*
 * OpenBLAS on pthreads has one count for the process. A routine reads it once, in num_cpu_avail(),
 * and passes it down, so a change is safe while other threads compute. We store it directly where
 * we can, since the setter also restarts the workers that were stopped for a fork.
 *
 * The last call to end puts the program's count back, and so does the program's own call of the
 * getter or the setter. So threadpoolctl saves and restores that count, and not ours.
 */
#include <sched.h>

#include "core/basics/util.h"
#include "preload/pools/blas.h"
#include "preload/preload.h"

/* Held for a change, and across a fork. Routines do not wait: the next can do what one skips. */
static bool is_locked;
static __thread unsigned holds;

static bool try_lock(void) {
    return !__atomic_exchange_n(&is_locked, true, __ATOMIC_ACQUIRE);
}

static void unlock(void) {
    __atomic_store_n(&is_locked, false, __ATOMIC_RELEASE);
}

/* These nest: each copy of OpenBLAS has a fork handler, and the program's may call the setter. */
static void hold(void) {
    if (holds++ == 0)
        while (!try_lock())
            sched_yield();
}

static void release(void) {
    if (--holds == 0)
        unlock();
}

/* A later handler runs earlier, so each copy of OpenBLAS needs ours registered after its own. */
bool openblas_pthreads_guard_fork(struct blas *blas) {
    if (!blas->shared.guards_fork && __register_atfork)
        blas->shared.guards_fork = __register_atfork(hold, release, release, NULL) == 0;
    return blas->shared.guards_fork;
}

/* Any count but the one that we left is the program's. */
static int own_count(const struct blas *blas, int current) {
    return current == __atomic_load_n(&blas->shared.applied, __ATOMIC_RELAXED)
               ? __atomic_load_n(&blas->shared.own, __ATOMIC_RELAXED)
               : current;
}

/* Under the lock. A count of 0 puts the program's back. */
static void change(struct blas *blas, int count) {
    int current = blas->get(), own = own_count(blas, current), wanted = count ? count : own;

    __atomic_store_n(&blas->shared.own, own, __ATOMIC_RELAXED);
    if (blas->count && blas->workers && wanted <= *blas->workers)
        __atomic_store_n(blas->count, wanted, __ATOMIC_RELAXED);
    else if (wanted != current && blas->kind == &openblas_pthreads_kind)
        blas->set(wanted); /* the other kind's frees buffers that are in use */
    /* It is read back since a build has a largest count. */
    __atomic_store_n(&blas->shared.applied, count ? blas->get() : 0, __ATOMIC_RELAXED);
}

void openblas_pause(struct blas *blas) {
    if (blas->kind == &openblas_openmp_kind)
        openblas_openmp_enter();
    hold();
    if (__atomic_load_n(&blas->shared.applied, __ATOMIC_RELAXED))
        change(blas, 0);
}

void openblas_resume(struct blas *blas) {
    release();
    if (blas->kind == &openblas_openmp_kind)
        openblas_openmp_leave();
}

int openblas_shared_enter(struct blas *blas) {
    int current = blas->get(), own = own_count(blas, current);
    unsigned allowed = threads_now();
    int count = blas->kind == &openblas_pthreads_kind
                    ? pool_count(&blas->kind->pool, NULL, own, allowed)
                    : pool_settle(&blas->kind->pool, own, count_within(own, allowed), allowed);

    if (count == own && current == own) /* the usual case writes nothing that threads share */
        return 0;
    __atomic_fetch_add(&blas->shared.calls, 1, __ATOMIC_RELAXED);
    if (count != current && try_lock()) {
        if (own_count(blas, blas->get()) == own) /* else the program has just set another */
            change(blas, count);
        unlock();
    }
    return count;
}

void openblas_shared_leave(struct blas *blas) {
    if (__atomic_sub_fetch(&blas->shared.calls, 1, __ATOMIC_RELAXED) == 0 && try_lock()) {
        change(blas, 0);
        unlock();
    }
}

static bool before(struct blas *blas, struct call *call) {
    (void)call;
    return openblas_shared_enter(blas);
}

static void after(struct blas *blas, struct call *call) {
    (void)call;
    openblas_shared_leave(blas);
}

struct blas_kind openblas_pthreads_kind = {{.name = "openblas", .is_blas = true}, before, after};
