/* What a program can do to a handle: threads, signals, fork, and its descriptors. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "tests/unit/client_test.h"

#define WAITERS 32

struct worker {
    struct cachebudget_client *client;
    pthread_t thread;
    uint64_t generation;
    int timeout_ms, result;
    bool done; /* atomic */
};

static void start(struct worker *worker, void *work(void *)) {
    assert_int_equal(pthread_create(&worker->thread, NULL, work, worker), 0);
}

static int finish(struct worker *worker) {
    __atomic_store_n(&worker->done, true, __ATOMIC_RELAXED);
    pthread_join(worker->thread, NULL);
    return worker->result;
}

static void *wait_once(void *context) {
    struct worker *worker = context;
    worker->result = cachebudget_wait(worker->client, worker->generation, worker->timeout_ms);
    return NULL;
}

static void *keep_up(void *context) {
    struct worker *worker = context;

    while (!__atomic_load_n(&worker->done, __ATOMIC_RELAXED))
        check_now(worker->client);
    return NULL;
}

/* Runs `check` in a child, which is ended if it hangs. */
static void assert_in_child(bool check(struct cachebudget_client *),
                            struct cachebudget_client *client) {
    int status;
    pid_t child = fork();

    if (child == 0) {
        alarm(2 * MAX_WAIT_MS / 1000);
        _exit(check(client) ? 0 : 1);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

ROOT_TEST(every_waiter_returns_whoever_takes_the_wake_up) {
    DAEMON(daemon, root);
    AUTO_CLIENT client = live_client(&daemon, root);
    struct worker waiters[WAITERS];

    for (unsigned round = 1; round <= 10; round++) {
        /* With the check put off, a waiter that nobody wakes sleeps until its timeout. */
        uint32_t start_ms = coarse_ms();
        client_lock(client);
        client->process->interval_ms = MAX_WAIT_MS;
        client_unlock(client);

        /* The first to come polls for the others, and in half the rounds leaves early. */
        struct worker first = {client, .generation = current(client).generation,
                               .timeout_ms = round % 2 ? 5 : MAX_WAIT_MS};
        start(&first, wait_once);
        for (unsigned i = 0; i < WAITERS; i++) {
            waiters[i] =
                (struct worker){client, .generation = first.generation, .timeout_ms = MAX_WAIT_MS};
            start(&waiters[i], wait_once);
        }
        usleep(10000);
        if (round <= 5) {
            fake_daemon_allow(&daemon, round);
        } else {
            fake_daemon_allow_silently(&daemon, round);
            check_now(client);
        }
        for (unsigned i = 0; i < WAITERS; i++)
            assert_int_equal(finish(&waiters[i]), 0);
        finish(&first);
        assert_true(coarse_ms() - start_ms < MAX_WAIT_MS - 100);
        assert_int_equal(current(client).generation, first.generation + 1);
    }
}

ROOT_TEST(get_does_not_wait_for_a_thread_in_upkeep) {
    DAEMON(daemon, root);
    AUTO_CLIENT client = live_client(&daemon, root);

    client_lock(client);
    fake_daemon_allow(&daemon, 2);
    assert_int_equal(current(client).threads, FAKE_DAEMON_CPUS);
    client_unlock(client);
    errno = EDOM;
    assert_int_equal(current(client).threads, 2);
    assert_int_equal(errno, EDOM);
}

static struct cachebudget_client *signalled_client;
static volatile sig_atomic_t whole_reads, torn_reads;

static void read_in_handler(int signal) {
    struct cachebudget budget;

    (void)signal;
    cachebudget_read(signalled_client, &budget, sizeof budget);
    if (budget.l2.total == budget.threads * MIB && budget.l3.total == budget.threads * MIB)
        whole_reads++;
    else
        torn_reads++;
}

static void signal_every(suseconds_t interval_us) {
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = read_in_handler}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, interval_us}, {0, interval_us}}, NULL);
    if (!interval_us) {
        signal(SIGALRM, SIG_IGN); /* which discards one that is pending */
        signal(SIGALRM, SIG_DFL);
    }
}

ROOT_TEST(a_handler_can_read_while_its_own_thread_is_in_upkeep_and_ends_a_wait) {
    DAEMON(daemon, root);
    sigset_t alarms;

    sigemptyset(&alarms);
    sigaddset(&alarms, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &alarms, NULL); /* for the daemon's thread */
    AUTO_CLIENT client = signalled_client = live_client(&daemon, root);
    pthread_sigmask(SIG_UNBLOCK, &alarms, NULL);

    signal_every(250);
    for (unsigned i = 0; whole_reads + torn_reads < 2000; i++) {
        fake_daemon_allow(&daemon, 1 + i % FAKE_DAEMON_CPUS);
        current(client);
    }
    int r = cachebudget_wait(client, current(client).generation, MAX_WAIT_MS);
    signal_every(0);
    assert_int_equal(torn_reads, 0);
    assert_int_equal(r, -EINTR);
}

