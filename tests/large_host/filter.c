/* The seccomp filter on the affinity calls. Unlike a preload, it reaches static programs too. */
#include <err.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <sys/syscall.h>

#include "answerer.h"
#include "core/basics/util.h"

#if defined(__x86_64__)
#define NATIVE_ARCH AUDIT_ARCH_X86_64
#elif defined(__aarch64__)
#define NATIVE_ARCH AUDIT_ARCH_AARCH64
#else
#define NATIVE_ARCH 0 /* matches no call, which check_answer() reports */
#endif

#ifndef SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
#define SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV (1UL << 5)
#endif

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define RETURN_IF(value, action) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, 1), RETURN(action)
#define RETURN_UNLESS(value, action)                                                               \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 1, 0), RETURN(action)

/* Returns the listener. */
static int install_filter(void) {
    struct sock_filter rules[] = {
        LOAD(arch),
        RETURN_UNLESS(NATIVE_ARCH, SECCOMP_RET_ALLOW),
        LOAD(nr),
        RETURN_IF(SYS_sched_getaffinity, SECCOMP_RET_USER_NOTIF),
        RETURN_IF(SYS_sched_setaffinity, SECCOMP_RET_ERRNO), /* an errno of 0 is success */
        RETURN(SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {COUNT_OF(rules), rules};
    /* Without SPEC_ALLOW some kernels restrict speculation, which would slow benchmarks. */
    unsigned long flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW;

    /* From Linux 5.19, no signal interrupts a call whose answer is being written. */
    long listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                            flags | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, &program);
    if (listener < 0 && errno == EINVAL)
        listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
    if (listener < 0)
        err(EXIT_UNSUPPORTED, "cannot install a seccomp filter with a listener");
    return (int)listener;
}

/* A security module may forbid the answerer to write to our memory. */
static void check_answer(const struct host *host) {
    struct cpuset answer = {0};

    if (sched_getaffinity(0, sizeof answer, (cpu_set_t *)&answer) < 0)
        err(EXIT_UNSUPPORTED, "cannot answer sched_getaffinity");
    if (!cpuset_equal(&answer, &host->affinity))
        errx(EXIT_UNSUPPORTED, "needs x86-64 or arm64");
}

void answer_affinity_calls(const struct host *host) {
    int channel = answerer_start(host);
    int listener = install_filter();

    answerer_give(channel, listener);
    close(listener);
    close(channel);
    check_answer(host);
}
