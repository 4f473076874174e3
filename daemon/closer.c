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

/* A follower leaves a request or two unread. A longer queue is not the loop's to empty. */
#define PLAIN_MESSAGES_MAX 8

/* A signal ends a lingering close, so whoever closes gets one this often. */
#define INTERRUPT_NS 1000000

struct closer_job {
    int fd;
    bool is_done, then_close;
    STAILQ_ENTRY(closer_job) in_queue;
};

/* It guards these and the jobs' flags, and is never held over a call that may block. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static STAILQ_HEAD(, closer_job) queue = STAILQ_HEAD_INITIALIZER(queue);
static unsigned threads, backlog;

void closer_forbid_descriptors(int listener) {
    setsockopt(listener, SOL_SOCKET, SO_PASSSEC, &(int){0}, sizeof(int)); /* see closer_peek() */
#ifdef SO_PASSRIGHTS
    setsockopt(listener, SOL_SOCKET, SO_PASSRIGHTS, &(int){0}, sizeof(int));
#endif
}

/* Credentials tell an empty message from the end. There is room for them, and for nothing else. */
enum next_message closer_peek(int fd) {
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct ucred))];
    struct msghdr message = {.msg_control = control, .msg_controllen = sizeof control};
    ssize_t length;

    setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int));
    do
        length = recvmsg(fd, &message, MSG_PEEK | MSG_DONTWAIT);
    while (length < 0 && errno == ECONNRESET);
    if (length < 0 || !message.msg_controllen)
        return NO_MESSAGE;
    return message.msg_flags & MSG_CTRUNC ? MESSAGE_WITH_DESCRIPTORS : PLAIN_MESSAGE;
}

static void discard_message(int fd) {
    recv(fd, &(char){0}, 1, MSG_DONTWAIT);
}

static void discard_messages(int fd) {
    while (closer_peek(fd) != NO_MESSAGE)
        discard_message(fd);
}

static void close_descriptor(int fd) {
    close(fd);
}

static void on_interrupt(int signal) {
    (void)signal;
}

void closer_init(void) {
    sigset_t interrupt;

    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGALRM);
    signal(SIGALRM, on_interrupt);
    pthread_sigmask(SIG_UNBLOCK, &interrupt, NULL);
}

static void run_interrupted(void action(int), int fd) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGALRM};
    const struct itimerspec ticks = {{.tv_nsec = INTERRUPT_NS}, {.tv_nsec = INTERRUPT_NS}};
    timer_t timer;

    event._sigev_un._tid = gettid();
    bool has_timer = timer_create(CLOCK_MONOTONIC, &event, &timer) == 0;
    if (has_timer)
        timer_settime(timer, 0, &ticks, NULL);
    action(fd);
    if (has_timer)
        timer_delete(timer);
}

static void *run_jobs(void *unused) {
    pthread_mutex_lock(&lock);
    for (struct closer_job *job; (job = STAILQ_FIRST(&queue));) {
        STAILQ_REMOVE_HEAD(&queue, in_queue);
        if (!job->then_close) {
            pthread_mutex_unlock(&lock);
            run_interrupted(discard_messages, job->fd);
            pthread_mutex_lock(&lock);
        }
        job->is_done = true;
        if (job->then_close) {
            backlog--; /* close() frees the descriptor before it can block */
            pthread_mutex_unlock(&lock);
            run_interrupted(close_descriptor, job->fd);
            free(job);
            pthread_mutex_lock(&lock);
        }
    }
    threads--;
    pthread_mutex_unlock(&lock);
    return unused;
}

static bool start_thread(void) {
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    bool started = pthread_create(&thread, &attributes, run_jobs, NULL) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}

struct closer_job *closer_empty(int fd) {
    enum next_message next;
    struct closer_job *job;

    shutdown(fd, SHUT_RDWR); /* no more can arrive */
    for (int i = 0; (next = closer_peek(fd)) == PLAIN_MESSAGE && i < PLAIN_MESSAGES_MAX; i++)
        discard_message(fd);
    if (next == NO_MESSAGE || !(job = malloc(sizeof *job)))
        return NULL;

    /* If no thread can start now, the next one that does takes this too. */
    *job = (struct closer_job){.fd = fd};
    pthread_mutex_lock(&lock);
    STAILQ_INSERT_TAIL(&queue, job, in_queue);
    threads += threads < THREADS_MAX && start_thread();
    pthread_mutex_unlock(&lock);
    return job;
}

bool closer_is_done(const struct closer_job *job) {
    pthread_mutex_lock(&lock);
    bool is_done = !job || job->is_done;
    pthread_mutex_unlock(&lock);
    return is_done;
}

void closer_close(int fd, struct closer_job *job) {
    pthread_mutex_lock(&lock);
    bool is_busy = job && !job->is_done;
    if (is_busy) {
        job->then_close = true;
        backlog++;
    }
    pthread_mutex_unlock(&lock);
    if (is_busy)
        return;

    /* Before Linux 6.9, even this close may collect sockets that a client left in a cycle. */
    free(job);
    run_interrupted(close_descriptor, fd);
}

unsigned closer_backlog(void) {
    pthread_mutex_lock(&lock);
    unsigned count = backlog;
    pthread_mutex_unlock(&lock);
    return count;
}
