/*
 * A quiet machine with an L1d of 24 KiB and an L2 of 256 KiB, in place of cli/measure/timer.c.
 * Its loads are slow, so that five of its seconds pass quickly. With $STOPPED_AT_MS, the
 * process loses the CPU at that time, for five seconds.
 */
#include <stdlib.h>

#include "cli/measure/timer.h"
#include "core/basics/util.h"

#define LINE 64

static uint64_t now_ns;

uint64_t timer_now_ns(void) {
    const char *stop_ms = getenv("STOPPED_AT_MS");
    bool was_stopped = stop_ms && now_ns / 1000000 >= strtoull(stop_ms, NULL, 10);

    return now_ns + (was_stopped ? UINT64_C(5000000000) : 0);
}

double timer_time_loads(void **position, size_t loads) {
    size_t lines = 1;

    for (void *at = **(void ***)position; at != *position; at = *(void **)at)
        lines++;
    uint64_t ns = lines * LINE <= 24 * KIB ? 10 : lines * LINE <= 256 * KIB ? 40 : 600;
    now_ns += ns * loads;
    return (double)ns;
}
