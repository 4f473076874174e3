#include <string.h>

#include "core/budget/latch.h"
#include "core/budget/segment.h"
#include "tests/support/made_machine.h"
#include "tests/support/random.h"
#include "tests/unit/unit.h"

#define CPUS 8
#define SHAPE ((struct shape){2, 1, 2, 2})

/* On the heap and no longer than it must be, so that AddressSanitizer sees any overrun. */
static struct cachebudget_segment_header *written(const struct cachebudget_snapshot *snapshot) {
    struct cachebudget_segment_header *segment = segment_init(calloc(1, segment_size(CPUS)), CPUS);

    segment_write(segment, snapshot);
    return segment;
}

static int read_budget(const void *segment, size_t size, struct cachebudget *budget) {
    CLEANUP(snapshot_release) struct cachebudget_snapshot snapshot = {0};
    uint32_t sequence;

    int r = segment_read(segment, size, &snapshot, &sequence);
    *budget = snapshot.budget;
    if (r == 0) {
        /* Whatever is accepted must be safe to compute on. */
        snapshot_compute(&snapshot);
        assert_true(budget->threads >= 1 && budget->threads <= budget->cpus && budget->l2.size);
    }
    return r;
}

TEST(a_snapshot_comes_back_whole) {
    CLEANUP(snapshot_release) struct cachebudget_snapshot sent = shaped_snapshot(SHAPE), got = {0};
    uint32_t sequence;

    sent.limits = (struct limits){cpus_of("1-4,900"), {150000, 100000}, true};
    sent.policy = (struct policy){55, .max_threads = 3, .sizes[L2] = MIB, .sharers[L3] = 4};
    snapshot_compute(&sent);
    AUTO_FREE struct cachebudget_segment_header *segment = written(&sent);

    assert_int_equal(segment_read(segment, segment_size(CPUS), &got, &sequence), 0);
    assert_int_equal(sequence, 1);
    assert_memory_equal(&got.budget, &sent.budget, sizeof got.budget);
    assert_true(limits_equal(&got.limits, &sent.limits));
    assert_true(machine_equal(&got.machine, &sent.machine));
    assert_true(policy_equal(&got.policy, &sent.policy));
    assert_cpus(&got.cpus, "1-4");
}

TEST(a_writer_that_died_half_way_leaves_the_last_snapshot) {
    CLEANUP(snapshot_release) struct cachebudget_snapshot sent = shaped_snapshot(SHAPE);
    AUTO_FREE struct cachebudget_segment_header *segment = written(&sent);
    struct cachebudget budget;

    size_t index = latch_write_begin(&segment->sequence);
    memset((char *)segment + segment->header_size + index * segment->copy_size, 0xee, 1000);
    assert_int_equal(read_budget(segment, segment_size(CPUS), &budget), 0);
    assert_memory_equal(&budget, &sent.budget, sizeof budget);
}

TEST(every_truncation_is_refused) {
    CLEANUP(snapshot_release) struct cachebudget_snapshot sent = shaped_snapshot(SHAPE);
    AUTO_FREE struct cachebudget_segment_header *segment = written(&sent);
    struct cachebudget budget;

    for (size_t size = 1; size < segment_size(CPUS); size++) {
        AUTO_FREE void *cut = memcpy(malloc(size), segment, size);
        assert_int_equal(read_budget(cut, size, &budget), -EBADMSG);
    }
}

TEST(no_corrupt_byte_takes_the_reader_out_of_bounds) {
    CLEANUP(snapshot_release) struct cachebudget_snapshot sent = shaped_snapshot(SHAPE);
    AUTO_FREE struct cachebudget_segment_header *segment = written(&sent);
    const uint8_t values[] = {0, 1, 0x7f, 0xff};
    uint8_t *bytes = (uint8_t *)segment;
    struct cachebudget budget;
    unsigned refused = 0;

    for (size_t at = 0; at < segment_size(CPUS); at++)
        for (size_t i = 0; i < COUNT_OF(values); i++) {
            uint8_t original = bytes[at];
            bytes[at] = values[i];
            refused += read_budget(segment, segment_size(CPUS), &budget) < 0;
            bytes[at] = original;
        }
    assert_true(refused > 1000);
}

