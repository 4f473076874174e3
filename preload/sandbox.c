#include "preload/sandbox.h"

#include <linux/memfd.h>
#include <linux/prctl.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdarg.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "client/client.h"
#include "core/basics/number.h"
#include "core/basics/tree.h"
#include "preload/budget.h"
#include "preload/hooks/hook.h"
#include "preload/libc/next.h"

#define UNKNOWN (-1)
#define TRIAL_STACK_SIZE 8192

static bool is_closed;
static int known_filters = UNKNOWN;

bool sandbox_is_closed(void) {
    return __atomic_load_n(&is_closed, __ATOMIC_RELAXED);
}

static void close_sandbox(void) {
    if (__atomic_exchange_n(&is_closed, true, __ATOMIC_RELAXED))
        return;
    budget_stop_following(REASON_SANDBOX);
    log_line("the program sandboxes itself, so the budget stays as it is");
}

/* Not inlined, or the compiler might use an import before the check for relocation. */
__attribute__((noinline)) static void prepare_for_filter(void) {
    if (preload_is_on() && !sandbox_is_closed()) {
        budget_prefetch();
        budget_stop_following(REASON_SANDBOX); /* while that can still be mirrored */
        close_sandbox();
    }
}

int prctl(int option, ...);

/* However a program installs its filter, it first gives up new privileges, unless it is root. */
LIBC_HOOK int prctl(int option, ...) {
    __typeof__(prctl) *next = NEXT(prctl);
    unsigned long words[4];
    va_list rest;

    va_start(rest, option);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = va_arg(rest, unsigned long);
    va_end(rest);
    if ((option == PR_SET_NO_NEW_PRIVS || option == PR_SET_SECCOMP) && is_relocated())
        prepare_for_filter();
    return next ? next(option, words[0], words[1], words[2], words[3]) : -1;
}

/* It passes no filter when it only asks what the kernel supports. */
static bool before_syscall(struct call *call) {
    if (call->arguments[0].wide == SYS_seccomp &&
        call->arguments[1].number == SECCOMP_SET_MODE_FILTER && call->arguments[3].pointer)
        prepare_for_filter();
    return false;
}

void sandbox_attach(const struct object *object) {
    if (starts_with(object->name, "libseccomp"))
        hook_function(object, "syscall", (struct hook){.before = before_syscall});
}

/* An inherited filter lets files be read, or the loader could not have run. Not so prctl(). */
static int count_filters(void) {
    static const char *const labels[] = {"\nSeccomp_filters:", "\nSeccomp:"}; /* before Linux 5.9 */
    DEFER_CANCEL;
    CLEANUP(tree_release) struct tree tree = {0};

    if (tree_read(&tree, "/proc/thread-self/status", TREE_VALUE) < 0)
        return UNKNOWN;
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        const char *line = strstr(tree.text, labels[i]);
        if (line)
            return (int)number_at_start(line + strlen(labels[i]));
    }
    return 0;
}

/* Returns how many there are. */
static int check_filters(void) {
    int filters = count_filters(), before = UNKNOWN;

    if (!__atomic_compare_exchange_n(&known_filters, &before, filters, false, __ATOMIC_RELAXED,
                                     __ATOMIC_RELAXED) &&
        filters > before)
        close_sandbox();
    return filters;
}

void sandbox_check(void) {
    check_filters();
}

/* The calls of client/link.c. They may fail, as long as they return. */
static void try_socket(void) {
    static const long calls[] = {SYS_connect, SYS_recvmsg, SYS_sendto, SYS_getsockopt};

    syscall(SYS_close,
            syscall(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        syscall(calls[i], -1, NULL, NULL, NULL, NULL, NULL);
    syscall(SYS_ppoll, NULL, 0, &(struct timespec){0}, NULL, 0);
}

static void try_memfd(void) {
    syscall(SYS_memfd_create, "", MFD_CLOEXEC);
}

struct trial {
    void (*make_calls)(void);
    const char *purpose;
    int verdict;
};

static int run_trial(void *trial) {
    syscall(SYS_prlimit64, 0, RLIMIT_CORE, (uint64_t[]){1, 1}, NULL); /* 1 stops a piped one too */
    ((struct trial *)trial)->make_calls();
    return 0;
}

/* Before Linux 5.16, a signal that dumps core kills all processes that share the memory. */
static bool may_share_memory(void) {
    CLEANUP(tree_release) struct tree tree = {0};
    uint64_t major;

    if (tree_read(&tree, "/proc/sys/kernel/osrelease", TREE_VALUE) < 0)
        return false;
    const char *text = tree.text;
    return number_scan(&text, &major) == 0 &&
           (major > 5 || (major == 5 && number_at_start(text + 1) >= 16));
}

/* A new PID namespace would end with its first process. */
static bool children_stay_in_namespace(void) {
    struct stat own, childrens;

    return stat("/proc/thread-self/ns/pid", &own) == 0 &&
           stat("/proc/thread-self/ns/pid_for_children", &childrens) == 0 &&
           own.st_ino == childrens.st_ino;
}

/* A filter cannot be read, so a child tries. It sends no signal, and wait() does not see it. */
static bool child_survives(struct trial *trial) {
    DEFER_CANCEL;
    __typeof__(clone) *start = libc_function("clone"); /* a sanitizer's takes it for a fork */
    _Alignas(16) char stack[TRIAL_STACK_SIZE];
    int flags = may_share_memory() ? CLONE_VM | CLONE_VFORK | CLONE_FS : 0, status;
    sigset_t all, before;

    sigfillset(&all); /* or a filter's trap would run the program's handler */
    sigprocmask(SIG_BLOCK, &all, &before);
    pid_t child = start(run_trial, stack + sizeof stack, flags, trial);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return child > 0 && syscall(SYS_wait4, child, &status, __WCLONE, NULL) == child && status == 0;
}

static bool has_directory(const char *path) {
    const char *slash = strrchr(path, '/');
    AUTO_FREE char *directory = slash ? strndup(path, (size_t)(slash - path) + 1) : NULL;

    return !directory || stat(directory, &(struct stat){0}) == 0;
}

/* A filter may forbid the trial too, so there is none where no daemon can be. */
static bool allows(struct trial *trial, const char *socket) {
    if (check_filters() == 0)
        return true;
    if (sandbox_is_closed() || !has_directory(socket))
        return false;

    int verdict = __atomic_load_n(&trial->verdict, __ATOMIC_RELAXED);
    if (verdict == UNKNOWN) {
        verdict = children_stay_in_namespace() && child_survives(trial);
        __atomic_store_n(&trial->verdict, verdict, __ATOMIC_RELAXED);
        if (!verdict)
            log_line("under this seccomp filter it is not safe to %s", trial->purpose);
    }
    return verdict;
}

bool sandbox_allows_socket(const char *path) {
    static struct trial trial = {try_socket, "ask the daemon", UNKNOWN};

    return allows(&trial, path);
}

bool sandbox_allows_memfd(void) {
    static struct trial trial = {try_memfd, "mirror the record", UNKNOWN};

    return allows(&trial, client_socket_path());
}
