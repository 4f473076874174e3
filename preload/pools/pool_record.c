/* What the record says of a live pool. */
#include "core/basics/util.h"
#include "preload/budget.h"
#include "preload/pools/pool.h"
#include "preload/pools/setters.h"
#include "preload/runtimes/count.h"
#include "preload/runtimes/defaults.h"

void pool_leave_whole(const struct pool *pool, const struct object *object,
                      enum pool_reason reason) {
    record_note(&(struct note){pool->name, PART_WHOLE, STAGE_FOUND, reason, object->name,
                               .is_on_openmp = pool->is_on_openmp});
}

/* What the library would have had, where it has `own`, which may be our count at start. */
static long without_us(const struct pool *pool, int own) {
    int cpus = pool_unlowered(pool, own);

    if (pool->runtime && runtime_given(pool->runtime) == own)
        return runtime_own(pool->runtime);
    return cpus > own ? MAX(own, default_count(cpus, pool->is_per_core, pool->reads_quota))
                      : default_count(own, false, pool->reads_quota);
}

static enum pool_reason refine(const struct pool *pool, int count, int allowed,
                               enum pool_reason reason) {
    if (reason_state(reason) == POOL_LIVE && allowed && count > allowed)
        return REASON_WHOLE_FOR_NOW;
    if (reason == REASON_FOLLOWS && pool->ignores_load)
        return REASON_FOLLOWS_LIMITS;
    if (reason == REASON_FOLLOWS && count == allowed && allowed < (int)threads_ceiling())
        return REASON_GIVES_WAY;
    return reason;
}

void pool_record(struct pool *pool, int own, int count, unsigned allowed, enum pool_reason reason) {
    union pool_status call = {
        {(uint16_t)own, (uint16_t)count, (uint16_t)allowed, .reason = (uint8_t)reason}};

    if (call.word == __atomic_load_n(&pool->recorded.word, __ATOMIC_RELAXED)) {
        record_catch_up();
        return;
    }
    __atomic_store_n(&pool->recorded.word, call.word, __ATOMIC_SEQ_CST);
    long unaided = own ? without_us(pool, own) : 0;
    record_note(&(struct note){
        pool->name, pool->part, STAGE_CALLED, refine(pool, count, (int)allowed, reason), NULL,
        unaided, preload_is_dry_run() ? unaided : count, allowed, pool->is_on_openmp});
    /* Another thread's note may have come before ours, so the next call writes a new one. */
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    if (__atomic_load_n(&pool->recorded.word, __ATOMIC_RELAXED) != call.word)
        __atomic_store_n(&pool->recorded.word, 0, __ATOMIC_RELAXED);
}

int pool_settle(struct pool *pool, int own, int count, unsigned allowed) {
    setters_note_work();
    pool_record(pool, own, count, allowed, budget_mode());
    return preload_is_dry_run() ? own : count;
}
