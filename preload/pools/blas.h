/* The BLAS libraries. Their counts change for the length of one call, and are then put back. */
#pragma once

#include "preload/hooks/hook.h"
#include "preload/libc/imports.h"
#include "preload/pools/openmp.h"

/* What pthread_atfork() calls. It is glibc's. */
OPTIONAL int __register_atfork(void prepare(void), void parent(void), void child(void),
                               void *owner);

/* One copy of a library. */
struct blas {
    struct blas_kind *kind;
    bool is_left_alone;
    int (*get)(void);
    int (*set)(int);            /* only MKL's returns something */
    int (*get_for_domain)(int); /* MKL's */
    int (*get_mode)(int);       /* MKL's, of reproducibility */
    int *count, *workers;       /* OpenBLAS's blas_cpu_number and blas_num_threads, if exported */
    struct {
        struct openmp runtime;
        const int *is_explicit; /* NULL in older releases, as this is: */
        int *most;              /* the OMP_NUM_THREADS that it started with */
    } openmp;
    struct {
        bool guards_fork;
        int calls, own, applied;
    } shared;
};

struct blas_kind {
    struct pool pool;
    /* Around a call of a routine, as in `struct hook`. */
    bool (*before)(struct blas *blas, struct call *call);
    void (*after)(struct blas *blas, struct call *call);
};

extern struct blas_kind mkl_kind, openblas_pthreads_kind, openblas_openmp_kind;

/* To be called after the library's constructor, and before any of its calls is hooked. */
bool openblas_pthreads_guard_fork(struct blas *blas);

/* For OpenBLAS's count where it belongs to the process. Returns ours for this call, or else 0. */
int openblas_shared_enter(struct blas *blas);
void openblas_shared_leave(struct blas *blas);

bool blas_is_linked(const struct object *object);

/* The copy of OpenBLAS that has the function, or NULL. */
struct blas *openblas_with(const void *function);

/* Between these, OpenBLAS has the program's own count, to be read or set. */
void openblas_pause(struct blas *blas);
void openblas_resume(struct blas *blas);

bool openblas_openmp_find(const struct object *library, struct blas *blas);

/* Hooks a part of OpenBLAS on OpenMP, from within. No call may be followed unless this succeeds. */
bool openblas_openmp_watch(const struct object *part, struct blas *blas);

/* Says that this thread is inside OpenBLAS, and waits until no other has changed the count. */
void openblas_openmp_enter(void);

/* Says that this thread is not inside OpenBLAS. */
void openblas_openmp_leave(void);
