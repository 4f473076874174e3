/*
 * Today's library against the bytes that the released daemon sent. tests/abi/record.py has the
 * machine: 2 packages of 2 cores of 2 threads, CPU 5 offline, cpuset 1-7 and a quota of 2.5.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "client/client.h"
#include "tests/support/fake_daemon.h"
#include "tests/unit/unit.h"

struct recording {
    _Alignas(uint64_t) char bytes[8192];
    size_t size;
};

static void load(const char *path, struct recording *recording) {
    if (__BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__) {
        print_message("the recording is of a little-endian host\n");
        skip();
    }
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    recording->size = (size_t)read(fd, recording->bytes, sizeof recording->bytes);
    assert_in_range(recording->size, 1, sizeof recording->bytes - 1);
}

static void assert_level(const struct cachebudget_level *level, struct cachebudget_level expected) {
    assert_memory_equal(level, &expected, sizeof expected);
}

static void assert_budget(const struct cachebudget *budget) {
    assert_int_equal(budget->source, CACHEBUDGET_SOURCE_DAEMON);
    assert_int_equal(budget->threads, 2);
    assert_int_equal(budget->threads_ceil, 3);
    assert_int_equal(budget->group_threads, 2);
    assert_int_equal(budget->cpus, 6);
    assert_int_equal(budget->cores, 4);
    assert_int_equal(budget->fill, 50);
    assert_int_equal(budget->guesses, CACHEBUDGET_GUESSED_SIZES);
    assert_int_equal(budget->quota_us, 250000);
    assert_int_equal(budget->period_us, 100000);
    assert_int_equal(budget->local, 1280 * KIB);
    assert_int_equal(budget->last, 96 * MIB);

    /* budget, size, per_cpu, per_core, total, reach, instances, line, ways, guessed */
    assert_level(&budget->l1d, (struct cachebudget_level){8 * KIB, 32 * KIB, 16 * KIB, 24 * KIB,
                                                          152 * KIB / 3, 176 * KIB, 4, 64, 8, 1});
    assert_level(&budget->l2,
                 (struct cachebudget_level){320 * KIB, 1280 * KIB, 640 * KIB, 640 * KIB,
                                            4480 * KIB / 3, 5 * MIB, 4, 64, 8, 0});
    assert_level(&budget->l3, (struct cachebudget_level){1536 * KIB, 12 * MIB, 3 * MIB, 3 * MIB,
                                                         7 * MIB, 24 * MIB, 2, 64, 8, 0});
    assert_level(&budget->l4, (struct cachebudget_level){12 * MIB, 96 * MIB, 24 * MIB, 24 * MIB,
                                                         56 * MIB, 192 * MIB, 2, 64, 0, 0});
}

static void assert_machine(const struct machine *machine) {
    const struct cachebudget_cpu cpu_7 = {
        .online = 1,
        .core = 6,
        .die = 4,
        .package = 4,
        .node = 1,
        .kind = 1,
        .isolated = 1,
        .caches = {{32 * KIB, 6, 64, 8, CACHEBUDGET_CACHE_DATA, CACHEBUDGET_ORIGIN_NO_SIZE},
                   {1280 * KIB, 6, 64, 8, CACHEBUDGET_CACHE_UNIFIED, CACHEBUDGET_ORIGIN_REPORTED},
                   {12 * MIB, 4, 64, 8, CACHEBUDGET_CACHE_UNIFIED, CACHEBUDGET_ORIGIN_REPORTED},
                   {96 * MIB, 4, 64, 0, CACHEBUDGET_CACHE_UNIFIED, CACHEBUDGET_ORIGIN_CONFIGURED}},
    };
    struct cpuset online;

    machine_online(machine, &online);
    assert_cpus(&online, "0-4,6-7");
    assert_memory_equal(&machine->cpus[7], &cpu_7, sizeof cpu_7);
    assert_false(machine->cpus_guessed);
    assert_int_equal(machine->cautious_local, 128 * KIB);
    assert_int_equal(machine->cautious_last, 2 * MIB);
}

TEST(segment_reads_exactly) {
    CLEANUP(snapshot_release) struct cachebudget_snapshot snapshot = {0};
    struct recording segment;
    uint32_t sequence;

    load("tests/abi/version-2/segment", &segment);
    assert_int_equal(segment_read(segment.bytes, segment.size, &snapshot, &sequence), 0);
    assert_int_equal(sequence, 2);
    assert_int_equal(snapshot.budget.generation, 2);
    assert_budget(&snapshot.budget);
    assert_machine(&snapshot.machine);
    assert_cpus(&snapshot.cpus, "1-4,6-7");
    assert_cpus(&snapshot.limits.cpus, "1-7");
    assert_false(snapshot.limits.guessed);
    assert_int_equal(snapshot.policy.fill, 50);
    assert_int_equal(snapshot.policy.max_threads, 5);
    assert_int_equal(snapshot.policy.sizes[L4], 96 * MIB);

    snapshot_compute(&snapshot);
    assert_budget(&snapshot.budget);
}

