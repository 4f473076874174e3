/* What a program can do to a handle: threads, signals, fork, and its descriptors. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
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
        alarm(2 * PATIENCE_MS / 1000);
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
        client->process->interval_ms = PATIENCE_MS;
        client_unlock(client);

        /* The first to come polls for the others, and in half the rounds leaves early. */
        struct worker first = {client, .generation = current(client).generation,
                               .timeout_ms = round % 2 ? 5 : PATIENCE_MS};
        start(&first, wait_once);
        for (unsigned i = 0; i < WAITERS; i++) {
            waiters[i] =
                (struct worker){client, .generation = first.generation, .timeout_ms = PATIENCE_MS};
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
        assert_true(coarse_ms() - start_ms < PATIENCE_MS - 100);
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
    int r = cachebudget_wait(client, current(client).generation, PATIENCE_MS);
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
    int inherited = client->events.epoll.fd;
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
static bool spares_strangers(struct cachebudget_client *client) {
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

    assert_in_child(spares_strangers, client);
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
    uint64_t generation = current(client).generation;

    leave_descriptors(0);
    check_now(client);
    return cachebudget_fd(client) == -EMFILE &&
           cachebudget_wait(client, generation, 50) == -ETIMEDOUT && current(client).threads == 2;
}

ROOT_TEST(running_out_of_descriptors_lifts_no_limit) {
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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_waiter_returns_whoever_takes_the_wake_up),
        cmocka_unit_test(get_does_not_wait_for_a_thread_in_upkeep),
        cmocka_unit_test(a_handler_can_read_while_its_own_thread_is_in_upkeep_and_ends_a_wait),
        cmocka_unit_test(a_child_forked_while_another_thread_is_in_upkeep_recovers),
        cmocka_unit_test(a_child_trusts_no_pointer_of_an_interrupted_upkeep),
        cmocka_unit_test(a_child_leaves_its_parents_wake_up_alone),
        cmocka_unit_test(descriptors_closed_under_the_handle_are_never_touched_again),
        cmocka_unit_test(a_program_that_closed_its_standard_streams_gets_their_numbers_back),
        cmocka_unit_test(running_out_of_descriptors_lifts_no_limit),
        cmocka_unit_test(a_handle_opened_with_no_descriptors_guesses_and_then_recovers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
