/*
 * Answers a runtime's look-up of its variable. That costs other programs nothing, and leaves no
 * count in the environment for children to inherit.
 */
#include "preload/libc/next.h"
#include "preload/patterns.h"
#include "preload/preload.h"
#include "preload/runtimes/runtimes.h"

/* Their getenv() serves scripts, which often set a variable only if they find it unset. */
#define INTERPRETERS                                                                               \
    "node,nodejs,libnode*,libuv.so*,ruby*,libruby*,libR.so,php*,libphp*,lua*,liblua*"

static void after_getenv(struct call *call) {
    call->result.pointer = runtime_variable(call->hook->context) ?: call->result.pointer;
}

static bool before_getenv(struct call *call) {
    const struct runtime *runtime = call->hook->context;

    return strcmp(call->arguments[0].pointer, runtime->variable) == 0;
}

void variables_attach(const struct runtime *runtime, const struct object *object) {
    struct hook hook = {before_getenv, after_getenv, .context = (void *)runtime};

    if (runtime->ways & BY_GETENV)
        hook_function(object, "getenv", hook);
}

void variables_guard_scripts(const struct object *object) {
    if (object_matches(INTERPRETERS, object))
        object_redirect(object, "getenv", NEXT(getenv));
}

static const struct runtime *runtime_asking_for(const char *name) {
    static const struct runtime *signed_by;

    if (is_same_text(name, OPENMP))
        return __atomic_exchange_n(&signed_by, NULL, __ATOMIC_RELAXED);
    for (const struct runtime *runtime = runtimes; runtime->name; runtime++)
        if (runtime->sign && is_same_text(name, runtime->sign))
            __atomic_store_n(&signed_by, runtime, __ATOMIC_RELAXED);
        else if (runtime->ways & BY_ANY_GETENV && is_same_text(name, runtime->variable))
            return runtime;
    return NULL;
}

/* Not inlined, or the compiler might use an import before the check for relocation. */
__attribute__((noinline)) static char *answer(const char *name) {
    const struct runtime *runtime = runtime_asking_for(name);

    return runtime && preload_is_on() ? runtime_variable(runtime) : NULL;
}

LIBC_HOOK char *getenv(const char *name) {
    __typeof__(getenv) *next = NEXT(getenv);

    return (is_relocated() ? answer(name) : NULL) ?: next ? next(name) : NULL;
}
