#include "daemon/closer.h"

#include <signal.h>
#include <sys/queue.h>
#include <sys/socket.h>

#include "core/basics/util.h"

/* Older headers lack it. Two architectures number their socket options otherwise. */
#if !defined(SO_PASSRIGHTS) && !defined(__sparc__) && !defined(__hppa__)
#define SO_PASSRIGHTS 83
#endif

/* Several, since no signal ends the close of some files. */
#define THREADS_MAX 64
#define STACK_SIZE (256 * KIB)

/* A signal ends a lingering close, so each thread gets one this often. */
#define INTERRUPT_NS 1000000

struct closing {
    int fd;
    STAILQ_ENTRY(closing) in_queue;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static STAILQ_HEAD(, closing) queue = STAILQ_HEAD_INITIALIZER(queue);
static unsigned threads, backlog;

void closer_forbid_descriptors(__attribute__((unused)) int listener) {
#ifdef SO_PASSRIGHTS
    setsockopt(listener, SOL_SOCKET, SO_PASSRIGHTS, &(int){0}, sizeof(int));
#endif
}

/* Under SO_PASSCRED every message has control data, which tells an empty one from the end. */
static bool next_message(int fd, int flags) {
    struct msghdr message = {0};
    ssize_t length;

    do
        length = recvmsg(fd, &message, flags | MSG_DONTWAIT);
    while (length < 0 && errno == ECONNRESET);
    return length >= 0 && (message.msg_flags & MSG_CTRUNC);
}

/* Returns -1 if there is none, and the thread must then end. */
static int take_next(bool closed_one) {
    pthread_mutex_lock(&lock);
    AUTO_FREE struct closing *first = STAILQ_FIRST(&queue);
    backlog -= closed_one;
    if (first)
        STAILQ_REMOVE_HEAD(&queue, in_queue);
    else
        threads--;
    pthread_mutex_unlock(&lock);
    return first ? first->fd : -1;
}

static void on_interrupt(int signal) {
    (void)signal;
}

static void *close_queued(void *unused) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGALRM};
    const struct itimerspec ticks = {{.tv_nsec = INTERRUPT_NS}, {.tv_nsec = INTERRUPT_NS}};
    sigset_t interrupt;
    timer_t timer;

    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGALRM);
    signal(SIGALRM, on_interrupt);
    pthread_sigmask(SIG_UNBLOCK, &interrupt, NULL);
    event._sigev_un._tid = gettid();
    bool has_timer = timer_create(CLOCK_MONOTONIC, &event, &timer) == 0;
    if (has_timer)
        timer_settime(timer, 0, &ticks, NULL);

    for (int fd = take_next(false); fd >= 0; fd = take_next(true)) {
        while (next_message(fd, 0)) /* closing alone would not, if `fd` is a copy */
            continue;
        close(fd);
    }
    if (has_timer)
        timer_delete(timer);
    return unused;
}

static bool start_thread(void) {
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    bool started = pthread_create(&thread, &attributes, close_queued, NULL) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}

void closer_close(int fd) {
    struct closing *closing;

    shutdown(fd, SHUT_RDWR); /* no more can arrive */
    setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int));
    if (!next_message(fd, MSG_PEEK) || !(closing = malloc(sizeof *closing))) {
        close(fd);
        return;
    }

    /* If no thread can start now, the next one that does takes this too. */
    closing->fd = fd;
    pthread_mutex_lock(&lock);
    STAILQ_INSERT_TAIL(&queue, closing, in_queue);
    backlog++;
    threads += threads < THREADS_MAX && start_thread();
    pthread_mutex_unlock(&lock);
}

unsigned closer_backlog(void) {
    pthread_mutex_lock(&lock);
    unsigned count = backlog;
    pthread_mutex_unlock(&lock);
    return count;
}