TEST(fewer_threads_than_the_inputs_give_are_a_cap_for_any_cpus) {
    CLEANUP(snapshot_release) struct cachebudget_snapshot snapshot = {0};
    const struct cpuset affinity = cpus_of("2-4"), others = cpus_of("0-4");
    struct recording segment;
    struct cachebudget budget;
    struct cachebudget_segment_header header;
    uint32_t sequence, one = 1;

    load("tests/abi/version-2/segment", &segment);
    memcpy(&header, segment.bytes, sizeof header);
    memcpy(segment.bytes + header.header_size + offsetof(struct cachebudget, threads), &one,
           sizeof one);
    assert_int_equal(segment_read(segment.bytes, segment.size, &snapshot, &sequence), 0);
    assert_int_equal(snapshot.budget.threads, 1);

    assert_int_equal(snapshot_narrow(&snapshot, &affinity), 0);
    assert_int_equal(snapshot.budget.threads, 1);
    assert_int_equal(snapshot.budget.group_threads, 1);
    snapshot_budget_for(&snapshot, &others, &budget);
    assert_int_equal(budget.threads, 1);
    assert_int_equal(budget.threads_ceil, 1);

    /* This is what a handle keeps when the daemon is lost. */
    assert_int_equal(snapshot.policy.max_threads, 1);
}

/* Every recorded byte is still written, so the released library reads today's segment alike. */
TEST(the_same_inputs_give_the_recorded_copy) {
    CLEANUP(snapshot_release) struct cachebudget_snapshot snapshot = {0};
    struct recording old;
    struct cachebudget_segment_header header;
    uint32_t sequence;

    load("tests/abi/version-2/segment", &old);
    memcpy(&header, old.bytes, sizeof header);
    assert_int_equal(segment_read(old.bytes, old.size, &snapshot, &sequence), 0);
    AUTO_FREE char *new = calloc(1, old.size);
    assert_int_equal(segment_size(header.cpu_capacity), old.size);
    segment_init(new, header.cpu_capacity)->sequence = 1;
    snapshot_compute(&snapshot);
    segment_write((void *)new, &snapshot);

    /* That library takes a 0 in the unused counts for no cap. */
    char *limits = old.bytes + header.header_size + header.budget_size;
    memset(limits + offsetof(struct cachebudget_segment_limits, threads), 0, 2 * sizeof(uint32_t));
    segment_beat((void *)new, header.heartbeat_ms);
    assert_memory_equal(new, old.bytes, header.header_size + header.copy_size);
}

TEST(caps_that_only_the_inputs_show_lower_the_counts) {
    const char *const paths[] = {"tests/abi/version-2/segment-capped",
                                 "tests/abi/version-2/segment-isolated"};

    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        CLEANUP(snapshot_release) struct cachebudget_snapshot snapshot = {0};
        struct recording segment;
        uint32_t sequence;

        load(paths[i], &segment);
        assert_int_equal(segment_read(segment.bytes, segment.size, &snapshot, &sequence), 0);
        struct cachebudget read = snapshot.budget;
        snapshot_compute(&snapshot);
        assert_int_equal(read.threads_ceil, 1);
        assert_memory_equal(&read, &snapshot.budget, sizeof read);
    }
}

static void replay(int connection) {
    struct recording greeting, segment;
    AUTO_CLOSE int memfd = memfd_create("segment", MFD_CLOEXEC | MFD_ALLOW_SEALING);

    load("tests/abi/version-2/greeting", &greeting);
    load("tests/abi/version-2/segment", &segment);
    assert_int_equal(write(memfd, segment.bytes, segment.size), segment.size);
    assert_int_equal(fcntl(memfd, F_ADD_SEALS, F_SEAL_SHRINK), 0);
    assert_int_equal(send_with_descriptor(connection, greeting.bytes, greeting.size, memfd),
                     greeting.size);
}

ROOT_TEST(client_accepts_the_greeting) {
    AUTO_CLOSE int listener = socket(AF_UNIX, SOCK_SEQPACKET, 0);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const struct client_options options = {CACHEBUDGET_IGNORE_AFFINITY, .socket = address.sun_path,
                                           .root = root->path};
    struct cachebudget_client *client;
    struct cachebudget budget;

    snprintf(address.sun_path, sizeof address.sun_path, "%s/socket", root->path);
    assert_int_equal(bind(listener, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(listen(listener, 1), 0);
    assert_int_equal(client_open(&client, &options), 0);

    AUTO_CLOSE int connection = accept(listener, NULL, NULL);
    replay(connection);
    assert_int_equal(cachebudget_wait(client, 1, 20000), 0);
    cachebudget_read(client, &budget, sizeof budget);
    assert_budget(&budget);
    cachebudget_close(client);
}
