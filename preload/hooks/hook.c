#include <dlfcn.h>
#include <sys/syscall.h>

#include "core/basics/util.h"
#include "preload/hooks/trampoline.h"
#include "preload/libc/next.h"

#define SMALLEST_PAGE 4096
#define KERNEL_SIGSET_SIZE 8

/* Entries are never changed or reused, so calls read them without a lock. */
static struct hook hooks[HOOKS_MAX];
static unsigned hook_count;

/* The kernel reads the mask before it finds the request invalid, and then changes nothing. */
static bool is_readable(const void *address) {
    KEEP_ERRNO;
    return syscall(SYS_rt_sigprocmask, -1, address, NULL, KERNEL_SIGSET_SIZE) == 0 ||
           errno != EFAULT;
}

/*
 * A hook knows only how many arguments there are at most. The stack may end after the real ones, as
 * a fiber's does, but only where a page ends.
 */
static void copy_arguments(void *copy, const char *arguments, size_t size) {
    size_t to_page_end = -(uintptr_t)arguments % SMALLEST_PAGE;

    if (to_page_end < size && !is_readable(arguments + to_page_end))
        size = to_page_end;
    memcpy(copy, arguments, size);
}

struct next_step hook_before(struct call *call, unsigned index, void *copy, const void *arguments) {
    const struct hook *hook = call->hook = &hooks[index];

    call->target = hook->target;
    bool wants_after = !hook->before || hook->before(call);
    if (wants_after && hook->stack_words)
        copy_arguments(copy, arguments, hook->stack_words * sizeof(void *));
    return (struct next_step){call->target, wants_after};
}

void hook_after(struct call *call) {
    call->hook->after(call);
}

static const struct hook *hook_at(const void *address) {
    uintptr_t index = ((uintptr_t)address - (uintptr_t)trampolines) / TRAMPOLINE_SIZE;
    return index < HOOKS_MAX ? &hooks[index] : NULL;
}

/*
 * Where the loader will bind a function at its first call. It prefers the first of that name in the
 * process, unless RTLD_DEEPBIND or a symbol's version says otherwise, which we cannot see.
 */
static void *lazy_target(const struct object *object, const char *name) {
    void *first = first_function(name); /* without libdl, which an image may lack */

    if (first)
        return first;
    if (!(first = dlsym(RTLD_DEFAULT, name)))
        dlerror(); /* or the program would find our error */
    if (object_holds(object, first))
        first = NULL;

    void *linked = object_linked_symbol(object, name);
    return first && linked && first != linked ? NULL : first ?: linked;
}

void *import_target(const struct object *object, const struct import *import) {
    void *target = __atomic_load_n(import->slot, __ATOMIC_ACQUIRE);
    const struct hook *hook = hook_at(target);

    if (hook)
        return hook->target;
    if (!import->may_be_unbound || !object_holds(object, target) ||
        target == object_symbol(object, import->name))
        return target;

    return lazy_target(object, import->name);
}

void *object_function(const struct object *object, const char *name) {
    struct import import = {0};

    return object_find_import(object, name, &import) ? import_target(object, &import)
                                                     : object_symbol(object, name);
}

/* Many objects import the same BLAS routines, and share their hooks. */
static unsigned index_for(const struct hook *hook) {
    unsigned count = __atomic_load_n(&hook_count, __ATOMIC_RELAXED);

    for (unsigned i = 0; i < MIN(count, HOOKS_MAX); i++)
        if (__atomic_load_n(&hooks[i].target, __ATOMIC_ACQUIRE) == hook->target &&
            memcmp(&hooks[i], hook, sizeof *hook) == 0)
            return i;
    unsigned index = __atomic_fetch_add(&hook_count, 1, __ATOMIC_RELAXED);
    if (index < HOOKS_MAX) {
        hooks[index] =
            (struct hook){hook->before, hook->after, hook->context, hook->stack_words, NULL};
        __atomic_store_n(&hooks[index].target, hook->target, __ATOMIC_RELEASE); /* see above */
    }
    return index;
}

void *hook_wrap(void *function, struct hook hook) {
    const struct hook *earlier = hook_at(function);

    hook.target = earlier ? earlier->target : function;
    unsigned index = function ? index_for(&hook) : HOOKS_MAX;
    return index < HOOKS_MAX ? (void *)trampolines[index] : NULL;
}

bool hook_slot(const struct object *object, void **slot, struct hook hook) {
    void *trampoline = hook_wrap(*slot, hook);
    return trampoline && object_write_slot(object, slot, trampoline);
}

bool hook_import(const struct object *object, const struct import *import, struct hook hook) {
    void *trampoline = hook_wrap(hook.target ?: import_target(object, import), hook);
    return trampoline && object_write_slot(object, import->slot, trampoline);
}

bool hook_function(const struct object *object, const char *name, struct hook hook) {
    struct import import = {0};
    bool found = false;

    while (object_find_import(object, name, &import))
        if (!(found = hook_import(object, &import, hook)))
            break;
    return found;
}
