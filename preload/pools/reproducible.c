#include "preload/pools/reproducible.h"

#include "preload/budget.h"
#include "preload/hooks/hook.h"
#include "preload/patterns.h"
#include "preload/runtimes/count.h"

#define MKL_MODE "MKL_CBWR"

static bool is_requested, expects_mkl;
static unsigned threads;

void reproducible_note_request(const char *request) {
    const struct runtime *openmp = runtimes;

    if (reproducible_is_requested())
        return;
    while (strcmp(openmp->name, "openmp") != 0)
        openmp++;
    __atomic_store_n(&threads, runtime_count(openmp), __ATOMIC_RELAXED);
    __atomic_store_n(&is_requested, true, __ATOMIC_RELEASE); /* after `threads` */
    budget_stop_following(REASON_REPRODUCIBLE);
    log_line("every pool keeps its first count, for %s", request);
}

bool reproducible_is_requested(void) {
    return __atomic_load_n(&is_requested, __ATOMIC_ACQUIRE);
}

unsigned reproducible_threads(void) {
    return __atomic_load_n(&threads, __ATOMIC_RELAXED);
}

static void check_mkl_mode(void) {
    const char *mode = user_value(MKL_MODE);

    if (mode && !text_matches("OFF,BRANCH_OFF", mode))
        reproducible_note_request(MKL_MODE);
}

void reproducible_expect_mkl(void) {
    __atomic_store_n(&expects_mkl, true, __ATOMIC_RELAXED);
    check_mkl_mode();
}

static bool before_set_variable(struct call *call) {
    return __atomic_load_n(&expects_mkl, __ATOMIC_RELAXED) &&
           starts_with(call->arguments[0].pointer, MKL_MODE);
}

static void after_set_variable(struct call *call) {
    KEEP_ERRNO;

    (void)call;
    check_mkl_mode();
}

void reproducible_watch_environment(const struct object *python) {
    struct hook hook = {before_set_variable, .after = after_set_variable};

    hook_function(python, "setenv", hook);
    hook_function(python, "putenv", hook); /* before Python 3.9 */
}
