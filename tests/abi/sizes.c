/*
 * Uses every call that returns a struct without its size. It is compiled with the headers of a
 * later release, whose structs end in `appended`.
 */
#undef NDEBUG
#include <assert.h>

#include "cachebudget-plan.h"

#define ASSERT_ENDS_IN_ZEROS(pointer)                                                              \
    for (size_t i = 0; i < sizeof(pointer)->appended; i++)                                         \
    assert((pointer)->appended[i] == 0)

int main(void) {
    const struct cachebudget_place_options options = {.workers = 3};
    struct cachebudget_client *client;
    struct cachebudget_snapshot *snapshot;
    struct cachebudget_placement *placement;

    assert(cachebudget_open(&client, 0) == 0 && cachebudget_snapshot_take(client, &snapshot) == 0);
    assert(cachebudget_place(snapshot, &options, sizeof options, &placement, NULL) == 0);
    const struct cachebudget *budget = cachebudget_snapshot_budget(snapshot);
    const struct cachebudget_worker *worker = cachebudget_placement_worker(placement, 0);
    const struct cachebudget_cpu *cpu = cachebudget_snapshot_cpu(snapshot, worker->cpu);

    assert(budget->threads >= 1 && cpu->online && cpu->caches[1].size >= budget->l2.size);
#ifndef __clang_analyzer__ /* the linter reads today's headers */
    ASSERT_ENDS_IN_ZEROS(budget);
    ASSERT_ENDS_IN_ZEROS(cpu);
    ASSERT_ENDS_IN_ZEROS(worker);
#endif
    return 0;
}
