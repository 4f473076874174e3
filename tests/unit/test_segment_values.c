/* A well-formed segment whose numbers no machine could have is refused, not handed to callers. */
#include "core/basics/number.h"
#include "core/budget/segment.h"
#include "tests/unit/unit.h"

static int read_back(const struct cachebudget_snapshot *sent) {
    CLEANUP(snapshot_release) struct cachebudget_snapshot got = {0};
    size_t size = segment_size(sent->machine.cpu_count);
    AUTO_FREE void *memory = calloc(1, size);
    uint32_t sequence;

    segment_write(segment_init(memory, sent->machine.cpu_count), sent);
    return segment_read(memory, size, &got, &sequence);
}

#define assert_refused_with(good, field, value)                                                    \
    do {                                                                                           \
        struct cachebudget_snapshot bad = *(good);                                                 \
        bad.field = (value);                                                                       \
        assert_int_equal(read_back(&bad), -EBADMSG);                                               \
    } while (0)

ROOT_TEST(impossible_numbers_are_refused) {
    fake_machine(root, (struct shape){1, 1, 2, 2});
    struct cachebudget_snapshot *good = fake_snapshot(root, CACHEBUDGET_IGNORE_AFFINITY);

    assert_int_equal(read_back(good), 0);
    assert_refused_with(good, budget.fill, 0);
    assert_refused_with(good, budget.threads_ceil, 1);
    assert_refused_with(good, policy.sharers[L2], CACHEBUDGET_MAX_CPUS + 1);
    assert_refused_with(good, budget.local, CACHE_SIZE_MAX + 1);
    assert_refused_with(good, budget.last, CACHE_SIZE_MAX + 1);
    assert_refused_with(good, budget.l2.per_core, 0);
    assert_refused_with(good, budget.l2.per_core, MIB + 1);
    assert_refused_with(good, budget.l2.instances, 0);
    assert_refused_with(good, budget.l2.instances, 5);
    assert_refused_with(good, budget.l3.line, 0);
    assert_refused_with(good, budget.l3.total, 16 * MIB + 1);
    assert_refused_with(good, budget.l3.reach, UINT64_MAX);
    assert_refused_with(good, budget.l4.instances, 1);
    assert_refused_with(good, machine.cautious_local, CACHE_SIZE_MAX + 1);
    assert_refused_with(good, machine.cautious_last, CACHE_SIZE_MAX + 1);
    cachebudget_snapshot_free(good);
}