/* The parent has made one connection, and is allowed 3 threads. */
static bool connects_by_itself(struct cachebudget_client *client) {
    struct cachebudget budget;
    uint64_t mask = 3;

    bool usable = cachebudget_for_cpus(client, &mask, sizeof mask, &budget, sizeof budget) == 0 &&
                  budget.quota_us == 300000 && reaches(client, CACHEBUDGET_SOURCE_DAEMON, 3) &&
                  client->link.connections > 1;
    cachebudget_close(client);
    return usable;
}

ROOT_TEST(a_child_forked_while_another_thread_is_in_upkeep_recovers) {
    DAEMON(daemon, root);
    fake_daemon_allow(&daemon, 3);
    AUTO_CLIENT client = live_client(&daemon, root);
    struct worker keeper = {.client = client};

    start(&keeper, keep_up);
    for (unsigned i = 0; i < 40; i++) {
        fake_daemon_allow(&daemon, 3);
        assert_in_child(connects_by_itself, client);
    }
    finish(&keeper);
}

static bool survives_freed_memory(struct cachebudget_client *client) {
    client->survey.tree.text = client->survey.membership = (char *)client; /* fatal to free */
    return connects_by_itself(client);
}

ROOT_TEST(a_child_trusts_no_pointer_of_an_interrupted_upkeep) {
    DAEMON(daemon, root);
    fake_daemon_allow(&daemon, 3);
    AUTO_CLIENT client = live_client(&daemon, root);

    client_lock(client);
    assert_in_child(survives_freed_memory, client);
    client_unlock(client);
}

static bool dispatches(struct cachebudget_client *client) {
    int inherited = client->events.epoll;
    return cachebudget_fd(client) == inherited && cachebudget_dispatch(client) == 1 &&
           connects_by_itself(client);
}

ROOT_TEST(a_child_leaves_its_parents_wake_up_alone) {
    DAEMON(daemon, root);
    AUTO_CLIENT client = live_client(&daemon, root);
    struct pollfd fds[] = {{cachebudget_fd(client), POLLIN, 0},
                           {client->link.socket.fd, POLLIN, 0}};

    cachebudget_dispatch(client);
    fake_daemon_allow(&daemon, 3);
    assert_in_child(dispatches, client);
    assert_int_equal(poll(fds, 2, 0), 2);
    assert_int_equal(cachebudget_dispatch(client), 1);
    assert_int_equal(client->link.connections, 1);
}

/* A program closes every descriptor, and then gets the same numbers for files of its own. */
static bool spares_other_files(struct cachebudget_client *client) {
    int last = 0;
    eventfd_t count;

    if (!reaches(client, CACHEBUDGET_SOURCE_DAEMON, 3) || cachebudget_fd(client) < 0)
        return false;
    cachebudget_wait(client, current(client).generation, 1);
    for (int fd = 3; fd < 200; fd++)
        close(fd);
    while (last < 100)
        last = eventfd(7, EFD_NONBLOCK);

    unsigned connections = client->link.connections;
    cachebudget_dispatch(client);
    cachebudget_wait(client, current(client).generation, 1);
    check_now(client);
    bool recovered = reaches(client, CACHEBUDGET_SOURCE_DAEMON, 3) &&
                     client->link.connections > connections && cachebudget_fd(client) > last;
    cachebudget_close(client);

    for (int fd = 3; fd <= last; fd++)
        if (eventfd_read(fd, &count) < 0 || count != 7)
            return false;
    return recovered;
}

ROOT_TEST(descriptors_closed_under_the_handle_are_never_touched_again) {
    DAEMON(daemon, root);
    fake_daemon_allow(&daemon, 3);
    AUTO_CLIENT client = live_client(&daemon, root);

    assert_in_child(spares_other_files, client);
}

static bool avoids_standard_streams(struct cachebudget_client *client) {
    for (int fd = 0; fd < 200; fd++)
        close(fd);
    return reaches(client, CACHEBUDGET_SOURCE_DAEMON, FAKE_DAEMON_CPUS) &&
           cachebudget_fd(client) > STDERR_FILENO && open("/dev/null", O_RDWR) == STDIN_FILENO &&
           dup(STDIN_FILENO) == STDOUT_FILENO && dup(STDIN_FILENO) == STDERR_FILENO;
}

ROOT_TEST(a_program_that_closed_its_standard_streams_gets_their_numbers_back) {
    DAEMON(daemon, root);
    AUTO_CLIENT client = live_client(&daemon, root);

    assert_in_child(avoids_standard_streams, client);
}

