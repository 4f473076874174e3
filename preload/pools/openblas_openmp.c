/*
 * OpenBLAS on OpenMP takes each caller's OpenMP count, in num_cpu_avail(), and makes it that of the
 * whole process, freeing the buffers of the threads above it. Its workers wait for each other, so a
 * team must be as large as the count. Callers with different counts therefore corrupt or hang each
 * other, and a call may use our count only while no other thread is inside.
 *
 * So every thread that asks for the count is noted, and waits for a call that uses ours; OpenBLAS
 * runs one team at a time anyway. The end of a routine that blas.c does not hook cannot be seen.
 * Until that thread ends, or its next hooked call does, all others keep the program's count.
 *
 * Once openblas_set_num_threads() has been called, newer releases no longer ask OpenMP, and read
 * one count as the pthreads build does. We then lower that, and keep a thread for each job.
 */
#include "core/basics/util.h"
#include "preload/pools/blas.h"
#include "preload/preload.h"

/* Before 2.34, glibc has these in libpthread. */
#pragma weak pthread_key_create
#pragma weak pthread_setspecific

/* Each side stores its own and then loads the other, all sequentially consistent. */
static pid_t changed_by; /* the process, while one of its threads uses our count */
static unsigned noted;   /* the threads that may be inside with the program's count */

/* Made as the first copy of OpenBLAS loads. */
static pthread_key_t exit_key;
static bool has_exit_key;

static __thread struct {
    bool is_hooked, is_noted;
    int count;    /* ours, while this thread holds changed_by */
    int previous; /* OpenBLAS's count before that */
    int shared_count, jobs;
} thread;

/* After a fork, the thread that was inside is gone. */
static void wait_for_changed_call(void) {
    KEEP_ERRNO;

    for (pid_t holder; (holder = __atomic_load_n(&changed_by, __ATOMIC_SEQ_CST));)
        if (holder == getpid())
            nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
        else
            __atomic_compare_exchange_n(&changed_by, &holder, 0, false, __ATOMIC_SEQ_CST,
                                        __ATOMIC_SEQ_CST);
}

static void note(bool is_inside) {
    if (thread.is_noted != is_inside)
        __atomic_fetch_add(&noted, is_inside ? 1U : -1U, __ATOMIC_SEQ_CST);
    thread.is_noted = is_inside;
}

void openblas_openmp_leave(void) {
    note(false);
}

static void leave_at_exit(void *unused) {
    (void)unused;
    note(false);
}

void openblas_openmp_enter(void) {
    if (!thread.is_noted && has_exit_key)
        pthread_setspecific(exit_key, &noted);
    note(true);
    if (!thread.count) /* or it would wait for itself */
        wait_for_changed_call();
}

/* The child has only the thread that forked. */
static void recount_after_fork(void) {
    __atomic_store_n(&noted, thread.is_noted, __ATOMIC_SEQ_CST);
}

static bool enter_alone(void) {
    pid_t nobody;

    do {
        wait_for_changed_call();
        nobody = 0;
    } while (!__atomic_compare_exchange_n(&changed_by, &nobody, getpid(), false, __ATOMIC_SEQ_CST,
                                          __ATOMIC_SEQ_CST));
    if (__atomic_load_n(&noted, __ATOMIC_SEQ_CST) == 0)
        return true;
    __atomic_store_n(&changed_by, 0, __ATOMIC_SEQ_CST);
    return false;
}

/* Older releases set the thread's OpenMP count too, which is not ours to change. */
static void set_count(const struct blas *blas, int count) {
    if (blas->get() != count) {
        int openmp_count = blas->openmp.runtime.get_max_threads();
        blas->set(count);
        blas->openmp.runtime.set_num_threads(openmp_count);
    }
}

static int choose_count(const struct blas *blas, int openmp_count) {
    int own = openmp_own_count(&blas->openmp.runtime, openmp_count);

    if (thread.is_hooked && !thread.is_noted) {
        unsigned allowed = threads_now();
        int count = pool_choose(&blas->kind->pool, &blas->openmp.runtime, own, allowed);
        bool changes = count != own && !preload_is_dry_run() && enter_alone();
        pool_settle(&blas->kind->pool, own, changes ? count : own, allowed);
        if (changes) {
            thread.previous = blas->get();
            if (count > own && blas->openmp.most) /* only a count of ours grows */
                *blas->openmp.most = MAX(*blas->openmp.most, count);
            set_count(blas, count);
            return thread.count = count;
        }
    }
    openblas_openmp_enter();
    if (own != openmp_count)
        set_count(blas, own);
    return own;
}

static void after_get_max_threads(struct call *call) {
    const struct blas *blas = call->hook->context;

    if (!blas->openmp.runtime.in_parallel()) /* inside a team, it runs on one thread */
        call->result.number = thread.count ? thread.count : choose_count(blas, call->result.number);
}

static bool before_team(struct call *call) {
    const struct blas *blas = call->hook->context;
    const struct openmp *runtime = &blas->openmp.runtime;
    int count = thread.count;

    if (!count && thread.shared_count && thread.jobs)
        count = MAX(thread.shared_count, thread.jobs);
    if (!call->arguments[2].number)
        call->arguments[2].number =
            count ? count : openmp_own_count(runtime, runtime->get_max_threads());
    thread.jobs = 0;
    return false;
}

static bool before_jobs(struct call *call) {
    thread.jobs = call->arguments[0].number;
    return false;
}

bool openblas_openmp_find(const struct object *library, struct blas *blas) {
    blas->set =
        object_symbol(library, "goto_set_num_threads"); /* which does not count as explicit */
    blas->openmp.is_explicit = object_function(library, "blas_is_num_threads_set_explicitly");
    blas->openmp.most = object_function(library, "blas_omp_number_max");
    blas->kind = &openblas_openmp_kind;
    return blas->set && blas->count && openmp_of(library, &blas->openmp.runtime);
}

bool openblas_openmp_watch(const struct object *part, struct blas *blas) {
    bool runs_teams = object_symbol(part, "blas_cpu_number");

    if (!has_exit_key && pthread_key_create && pthread_setspecific && __register_atfork)
        has_exit_key = pthread_key_create(&exit_key, leave_at_exit) == 0 &&
                       __register_atfork(NULL, NULL, recount_after_fork, NULL) == 0;
    if (runs_teams && blas->openmp.is_explicit)
        hook_function(part, "exec_blas", (struct hook){.before = before_jobs});
    return (!runs_teams || hook_function(part, "GOMP_parallel",
                                         (struct hook){.before = before_team, .context = blas})) &&
           hook_function(part, "omp_get_max_threads",
                         (struct hook){.after = after_get_max_threads, .context = blas});
}

static bool before(struct blas *blas, struct call *call) {
    (void)call;
    note(false);
    if (blas->openmp.is_explicit && *blas->openmp.is_explicit)
        return (thread.shared_count = openblas_shared_enter(blas)) > 0;
    thread.is_hooked = true;
    return true;
}

static void after(struct blas *blas, struct call *call) {
    (void)call;
    thread.is_hooked = false;
    note(false);
    if (thread.shared_count)
        openblas_shared_leave(blas);
    thread.shared_count = 0;
    if (thread.count) {
        if (blas->get() == thread.count) /* else the program has set one meanwhile */
            set_count(blas, thread.previous);
        thread.count = 0;
        __atomic_store_n(&changed_by, 0, __ATOMIC_SEQ_CST);
    }
}

struct blas_kind openblas_openmp_kind = {
    {.name = "openblas", .is_blas = true, .is_on_openmp = true}, before, after};
