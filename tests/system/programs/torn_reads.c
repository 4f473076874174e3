/* Readers in threads and processes against a writer at full speed. Usage: torn_reads READS */
#include <inttypes.h>
#include <stdio.h>
#include <sys/wait.h>

#include "tests/support/fake_daemon.h"

#define PROCESSES 2
#define THREADS 2

struct reader {
    struct cachebudget_client *client;
    pthread_t thread;
    uint64_t reads, torn, changes;
    bool does_upkeep;
};

static bool stopping;

/* Each snapshot has one number in every part, from the budget's start to the last CPU's caches. */
static void publish(struct fake_daemon *daemon, uint64_t number) {
    struct cachebudget_snapshot *snapshot = &daemon->snapshot;

    for (unsigned level = 0; level < CACHEBUDGET_LEVELS; level++)
        snapshot->policy.sizes[level] = number * KIB;
    snapshot->limits.quota = (struct quota){number, 1};
    machine_apply_policy(&snapshot->machine, &snapshot->policy);
    snapshot_compute(snapshot);
    segment_write(daemon->segment, snapshot);
    segment_beat(daemon->segment, coarse_ms());
}

static void *write_on(void *daemon) {
    for (uint64_t i = 0; !__atomic_load_n(&stopping, __ATOMIC_RELAXED); i++)
        publish(daemon, 1000 + i % 1000000);
    return NULL;
}

/* A torn segment would fail the library's own checks, and show as a change of source. */
static bool is_whole(const struct cachebudget *budget) {
    uint64_t size = budget->quota_us * KIB;

    return budget->source == CACHEBUDGET_SOURCE_DAEMON && budget->local == size &&
           budget->l1d.size == size && budget->l2.reach == budget->cpus * size &&
           budget->l3.size == size && budget->l4.reach == size;
}

static void *read_on(void *context) {
    struct reader *reader = context;
    struct cachebudget budget;
    uint64_t last = 0;

    for (uint64_t i = 0; i < reader->reads; i++) {
        if (reader->does_upkeep && i % 64 == 0)
            cachebudget_get(reader->client, &budget, sizeof budget);
        else
            cachebudget_read(reader->client, &budget, sizeof budget);
        reader->torn += !is_whole(&budget) || budget.generation < last;
        reader->changes += budget.generation != last;
        last = budget.generation;
    }
    return NULL;
}

static int run_readers(const struct fake_daemon *daemon, const struct fake_root *root,
                       uint64_t reads) {
    struct cachebudget_client *client = fake_daemon_client(daemon, root);
    struct reader readers[THREADS];
    struct cachebudget budget;
    uint64_t torn = 0, changes = 0;

    while (cachebudget_get(client, &budget, sizeof budget) == 0 &&
           budget.source != CACHEBUDGET_SOURCE_DAEMON)
        cachebudget_wait(client, budget.generation, -1);
    for (unsigned i = 0; i < THREADS; i++) {
        readers[i] = (struct reader){client, .reads = reads / THREADS, .does_upkeep = i == 0};
        pthread_create(&readers[i].thread, NULL, read_on, &readers[i]);
    }
    for (unsigned i = 0; i < THREADS; i++) {
        pthread_join(readers[i].thread, NULL);
        torn += readers[i].torn;
        changes += readers[i].changes;
    }
    cachebudget_close(client);
    printf("%" PRIu64 " reads, %" PRIu64 " changes, %" PRIu64 " torn\n", reads, changes, torn);
    return torn == 0 && changes > THREADS ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv) {
    uint64_t reads = argc == 2 ? strtoull(argv[1], NULL, 10) : 0;
    struct fake_daemon daemon;
    struct fake_root root;
    pthread_t writer;
    int failures = 0, status;

    fake_root_make(&root);
    fake_daemon_listen(&daemon, &root);
    publish(&daemon, 1000);
    for (unsigned i = 0; i < PROCESSES; i++)
        if (fork() == 0)
            exit(run_readers(&daemon, &root, reads / PROCESSES));

    pthread_create(&writer, NULL, write_on, &daemon);
    fake_daemon_answer(&daemon);
    while (wait(&status) > 0)
        failures += status != 0;
    __atomic_store_n(&stopping, true, __ATOMIC_RELAXED);
    pthread_join(writer, NULL);
    fake_daemon_stop(&daemon);
    fake_root_remove(&root);
    return failures;
}
