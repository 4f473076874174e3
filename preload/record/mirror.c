#include "preload/record/mirror.h"

#include <linux/memfd.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "core/basics/process.h"
#include "core/basics/util.h"
#include "preload/sandbox.h"
#include "preload/stack.h"

/* An update takes system calls, so a pool that changes without pause gets one in this time. */
#define INTERVAL_MS 100
#define BURST 32

static uint32_t stale; /* a bit for each entry */
static enum need {
    NEED_UNKNOWN,
    NEEDED,
    UNNEEDED
} need;
static void *mappings[RECORD_POOLS];

_Static_assert(RECORD_POOLS <= 32, "a set of entries is one word");

void mirror_mark(size_t index) {
    /* Pairs with update(). */
    __atomic_fetch_or(&stale, 1U << index, __ATOMIC_RELEASE);
}

static char *put_hex(char *to, const void *bytes, size_t size) {
    for (const uint8_t *byte = bytes; size--; byte++) {
        *to++ = "0123456789abcdef"[*byte >> 4];
        *to++ = "0123456789abcdef"[*byte & 15];
    }
    return to;
}

/* The mapping alone keeps the file, which is empty and takes no page. */
static void replace(uint8_t index, const struct pool_entry *entry) {
    char name[sizeof RECORD_MIRROR + 2 * (1 + sizeof *entry)];

    *put_hex(put_hex(stpcpy(name, RECORD_MIRROR), &index, 1), entry, sizeof *entry) = '\0';
    AUTO_CLOSE int fd = (int)syscall(SYS_memfd_create, name, MFD_CLOEXEC);
    void *mapping = fd < 0 ? MAP_FAILED : mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
    void *old = NULL;

    if (mapping == MAP_FAILED)
        mirror_mark(index);
    else
        old = __atomic_exchange_n(&mappings[index], mapping, __ATOMIC_RELAXED);
    if (old)
        munmap(old, 1);
}

static enum need read_need(void) {
    CLEANUP(tree_release) struct tree tree = {0};

    return yama_scope(&tree) ? NEEDED : tree.ran_out ? NEED_UNKNOWN : UNNEEDED;
}

static void update(void *context) {
    const struct pool_entry *entries = context;
    DEFER_CANCEL;

    if (__atomic_load_n(&need, __ATOMIC_RELAXED) == NEED_UNKNOWN)
        __atomic_store_n(&need, read_need(), __ATOMIC_RELAXED);
    if (__atomic_load_n(&need, __ATOMIC_RELAXED) != NEEDED || !sandbox_allows_memfd())
        return;
    for (uint32_t left = __atomic_exchange_n(&stale, 0, __ATOMIC_ACQUIRE); left; left &= left - 1)
        replace((uint8_t)__builtin_ctz(left), &entries[__builtin_ctz(left)]);
}

/* Each update takes INTERVAL_MS from the time that has passed, of which BURST can be saved up. */
static bool take_turn(void) {
    static uint32_t spent_ms;
    uint32_t now_ms = coarse_ms(), spent = __atomic_load_n(&spent_ms, __ATOMIC_RELAXED);
    uint32_t saved_ms = spent ? MIN(now_ms - spent, BURST * INTERVAL_MS) : BURST * INTERVAL_MS;

    return saved_ms >= INTERVAL_MS &&
           __atomic_compare_exchange_n(&spent_ms, &spent, now_ms - saved_ms + INTERVAL_MS, false,
                                       __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

void mirror_update(const struct pool_entry *entries, bool may_wait) {
    if (__atomic_load_n(&need, __ATOMIC_RELAXED) != UNNEEDED &&
        __atomic_load_n(&stale, __ATOMIC_RELAXED) && !sandbox_is_closed() &&
        (!may_wait || take_turn()))
        call_on_own_stack(update, (void *)entries);
}
