/*
 * Answers a runtime's look-up of its variable. That costs other programs nothing, and leaves no
 * count in the environment for children to inherit.
 */
#include "preload/libc/next.h"
#include "preload/preload.h"
#include "preload/runtimes/runtimes.h"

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

/* Not inlined, or the compiler might use an import before the check for relocation. */
__attribute__((noinline)) static char *answer_anyone(const char *name) {
    for (const struct runtime *runtime = runtimes; runtime->name; runtime++)
        if (runtime->ways & BY_ANY_GETENV && is_same_text(name, runtime->variable))
            return preload_is_on() ? runtime_variable(runtime) : NULL;
    return NULL;
}

LIBC_HOOK char *getenv(const char *name) {
    __typeof__(getenv) *next = NEXT(getenv);
    char *value = next ? next(name) : NULL;

    return value || !is_relocated() ? value : answer_anyone(name);
}
