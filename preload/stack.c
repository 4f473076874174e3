#include "preload/stack.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "core/basics/util.h"

/* The budget rule needs 0.2 MiB for 8,192 CPUs. Only what is used takes memory. */
#define STACK_SIZE ((size_t)512 << 10)
#define GUARD_SIZE ((size_t)64 << 10) /* the largest page */

#define SWITCH_STACK(instructions)                                                                 \
    void switch_stack(void *context, void function(void *), void *top);                            \
    __asm__(".pushsection .text; .p2align 4; .type switch_stack, %function\n"                      \
            "switch_stack: .cfi_startproc\n" instructions "\n.cfi_endproc; .popsection");

/* musl has no makecontext(). Unwinding stops here. */
#if defined(__x86_64__)
SWITCH_STACK(
    ".cfi_undefined rip; push %rbp; mov %rsp, %rbp; mov %rdx, %rsp; call *%rsi; leave; ret")
#elif defined(__aarch64__)
SWITCH_STACK(".cfi_undefined x30; stp x29, x30, [sp, -16]!; mov x29, sp; mov sp, x2; blr x1\n"
             "mov sp, x29; ldp x29, x30, [sp], 16; ret")
#else
#define switch_stack(context, function, top) function(context)
#endif

/* The last one used, so that upkeep maps nothing. Exchanging it pairs with itself. */
static char *spare;

static char *take_stack(void) {
    char *stack = __atomic_exchange_n(&spare, NULL, __ATOMIC_ACQ_REL);

    if (stack)
        return stack;
    stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (stack == MAP_FAILED)
        return NULL;
    mprotect(stack, GUARD_SIZE, PROT_NONE);
    return stack;
}

static void give_back_stack(char *stack) {
    if ((stack = __atomic_exchange_n(&spare, stack, __ATOMIC_ACQ_REL)))
        munmap(stack, STACK_SIZE);
}

/*
 * libc's functions may be another library's, which may ask us again. The word ends that recursion
 * without thread-local storage, whose first use may allocate. Another thread's entry only lets it
 * go one level deeper.
 */
static void call_unless_inside(void function(void *context), void *context) {
    static long last_thread;
    long thread = syscall(SYS_gettid);

    if (__atomic_exchange_n(&last_thread, thread, __ATOMIC_RELAXED) == thread)
        return;
    char *stack = take_stack();
    if (stack) {
        switch_stack(context, function, stack + STACK_SIZE);
        give_back_stack(stack);
    }
    __atomic_store_n(&last_thread, 0, __ATOMIC_RELAXED);
}

void call_on_own_stack(void function(void *context), void *context) {
    KEEP_ERRNO;
    sigset_t blocked, before;

    /*
     * A collector's handler expects its thread's stack, and another may jump out and never return.
     * A sandbox's answers our system calls.
     */
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSYS);
    sigprocmask(SIG_BLOCK, &blocked, &before);
    call_unless_inside(function, context);
    sigprocmask(SIG_SETMASK, &before, NULL);
}
