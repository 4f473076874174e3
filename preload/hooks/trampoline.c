/*
 * A trampoline saves the argument registers, calls hook_before(), and restores them, so a hook need
 * not know the function's signature. It then jumps to the function. If hook_after() is wanted, it
 * calls the function instead, with hook_before()'s copy of the arguments on the stack.
 *
 * Its frame: that copy at 0, `struct call` at 192, the floating-point registers at 288.
 */
#include "preload/hooks/trampoline.h"

#define TEXT_OF(number) #number
#define TEXT(number) TEXT_OF(number)

#define FOR_EACH_HOOK(code)                                                                        \
    ".pushsection .text.trampolines, \"ax\", %progbits\n"                                          \
    ".globl trampolines; .hidden trampolines; .type trampolines, %function\n"                      \
    ".balign 16; trampolines: .cfi_startproc\n"                                                    \
    ".set .Lindex, 0; .rept " TEXT(HOOKS_MAX) "\n" code "\n"                                       \
                                              ".balign 16; .set .Lindex, .Lindex + 1; .endr\n"

#define END ".cfi_endproc; .size trampolines, . - trampolines; .popsection\n"

_Static_assert(sizeof(struct call) <= 288 - 192 && STACK_WORDS_MAX * 8 <= 192,
               "the frame is too small");

// clang-format off
#if defined(__x86_64__) && defined(__LP64__)

__asm__(FOR_EACH_HOOK("endbr64; mov $.Lindex, %r11d; jmp 1f")
    "1: push %rbp; .cfi_def_cfa_offset 16; .cfi_offset %rbp, -16\n"
    "   mov %rsp, %rbp; .cfi_def_cfa_register %rbp\n"
    "   sub $416, %rsp\n"
    "   mov %rdi, 192(%rsp); mov %rsi, 200(%rsp); mov %rdx, 208(%rsp); mov %rcx, 216(%rsp)\n"
    "   mov %r8, 224(%rsp); mov %r9, 232(%rsp); mov %rax, 240(%rsp)\n"
    "   .irp n, 0,1,2,3,4,5,6,7; movaps %xmm\\n, 288 + 16 * \\n(%rsp); .endr\n"
    "   lea 192(%rsp), %rdi; mov %r11d, %esi; mov %rsp, %rdx; lea 16(%rbp), %rcx\n"
    "   call hook_before\n"
    "   mov %rax, %r11; test %rdx, %rdx\n"
    "   mov 192(%rsp), %rdi; mov 200(%rsp), %rsi; mov 208(%rsp), %rdx; mov 216(%rsp), %rcx\n"
    "   mov 224(%rsp), %r8; mov 232(%rsp), %r9; mov 240(%rsp), %rax\n"
    "   .irp n, 0,1,2,3,4,5,6,7; movaps 288 + 16 * \\n(%rsp), %xmm\\n; .endr\n"
    "   jnz 2f\n"
    "   .cfi_remember_state; leave; .cfi_def_cfa %rsp, 8; .cfi_restore %rbp\n"
    "   jmp *%r11\n"
    "2: .cfi_restore_state\n"
    "   call *%r11\n"
    "   mov %rax, 256(%rsp); mov %rdx, (%rsp); movaps %xmm0, 288(%rsp); movaps %xmm1, 304(%rsp)\n"
    "   lea 192(%rsp), %rdi; call hook_after\n"
    "   mov 256(%rsp), %rax; mov (%rsp), %rdx; movaps 288(%rsp), %xmm0; movaps 304(%rsp), %xmm1\n"
    "   leave; .cfi_def_cfa %rsp, 8; .cfi_restore %rbp\n"
    "   ret\n" END);

#elif defined(__aarch64__)

/* `hint 34` is `bti c`. x8, which points to a struct result, is kept at 416. */
__asm__(FOR_EACH_HOOK("hint 34; mov w16, #.Lindex; b 1f")
    "1: stp x29, x30, [sp, #-16]!; .cfi_def_cfa_offset 16; .cfi_offset 29, -16; .cfi_offset 30, -8\n"
    "   mov x29, sp; .cfi_def_cfa_register 29\n"
    "   sub sp, sp, #432\n"
    "   stp x0, x1, [sp, #192]; stp x2, x3, [sp, #208]; stp x4, x5, [sp, #224]\n"
    "   stp x6, x7, [sp, #240]; str x8, [sp, #416]\n"
    "   .irp n, 0,1,2,3,4,5,6,7; str q\\n, [sp, #288 + 16 * \\n]; .endr\n"
    "   add x0, sp, #192; mov w1, w16; mov x2, sp; add x3, x29, #16; bl hook_before\n"
    "   mov x16, x0; cmp x1, #0\n"
    "   ldp x0, x1, [sp, #192]; ldp x2, x3, [sp, #208]; ldp x4, x5, [sp, #224]\n"
    "   ldp x6, x7, [sp, #240]; ldr x8, [sp, #416]\n"
    "   .irp n, 0,1,2,3,4,5,6,7; ldr q\\n, [sp, #288 + 16 * \\n]; .endr\n"
    "   b.ne 2f\n"
    "   .cfi_remember_state; mov sp, x29; ldp x29, x30, [sp], #16\n"
    "   .cfi_def_cfa 31, 0; .cfi_restore 29; .cfi_restore 30\n"
    "   br x16\n"
    "2: .cfi_restore_state\n"
    "   blr x16\n"
    "   str x0, [sp, #256]; str x1, [sp]; stp q0, q1, [sp, #288]\n"
    "   add x0, sp, #192; bl hook_after\n"
    "   ldr x0, [sp, #256]; ldr x1, [sp]; ldp q0, q1, [sp, #288]\n"
    "   mov sp, x29; ldp x29, x30, [sp], #16; .cfi_def_cfa 31, 0; .cfi_restore 29; .cfi_restore 30\n"
    "   ret\n" END);

#else

const char trampolines[HOOKS_MAX][TRAMPOLINE_SIZE];

#endif
// clang-format on
