/* Between hook.c and the assembly that calls it. */
#pragma once

#include "preload/hooks/hook.h"

#define TRAMPOLINE_SIZE 16

/* One for each hook. No import is ever found on other architectures. */
extern const char trampolines[HOOKS_MAX][TRAMPOLINE_SIZE] __attribute__((visibility("hidden")));

/* Comes back in two registers. */
struct next_step {
    void *target;
    uintptr_t wants_after;
};

struct next_step hook_before(struct call *call, unsigned index, void *copy, const void *arguments);
void hook_after(struct call *call);
