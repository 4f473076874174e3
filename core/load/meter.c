#include "core/load/meter.h"

#include "core/basics/util.h"

/* A caller that sleeps at barriers does so for half of the time at most. */
#define BUSY_CALLER_PERCENT 40

/* A team is crowded if so many of its threads wait: more than the kernel's own work accounts for.
 */
#define CROWDED_THREADS 0.25F
#define CROWDED_PART 0.02F

/* Calls differ, so a mean needs many. */
#define ENOUGH_MS 150

/* A program may go on to other work, so older calls fade. */
#define MEMORY_MS 250

static uint64_t runnable_ns(struct thread_times times) {
    return times.ran_ns + times.waited_ns;
}

/* Nothing if a reading failed, or if a thread has exited and taken its times along. */
static struct thread_times growth(struct thread_times from, struct thread_times to) {
    if (!from.ran_ns || to.ran_ns < from.ran_ns || to.waited_ns < from.waited_ns)
        return (struct thread_times){0};
    return (struct thread_times){to.ran_ns - from.ran_ns, to.waited_ns - from.waited_ns};
}

static struct window window_of(struct thread_times times, unsigned count) {
    float length_ms = in_ms(MAX(1, runnable_ns(times) / count));
    float waiting = in_ms(times.waited_ns) / length_ms;

    return (struct window){length_ms, waiting,
                           waiting >= MAX(CROWDED_THREADS, CROWDED_PART * (float)count)};
}

static void add_calls(struct calls *calls, struct calls added) {
    float kept = calls->busy_ms > MEMORY_MS ? MEMORY_MS / calls->busy_ms : 1;

    calls->count = calls->count * kept + added.count;
    calls->cpu_ms = calls->cpu_ms * kept + added.cpu_ms;
    calls->busy_ms = calls->busy_ms * kept + added.busy_ms;
}

float meter_add(struct meter *meter, const struct reading *reading, uint64_t now_ns, unsigned count,
                unsigned share) {
    struct thread_times added = growth(meter->reading.all, reading->all);
    struct thread_times caller = growth(meter->reading.caller, reading->caller);
    float rest_ms = 0;

    if (caller.ran_ns && reading->caller_id == meter->reading.caller_id) {
        uint64_t elapsed_ns = now_ns - meter->read_ns;
        bool has_rested = runnable_ns(caller) * 100 < elapsed_ns * BUSY_CALLER_PERCENT;

        if (has_rested || count == 1) /* one thread has no barrier to sleep at */
            rest_ms = in_ms(elapsed_ns - MIN(runnable_ns(caller), elapsed_ns));
        /* Workers that spin between requests wait too, at no cost. The caller stands in. */
        if (has_rested)
            added = (struct thread_times){caller.ran_ns * count, caller.waited_ns * count};
        struct calls calls = {(float)MAX(1, reading->calls - meter->reading.calls),
                              in_ms(caller.ran_ns * count), in_ms(runnable_ns(caller))};
        if (count == 1 || !window_of(added, count).is_crowded) { /* one thread spins for no other */
            calls.busy_ms *= (float)count / (float)share;
            add_calls(&meter->free, calls);
        } else if (count > share)
            add_calls(&meter->crowded, calls);
    }
    meter->window.ran_ns += added.ran_ns;
    meter->window.waited_ns += added.waited_ns;
    meter->reading = *reading;
    meter->read_ns = now_ns;
    return rest_ms;
}

bool meter_take_window(struct meter *meter, unsigned count, uint64_t least_ns,
                       struct window *window) {
    if (runnable_ns(meter->window) < least_ns * count)
        return false;
    *window = window_of(meter->window, count);
    meter->window = (struct thread_times){0};
    return true;
}

void meter_restart(struct meter *meter) {
    *meter = (struct meter){.free = meter->free, .crowded = meter->crowded};
}

bool meter_has_enough(const struct calls *calls) {
    return calls->busy_ms >= ENOUGH_MS;
}

bool meter_knows_calls(const struct meter *meter) {
    return meter_has_enough(&meter->free) && meter_has_enough(&meter->crowded);
}

float meter_waste(const struct meter *meter) {
    return meter->crowded.cpu_ms / meter->crowded.count / (meter->free.cpu_ms / meter->free.count);
}

/* By the calls, but a machine's speed drifts: no more than their CPU time can account for. */
float meter_crowded_speed(const struct meter *meter) {
    const struct calls *free = &meter->free, *crowded = &meter->crowded;

    return MIN(crowded->count / free->count, crowded->cpu_ms / free->cpu_ms) * free->busy_ms /
           crowded->busy_ms;
}
