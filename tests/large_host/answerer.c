#include "answerer.h"

#include <err.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "core/basics/util.h"

/* One byte, and one descriptor beside it. */
struct parcel {
    char byte;
    struct iovec data;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct msghdr message;
};

static struct msghdr *parcel_init(struct parcel *parcel) {
    *parcel = (struct parcel){
        .data = {&parcel->byte, 1},
        .message = {.msg_iov = &parcel->data,
                    .msg_iovlen = 1,
                    .msg_control = parcel->control,
                    .msg_controllen = sizeof parcel->control},
    };
    return &parcel->message;
}

void answerer_give(int channel, int listener) {
    struct parcel parcel;
    struct msghdr *message = parcel_init(&parcel);
    struct cmsghdr *header = (struct cmsghdr *)parcel.control;

    header->cmsg_len = CMSG_LEN(sizeof listener);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(header), &listener, sizeof listener);
    if (sendmsg(channel, message, MSG_NOSIGNAL) < 0)
        err(EXIT_UNSUPPORTED, "the answering process has ended; it needs Linux 5.9");
}

static int receive_listener(int channel) {
    struct parcel parcel;
    struct msghdr *message = parcel_init(&parcel);
    int listener = -1;

    if (recvmsg(channel, message, 0) > 0 && CMSG_FIRSTHDR(message))
        memcpy(&listener, CMSG_DATA((struct cmsghdr *)parcel.control), sizeof listener);
    return listener;
}

/* The kernel's rules: the mask must be whole words, and have room for every possible CPU. */
static ssize_t write_mask(const struct host *host, const struct seccomp_notif *call) {
    unsigned room = (unsigned)call->data.args[1];
    size_t size = (host->cpus + 63) / 64 * sizeof(uint64_t);
    struct iovec ours = {(void *)host->affinity.words, size};
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the other process */
    struct iovec theirs = {(void *)(uintptr_t)call->data.args[2], size};

    if (room < size || room % sizeof(uint64_t))
        return -EINVAL;
    ssize_t written = process_vm_writev((pid_t)call->pid, &ours, 1, &theirs, 1, 0);
    if (written < 0)
        return -errno;
    return (size_t)written == size ? written : -EFAULT;
}

/* Either ioctl fails if the caller has meanwhile died or taken a signal, and then none waits. */
static void answer_one(const struct host *host, int listener) {
    struct seccomp_notif call = {0};

    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0)
        return;
    ssize_t result = write_mask(host, &call);
    struct seccomp_notif_resp reply = {
        .id = call.id, .val = MAX(result, 0), .error = (int)MIN(result, 0)};
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &reply);
}

static _Noreturn void serve(const struct host *host, int channel) {
    /* In its own session, a signal to the command's group does not end it before the command. */
    if (setsid() < 0 || chdir("/") < 0 || dup2(channel, 0) < 0 ||
        syscall(SYS_close_range, 1U, ~0U, 0U) < 0)
        _exit(EXIT_FAILURE);

    struct pollfd listener = {.fd = receive_listener(0), .events = POLLIN};
    while (listener.fd >= 0 && poll(&listener, 1, -1) > 0 && listener.revents & POLLIN)
        answer_one(host, listener.fd);
    _exit(EXIT_SUCCESS);
}

int answerer_start(const struct host *host) {
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        err(EXIT_TOOL_FAILED, "socketpair");
    pid_t child = fork();
    if (child < 0)
        err(EXIT_TOOL_FAILED, "fork");
    if (child == 0) {
        if (fork() == 0)
            serve(host, ends[1]);
        _exit(EXIT_SUCCESS);
    }
    waitpid(child, NULL, 0);
    close(ends[1]);
    return ends[0];
}
