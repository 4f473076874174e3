/*
 * latch.h on a model of memory as weak as C11 allows, where a missing fence shows on any CPU.
 *
 * A writer never depends on a reader, so it runs first, and its stores are recorded. A read then
 * runs once for every choice of the stores that its loads could see.
 */
#include "tests/unit/unit.h"

#define WRITES 4
#define BYTES 2
#define STEPS_MAX 64

static struct {
    uint32_t sequence;
    uint8_t copies[2][BYTES]; /* each byte holds the number of its write */
} shared;

/* Time counts stores. Who acquires a store sees all those up to the time that it `releases`. */
static struct store {
    const void *address;
    uint32_t value;
    unsigned releases;
} stores[STEPS_MAX];

static struct writer {
    unsigned now, fenced;
    uint8_t published[STEPS_MAX]; /* the last whole write, at each time */
} writer;

static struct reader {
    bool is_running;
    unsigned until;          /* the writer has come no further, and may be dead */
    unsigned known, pending; /* it sees all up to `known`, and up to `pending` after a fence */
    unsigned loads, seen[STEPS_MAX];
} reader;

static struct choice { unsigned taken, count; } choices[STEPS_MAX];

static bool acquires(int order) {
    return order == __ATOMIC_ACQUIRE || order == __ATOMIC_ACQ_REL || order == __ATOMIC_SEQ_CST;
}

static bool releases(int order) {
    return order == __ATOMIC_RELEASE || order == __ATOMIC_ACQ_REL || order == __ATOMIC_SEQ_CST;
}

static void fence(int order) {
    if (reader.is_running && acquires(order))
        reader.known = MAX(reader.known, reader.pending);
    if (!reader.is_running && releases(order))
        writer.fenced = writer.now;
}

static void store(const void *address, uint32_t value, int order) {
    if (reader.is_running)
        return;
    unsigned now = ++writer.now;
    stores[now] = (struct store){address, value, releases(order) ? now : writer.fenced};
    writer.published[now] = writer.published[now - 1];
}

static uint32_t load(const void *address, uint32_t latest, int order) {
    unsigned oldest = reader.known, candidates[STEPS_MAX] = {0}, count = 1;

    if (!reader.is_running)
        return latest;
    assert_true(reader.loads < STEPS_MAX);
    /* No load goes back behind an earlier one of the same address. */
    for (unsigned i = 0; i < reader.loads; i++)
        if (stores[reader.seen[i]].address == address)
            oldest = MAX(oldest, reader.seen[i]);
    for (unsigned time = 1; time <= reader.until; time++)
        if (stores[time].address == address)
            candidates[time <= oldest ? 0 : count++] = time;

    choices[reader.loads].count = count;
    unsigned time = reader.seen[reader.loads] = candidates[choices[reader.loads].taken];
    reader.loads++;
    reader.pending = MAX(reader.pending, stores[time].releases);
    if (acquires(order))
        reader.known = MAX(reader.known, stores[time].releases);
    return stores[time].value;
}

#define __atomic_thread_fence fence
#define __atomic_load_n(address, order) load(address, (uint32_t)(*(address)), order)
#define __atomic_store_n(address, value, order)                                                    \
    (*(address) = (__typeof__(*(address)))(value), store(address, (uint32_t)(*(address)), order))
#define LATCH_COPIES_ATOMICALLY
#include "core/budget/latch.h"

/* Write number `dying` ends after that many bytes, and the next writer repairs nothing. */
static void write_all(unsigned dying, size_t bytes) {
    memset(&shared, 0, sizeof shared);
    writer = (struct writer){0};
    reader.is_running = false;
    for (uint8_t number = 1; number <= WRITES; number++) {
        uint8_t data[BYTES];
        memset(data, number, sizeof data);
        latch_copy(shared.copies[latch_write_begin(&shared.sequence)], data,
                   number == dying ? bytes : sizeof data);
        if (number != dying) {
            latch_write_end(&shared.sequence);
            writer.published[writer.now] = number;
        }
    }
}

static void read_once(unsigned since, unsigned until) {
    uint8_t data[BYTES];
    bool is_current = false;

    reader = (struct reader){.is_running = true, .until = until, .known = since};
    uint32_t seen = latch_read_begin(&shared.sequence);
    latch_copy(data, shared.copies[seen & 1], sizeof data);
    if (latch_read_retry(&shared.sequence, seen)) {
        /* So a dead writer holds nobody up. */
        assert_int_not_equal(writer.published[since], writer.published[until]);
        return;
    }
    assert_int_equal(data[0], data[1]);
    for (unsigned time = since; time <= until; time++)
        is_current |= data[0] == writer.published[time];
    assert_true(is_current);
}

/* Counts through the choices of the last read, like an odometer. */
static bool choose_next(void) {
    for (unsigned i = reader.loads; i-- > 0; choices[i].taken = 0)
        if (++choices[i].taken < choices[i].count)
            return true;
    return false;
}

static void read_in_every_way(void) {
    for (unsigned until = 0; until <= writer.now; until++)
        for (unsigned since = 0; since <= until; since++)
            do
                read_once(since, until);
            while (choose_next());
}

TEST(a_read_is_whole_and_current_wherever_a_writer_dies) {
    for (unsigned dying = 0; dying <= WRITES; dying++)
        for (size_t bytes = 0; bytes <= BYTES; bytes++) {
            write_all(dying, bytes);
            read_in_every_way();
            assert_int_equal(shared.sequence, WRITES - (dying > 0));
        }
}