/* Uses up the process's descriptors, but for `spare`. Returns the highest. */
static int leave_descriptors(int spare) {
    int last = -1;

    setrlimit(RLIMIT_NOFILE, &(struct rlimit){256, 256});
    for (int fd; (fd = open("/dev/null", O_RDONLY)) >= 0;)
        last = fd;
    for (; spare > 0; spare--)
        close(last--);
    return last;
}

static bool keeps_the_last_answer(struct cachebudget_client *client) {
    uint32_t guesses = current(client).guesses;
    int last = leave_descriptors(0);

    check_now(client);
    struct cachebudget kept = current(client);
    if (cachebudget_fd(client) != -EMFILE ||
        cachebudget_wait(client, kept.generation, 50) != -ETIMEDOUT || kept.threads != 2 ||
        guesses != 0 || kept.guesses != CACHEBUDGET_GUESSED_LIMITS)
        return false;
    for (int i = 0; i < 10; i++)
        close(last--);
    check_now(client);
    return current(client).guesses == 0;
}

ROOT_TEST(running_out_of_descriptors_lifts_no_limit_and_is_flagged) {
    DAEMON(daemon, root);
    fake_daemon_stop(&daemon);
    fake_write(root, "200000 100000", "/sys/fs/cgroup/own/cpu.max");
    AUTO_CLIENT client = fake_daemon_client(&daemon, root);

    assert_in_child(keeps_the_last_answer, client);
}

static bool opens_and_recovers(struct cachebudget_client *model) {
    for (int spare = 0; spare < 2; spare++) {
        int last = leave_descriptors(spare);
        struct cachebudget_client *client;
        if (client_open(&client, &model->options) < 0 || current(client).threads < 1 ||
            current(client).source != CACHEBUDGET_SOURCE_LOCAL || !current(client).guesses)
            return false;
        for (int i = 0; i < 10; i++)
            close(last--);
        if (!reaches(client, CACHEBUDGET_SOURCE_DAEMON, FAKE_DAEMON_CPUS))
            return false;
        cachebudget_close(client);
    }
    return true;
}

ROOT_TEST(a_handle_opened_with_no_descriptors_guesses_and_then_recovers) {
    DAEMON(daemon, root);
    AUTO_CLIENT client = live_client(&daemon, root);

    assert_in_child(opens_and_recovers, client);
}

