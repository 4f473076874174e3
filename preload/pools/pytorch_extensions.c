/*
 * An extension's operators run inside PyTorch's, and so under our count. Its code may keep a count
 * from one operator to the next, or expect whole teams. So whenever it gets or sets the count, or
 * starts a team, the program's own count is put back for that call. It never sees another.
 */
#include "preload/hooks/hook.h"
#include "preload/patterns.h"
#include "preload/pools/adapters.h"
#include "preload/pools/openmp.h"
#include "preload/pools/pytorch.h"
#include "preload/pools/teams.h"
#include "preload/preload.h"

#define GETTERS "omp_get_max_threads*,_ZN2at15get_num_threadsEv"
#define SETTERS "omp_set_num_threads*,_ZN2at15set_num_threadsEi"

/* GOMP_parallel_loop_dynamic() and its kin have the most. */
#define GNU_STACK_WORDS 2

static bool before_call(struct call *call) {
    return pytorch_pause() && call->hook->after;
}

static bool before_gnu_team(struct call *call) {
    if (pytorch_is_in_operator())
        openmp_note_whole_team();
    return before_call(call);
}

/* Even outside an operator, an extension may size a buffer by the answer. */
static bool before_extension_gets(struct call *call) {
    pytorch_stop_growing();
    return before_call(call);
}

static bool before_set(struct call *call) {
    pools_note_user_count();
    return before_call(call);
}

static void after_call(struct call *call) {
    (void)call;
    pytorch_resume();
}

/* Returns false for a function that needs none. */
static bool hook_for(const char *name, bool is_linked, struct hook *hook) {
    *hook = (struct hook){before_call, .after = after_call};
    if (starts_gnu_team(name))
        *hook = (struct hook){before_gnu_team, after_call, .stack_words = GNU_STACK_WORDS};
    else if (starts_llvm_team(name)) /* we could not copy its arguments, which have no limit */
        hook->after = NULL;
    else if (text_matches(SETTERS, name))
        hook->before = before_set;
    else if (!text_matches(GETTERS, name))
        return false;
    else if (is_linked)
        hook->before = before_extension_gets;
    return true;
}

static bool hook_openmp_calls(const struct object *object, bool is_linked) {
    struct hook hook;

    for (struct import import = {0}; object_next_import(object, &import);)
        if (hook_for(import.name, is_linked, &hook) && !hook_import(object, &import, hook))
            return false;
    return true;
}

void pytorch_attach_extension(const struct object *object) {
    bool is_linked = object_needs(object, "libtorch") || object_needs(object, "libc10");

    /* A library that loads after PyTorch may be one that an extension calls. */
    if (!is_linked && !(pytorch_follows() && openmp_starts_teams(object)))
        return;
    bool is_hooked = hook_openmp_calls(object, is_linked);
    if (!is_linked)
        return;
    if (!is_hooked)
        pytorch_keep_count(object, REASON_CANNOT_HOOK);
    else if (openmp_starts_teams(object) && object_matches(NEEDS_WHOLE_TEAMS, object))
        pytorch_keep_count(object, REASON_NEEDS_WHOLE_TEAMS);
    else if (openmp_starts_teams(object) && object_needs(object, "dnnl"))
        pytorch_keep_count(object, REASON_ONE_COUNT); /* it may keep oneDNN's plans */
}