TEST(whatever_is_configured_or_capped_on_any_machine_is_read_back) {
    uint64_t seed = 1;

    for (unsigned round = 0; round < 2000; round++) {
        unsigned threads = random_in(&seed, 1, 4), cpus = random_in(&seed, 1, 40);
        struct cachebudget_snapshot *sent =
            made_snapshot((struct layout){.cpus = cpus,
                                          .core = threads,
                                          .l3 = threads * random_in(&seed, 0, 3),
                                          .package = threads * 6,
                                          .shuffle = random_in(&seed, 0, 3)});
        CLEANUP(snapshot_release) struct cachebudget_snapshot got = {0};
        AUTO_FREE void *memory = calloc(1, segment_size(cpus));
        uint32_t sequence;

        sent->machine.guest = random_in(&seed, 0, 1);
        sent->policy.max_threads = random_in(&seed, 0, cpus);
        sent->policy.sharers[random_in(&seed, L1D, L4)] = random_in(&seed, 0, 12);
        sent->policy.sizes[random_in(&seed, L1D, L4)] = random_in(&seed, 0, 2) * MIB;
        for (unsigned cpu = 0; cpu < cpus; cpu++) {
            sent->machine.cpus[cpu].isolated = random_in(&seed, 0, 1);
            sent->machine.cpus[cpu].capped_sizes[L2] = random_in(&seed, 0, 3) * MIB / 2;
        }
        machine_apply_policy(&sent->machine, &sent->policy);
        snapshot_compute(sent);
        segment_write(segment_init(memory, cpus), sent);

        assert_int_equal(segment_read(memory, segment_size(cpus), &got, &sequence), 0);
        assert_memory_equal(&got.budget, &sent->budget, sizeof got.budget);
        assert_true(policy_equal(&got.policy, &sent->policy));
        machine_apply_policy(&got.machine, &got.policy);
        assert_true(machine_equal(&got.machine, &sent->machine));
        cachebudget_snapshot_free(sent);
    }
}

static char *resize_part(char *to, const char **from, uint32_t *size, int change) {
    uint32_t new_size = *size + (uint32_t)change;

    memcpy(to, *from, MIN(*size, new_size));
    *from += *size;
    *size = new_size;
    return to + new_size;
}

/* The segment as a version would write it whose budget, and other parts, differ in length. */
static void *other_version(const struct cachebudget_segment_header *segment, int budget_change,
                           int change, size_t size) {
    struct cachebudget_segment_header layout = *segment;
    const char *from = (const char *)segment + layout.header_size + layout.copy_size;
    char *memory = memset(malloc(size), 0xee, size);

    layout.version = 7;
    layout.header_size = 128;
    layout.copy_size = (uint32_t)(size - 128) / 2;
    char *to = memory + layout.header_size + layout.copy_size;
    to = resize_part(to, &from, &layout.budget_size, budget_change);
    to = resize_part(to, &from, &layout.limits_size, change);
    to = resize_part(to, &from, &layout.policy_size, change);
    to = resize_part(to, &from, &layout.machine_size, MAX(change, 0));
    for (unsigned cpu = 0; cpu < CPUS; cpu++) {
        layout.cpu_size = segment->cpu_size;
        to = resize_part(to, &from, &layout.cpu_size, change);
    }
    return memcpy(memory, &layout, sizeof layout);
}

TEST(longer_structs_are_cut_and_shorter_ones_filled_with_zeros) {
    CLEANUP(snapshot_release) struct cachebudget_snapshot sent = shaped_snapshot(SHAPE);
    AUTO_FREE struct cachebudget_segment_header *segment = written(&sent);
    const int without_l4 = (int)offsetof(struct cachebudget, l4) - (int)sizeof(struct cachebudget);
    AUTO_FREE void *newer = other_version(segment, 40, 24, 8192);
    AUTO_FREE void *older = other_version(segment, without_l4, -16, 8192);
    struct cachebudget budget;

    assert_int_equal(read_budget(newer, 8192, &budget), 0);
    assert_memory_equal(&budget, &sent.budget, sizeof budget);
    assert_int_equal(read_budget(older, 8192, &budget), 0);
    sent.budget.threads_now = 0;
    assert_memory_equal(&budget, &sent.budget, sizeof budget);
}

TEST(a_wrong_magic_version_or_budget_is_refused) {
    CLEANUP(snapshot_release) struct cachebudget_snapshot sent = shaped_snapshot(SHAPE);
    AUTO_FREE struct cachebudget_segment_header *segment = written(&sent);
    struct cachebudget budget;

    segment->version = OLDEST_FORMAT_VERSION - 1;
    assert_int_equal(read_budget(segment, segment_size(CPUS), &budget), -EBADMSG);
    segment->version++;
    segment->magic++;
    assert_int_equal(read_budget(segment, segment_size(CPUS), &budget), -EBADMSG);
    segment->magic--;
    sent.budget.cores = 0;
    segment_write(segment, &sent);
    assert_int_equal(read_budget(segment, segment_size(CPUS), &budget), -EBADMSG);
}