static int open_descriptors(void) {
    int count = 0;

    for (int fd = 0; fd < 200; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

static bool open_all(struct cachebudget_client **client, const struct client_options *options) {
    return client_open(client, options) == 0 && cachebudget_fd(*client) >= 0 &&
           cachebudget_wait(*client, current(*client).generation, 1) != -EINVAL;
}

/* A new handle gets the very numbers of one whose descriptors were closed, however many came
 * between. */
static bool spares_other_handles(struct cachebudget_client *model) {
    struct cachebudget_client *old[70], *new;

    for (size_t i = 0; i < COUNT_OF(old); i++) {
        for (int fd = 3; fd < 200; fd++)
            close(fd);
        if (!open_all(&old[i], &model->options))
            return false;
    }
    new = old[COUNT_OF(old) - 1];
    int before = open_descriptors();
    for (size_t i = 0; old[i] != new; i++)
        cachebudget_close(old[i]);
    bool spared = open_descriptors() == before && before > 3;
    cachebudget_close(new);
    return spared && open_descriptors() == 3;
}

ROOT_TEST(closing_a_handle_that_lost_its_descriptors_spares_another_handles) {
    DAEMON(daemon, root);
    fake_daemon_stop(&daemon);
    AUTO_CLIENT client = fake_daemon_client(&daemon, root);

    assert_in_child(spares_other_handles, client);
}

static bool mends_any_one_descriptor(struct cachebudget_client *model) {
    for (unsigned lost = 0; lost < 3; lost++) {
        AUTO_CLIENT client = NULL;
        if (!open_all(&client, &model->options))
            return false;
        const struct events *events = &client->events;
        int set = events->epoll, other = epoll_create1(0);
        int members[] = {events->notifier.read_end.fd, events->notifier.write_end.fd,
                         events->timer};

        dup2(other, members[lost]);
        cachebudget_dispatch(client);
        bool mended = events->timer >= 0 && events->notifier.read_end.fd >= 0 &&
                      events->notifier.write_end.fd >= 0 && cachebudget_fd(client) == set;
        cachebudget_close(TAKE(client));
        if (!mended || close(members[lost]) < 0)
            return false;
    }
    return true;
}

ROOT_TEST(the_polled_descriptor_outlives_the_loss_of_any_one_member) {
    DAEMON(daemon, root);
    fake_daemon_stop(&daemon);
    AUTO_CLIENT client = fake_daemon_client(&daemon, root);

    assert_in_child(mends_any_one_descriptor, client);
}

static void await_waiters(struct cachebudget_client *client, unsigned count) {
    for (unsigned waiting = 0; waiting != count; usleep(1000)) {
        client_lock(client);
        waiting = client->polling + client->sleepers;
        client_unlock(client);
    }
}

/* The first polls, and the others sleep. With the check put off, only a wake-up ends their sleep.
 */
static void start_waiters(struct cachebudget_client *client, struct worker *waiters,
                          unsigned count) {
    uint64_t generation = current(client).generation;

    client_lock(client);
    client->process->interval_ms = 100 * MAX_WAIT_MS;
    client_unlock(client);
    for (unsigned i = 0; i < count; i++) {
        waiters[i] =
            (struct worker){client, .generation = generation, .timeout_ms = 2 * MAX_WAIT_MS};
        start(&waiters[i], wait_once);
        await_waiters(client, i + 1);
    }
}

ROOT_TEST(wake_ends_every_wait_or_else_the_next) {
    DAEMON(daemon, root);
    AUTO_CLIENT client = live_client(&daemon, root);
    struct worker waiters[4];
    uint32_t start_ms = coarse_ms();

    start_waiters(client, waiters, COUNT_OF(waiters));
    assert_int_equal(cachebudget_wake(client), 0);
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        assert_int_equal(finish(&waiters[i]), -ECANCELED);
    assert_true(coarse_ms() - start_ms < MAX_WAIT_MS);
    assert_int_equal(cachebudget_wait(client, waiters[0].generation, 1), -ETIMEDOUT);

    cachebudget_wake(client);
    assert_int_equal(cachebudget_wait(client, waiters[0].generation, -1), -ECANCELED);
    assert_int_equal(cachebudget_wait(client, waiters[0].generation, 1), -ETIMEDOUT);
}

ROOT_TEST(a_cancelled_waiter_leaves_the_others_waiting) {
#ifdef __SANITIZE_THREAD__
    print_message("ThreadSanitizer stops seeing the locks of a thread that is cancelled in poll\n");
    skip();
#endif
    DAEMON(daemon, root);
    AUTO_CLIENT client = live_client(&daemon, root);
    struct worker waiters[3];
    uint32_t start_ms = coarse_ms();
    void *result;

    start_waiters(client, waiters, COUNT_OF(waiters));
    for (int i = 1; i >= 0; i--) { /* one that sleeps, then the one that polls */
        pthread_cancel(waiters[i].thread);
        pthread_join(waiters[i].thread, &result);
        assert_ptr_equal(result, PTHREAD_CANCELED);
    }
    await_waiters(client, 1);
    fake_daemon_allow(&daemon, 2);
    assert_int_equal(finish(&waiters[2]), 0);
    assert_true(coarse_ms() - start_ms < MAX_WAIT_MS);
}

static void *use_with_a_cancel_pending(void *context) {
    struct worker *worker = context;
    struct cachebudget_client *client;

    pthread_cancel(pthread_self());
    client_open(&client, &worker->client->options);
    check_now(client);
    cachebudget_fd(client);
    cachebudget_dispatch(client);
    cachebudget_wake(client);
    cachebudget_close(client);
    worker->result = 1;
    cachebudget_wait(worker->client, 0, 0);
    worker->result = 2;
    return NULL;
}

ROOT_TEST(only_wait_acts_on_a_pending_cancel) {
    DAEMON(daemon, root);
    fake_daemon_stop(&daemon);
    AUTO_CLIENT client = fake_daemon_client(&daemon, root);
    struct worker worker = {.client = client};
    int before = open_descriptors();

    start(&worker, use_with_a_cancel_pending);
    assert_int_equal(finish(&worker), 1);
    assert_int_equal(open_descriptors(), before);
}

static void assert_errno_is_kept(const struct fake_daemon *daemon, const struct fake_root *root) {
    struct cachebudget_snapshot *snapshot;
    struct cachebudget budget;
    uint64_t mask = 1;

    errno = EDOM;
    struct cachebudget_client *client = fake_daemon_client(daemon, root);
    check_now(client);
    cachebudget_fd(client);
    cachebudget_dispatch(client);
    cachebudget_wait(client, current(client).generation, 1);
    cachebudget_wake(client);
    cachebudget_for_cpus(client, &mask, sizeof mask, &budget, sizeof budget);
    cachebudget_snapshot_take(client, &snapshot);
    cachebudget_snapshot_free(snapshot);
    close(client->events.timer);
    cachebudget_close(client);
    assert_int_equal(errno, EDOM);
}

ROOT_TEST(no_call_changes_errno) {
    DAEMON(daemon, root);

    fake_daemon_answer(&daemon);
    assert_errno_is_kept(&daemon, root);
    fake_daemon_stop(&daemon);
    assert_errno_is_kept(&daemon, root);
}
