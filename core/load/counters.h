/* From the kernel's running totals to usage. */
#pragma once

#include <string.h>

#include "core/load/model.h"

/* /proc/stat counts in hundredths of a second on every architecture that we build for. */
#define TICKS_A_SECOND 100

/* An idle CPU's count may fall short by one tick, and a little for the time that reading takes. */
#define ROUNDING_TICKS 1.05F

/* The readings nearest to a second apart hold one remote tick of each CPU, nearly always. */
#define LATE_WINDOW_MS 950

/*
 * The usage since the last reading, or 0 for the first. The kernel adds to a running task's total
 * at each timer tick, so the time must come from the coarse clock, which moves with that tick.
 */
static inline float counter_update(struct counter *counter, uint64_t ns, uint32_t coarse_now_ms) {
    uint32_t elapsed_ms = coarse_now_ms - counter->read_ms;
    bool has_usage = counter->is_known && elapsed_ms && ns > counter->ns;
    float usage = has_usage ? (float)(int64_t)(ns - counter->ns) / ((float)elapsed_ms * 1e6F) : 0;

    *counter = (struct counter){ns, coarse_now_ms, true};
    return usage;
}

/*
 * Under nohz_full, the scheduler adds to the total of a thread that keeps its CPU, and to those of
 * its cgroups, only at a remote tick once a second. So this is the usage over the last second.
 */
static inline float late_counter_update(struct counter *counter, struct counter *history,
                                        uint64_t ns, uint32_t coarse_now_ms) {
    unsigned age = 0;

    memmove(history + 1, history, (HISTORY_LENGTH - 1) * sizeof *history);
    history[0] = *counter;
    while (age + 1 < HISTORY_LENGTH && history[age + 1].is_known &&
           coarse_now_ms - history[age].read_ms < LATE_WINDOW_MS)
        age++;
    *counter = history[age];
    return counter_update(counter, ns, coarse_now_ms);
}

static inline void node_usage_update(const struct model *model, struct node *node, uint64_t ns,
                                     uint32_t coarse_now_ms) {
    node->usage = model->is_nohz_full
                      ? late_counter_update(&node->counter, node->history, ns, coarse_now_ms)
                      : counter_update(&node->counter, ns, coarse_now_ms);
}

/* `late_ns` is the scheduler's total, which is exactly as late as those of its cgroups. */
static inline void follower_usage_update(const struct model *model, struct follower *follower,
                                         uint64_t ns, uint64_t late_ns, uint32_t coarse_now_ms) {
    follower->usage = counter_update(&follower->counter, ns, coarse_now_ms);
    if (model->is_nohz_full)
        follower->uncounted =
            follower->usage -
            late_counter_update(&follower->late_counter, follower->history, late_ns, coarse_now_ms);
}

/* `free_ticks` is the time that no task had. */
static inline void cpu_sample_update(struct cpu_sample *cpu, uint64_t free_ticks, float seconds) {
    float ticks = seconds * TICKS_A_SECOND;
    float busy_ticks = ticks - (float)(int64_t)(free_ticks - cpu->free_ticks);

    cpu->busy =
        busy_ticks > ROUNDING_TICKS && free_ticks >= cpu->free_ticks ? busy_ticks / ticks : 0;
    cpu->free_ticks = free_ticks;
    cpu->is_online = true;
}
