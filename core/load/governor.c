#include "core/load/governor.h"

#include "core/basics/util.h"

#define MS UINT64_C(1000000)

/* Several of the scheduler's time slices, so that a thread which shares its CPU surely waits. */
#define WINDOW_NS (25 * MS)

/* About two slices. It is enough where a mistake is undone as soon as the CPU is seen free. */
#define BORROWED_WINDOW_NS (6 * MS)

/*
 * Waiting is measured in threads, for each one above the share. A thread that shares its CPU with
 * an equal waits half of the time, and beside work at nice 5 a quarter. The threshold lies between.
 */
#define WAITING_THRESHOLD 0.35F

/* More does not count, so that a short, hard collision is not taken for lasting contention. */
#define WAITING_MAX 0.6F

/*
 * Waiting above the threshold adds up to this in 0.2 s at the least. Requests seldom overlap for so
 * long by chance, and the scheduler takes less to part two threads that woke on one CPU.
 */
#define CONFIRMED_MS 50.0F

/* A trial starts half way, so that it passes or fails in about 0.1 s. */
#define TRIAL_MS (CONFIRMED_MS / 2)

/* Between trials, which then cost below 3%. The pause also grows with the contention's age. */
#define PAUSE_MIN_NS (2000 * MS)

/* The same by the time lost, for a pool whose single calls are long. */
#define PAUSE_BY_WAIT 20

/* Only a trial finds out that work of low priority has taken over from the contention. */
#define PAUSE_MAX_NS (30000 * MS)

/* A caller that sleeps at barriers does so for half of the time at most. */
#define BUSY_CALLER_PERCENT 40

static unsigned count_of(const struct governor *governor, const struct situation *situation) {
    if (governor->phase == PHASE_FULL || governor->phase == PHASE_STUCK)
        return situation->ceiling;
    return MIN(situation->share + governor->extra, situation->ceiling);
}

static void enter(struct governor *governor, enum phase phase, unsigned extra) {
    governor->phase = phase;
    governor->extra = extra;
    governor->evidence_ms = phase == PHASE_TRIAL ? TRIAL_MS : 0;
    governor->window = (struct thread_times){0};
    governor->read_ns = 0;
}

static uint64_t runnable_ns(struct thread_times times) {
    return times.ran_ns + times.waited_ns;
}

/* Nothing if a reading failed, or if a thread has exited and taken its times along. */
static struct thread_times growth(struct thread_times from, struct thread_times to) {
    if (!from.ran_ns || to.ran_ns < from.ran_ns || to.waited_ns < from.waited_ns)
        return (struct thread_times){0};
    return (struct thread_times){to.ran_ns - from.ran_ns, to.waited_ns - from.waited_ns};
}

static void add_to_window(struct governor *governor, const struct situation *situation,
                          const struct reading *reading) {
    struct thread_times added = growth(governor->reading.all, reading->all);
    struct thread_times caller = growth(governor->reading.caller, reading->caller);
    uint64_t elapsed_ns = situation->now_ns - governor->read_ns;
    unsigned count = count_of(governor, situation);

    /* Workers that spin between requests wait too, and it costs nothing. The caller stands in. */
    if (reading->caller_id == governor->reading.caller_id &&
        runnable_ns(caller) * 100 < elapsed_ns * BUSY_CALLER_PERCENT)
        added = (struct thread_times){caller.ran_ns * count, caller.waited_ns * count};
    governor->window.ran_ns += added.ran_ns;
    governor->window.waited_ns += added.waited_ns;
}

static void shrink(struct governor *governor, const struct situation *situation,
                   uint64_t waited_ns) {
    if (governor->phase != PHASE_TRIAL)
        governor->shrunk_ns = situation->now_ns;
    uint64_t pause_ns = MAX(PAUSE_BY_WAIT * waited_ns, situation->now_ns - governor->shrunk_ns);

    governor->until_ns = situation->now_ns + MIN(MAX(pause_ns, PAUSE_MIN_NS), PAUSE_MAX_NS);
    enter(governor, PHASE_SHRUNK, 0);
}

/* Threads under a quota wait only once a period. */
static uint64_t window_ns(const struct governor *governor, const struct situation *situation) {
    return MAX(situation->period_ns,
               governor->phase == PHASE_BORROWED ? BORROWED_WINDOW_NS : WINDOW_NS);
}

static void judge_window(struct governor *governor, const struct situation *situation) {
    unsigned count = count_of(governor, situation);
    uint64_t length_ns = runnable_ns(governor->window) / count;
    uint64_t waited_ns = governor->window.waited_ns;

    if (length_ns < window_ns(governor, situation) / 2)
        return;
    governor->window = (struct thread_times){0};
    unsigned suspects = count > situation->share ? count - situation->share : count;
    float waiting = (float)(int64_t)waited_ns / (float)(int64_t)(length_ns * suspects);
    float excess = MIN(waiting, WAITING_MAX) - WAITING_THRESHOLD;
    governor->evidence_ms = MAX(0, governor->evidence_ms + excess * (float)(length_ns / MS));

    bool waits = governor->phase == PHASE_BORROWED ? excess > 0
                                                   : governor->evidence_ms >= CONFIRMED_MS;
    if (waits && governor->phase == PHASE_SHRUNK) {
        /* Pools of all processes are bound to the same first CPUs, and leave the others idle. */
        enter(governor, PHASE_STUCK, 0);
        governor->until_ns = situation->now_ns + PAUSE_MAX_NS;
    } else if (waits) {
        shrink(governor, situation, waited_ns / count);
    } else if (governor->phase == PHASE_TRIAL && governor->evidence_ms == 0) {
        enter(governor, count < situation->ceiling ? PHASE_TRIAL : PHASE_FULL, 2 * governor->extra);
    }
}

static bool needs_times(const struct governor *governor, const struct situation *situation) {
    return governor->phase == PHASE_SHRUNK ? situation->is_pinned : governor->phase != PHASE_STUCK;
}

static void measure(struct governor *governor, const struct situation *situation,
                    const struct gauges *gauges) {
    struct reading reading = gauges->read_times(gauges->context);
    bool can_compare = governor->read_ns;

    if (can_compare)
        add_to_window(governor, situation, &reading);
    governor->reading = reading;
    governor->read_ns = situation->now_ns;
    if (can_compare)
        judge_window(governor, situation);
}

/* All that is runnable on the host may be on our CPUs, so at least the rest of those is idle. */
static void look_for_idle_cpus(struct governor *governor, const struct situation *situation,
                               const struct gauges *gauges) {
    unsigned runnable = gauges->count_runnable(gauges->context);

    if (!runnable || runnable >= situation->cpus || situation->is_pinned)
        return;
    governor->spin = SPIN_SHORT;

    unsigned usable = situation->cpus - runnable + 1; /* with the caller's own */
    /* Under a quota, idle CPUs are not ours to take. */
    if (!situation->period_ns && MIN(usable, situation->ceiling) > count_of(governor, situation))
        enter(governor, PHASE_BORROWED, usable - situation->share);
}

static void end_pause(struct governor *governor) {
    /* One thread at first, so that the trials of many processes do not crowd them all. */
    enter(governor, governor->phase == PHASE_STUCK ? PHASE_FULL : PHASE_TRIAL, 1);

    /* With no CPU idle, a worker that has slept wakes on its caller's, and both wait. */
    governor->spin = SPIN_LONG;
}

unsigned governor_update(struct governor *governor, const struct situation *situation,
                         const struct gauges *gauges) {
    if (situation->share >= situation->ceiling) {
        *governor = (struct governor){0};
        return situation->ceiling;
    }
    /* Followers that spin hide idle CPUs from each other, so they all stop at once. */
    if (governor->spin == SPIN_UNTRIED && situation->among_followers && !situation->is_pinned)
        governor->spin = SPIN_SHORT;

    bool is_due = governor->read_ns &&
                  situation->now_ns - governor->read_ns >= window_ns(governor, situation);
    if (is_due)
        measure(governor, situation, gauges);
    if ((is_due && governor->spin != SPIN_SHORT) ||
        (!situation->period_ns && count_of(governor, situation) < situation->ceiling))
        look_for_idle_cpus(governor, situation, gauges);
    if ((governor->phase == PHASE_SHRUNK || governor->phase == PHASE_STUCK) &&
        situation->now_ns >= governor->until_ns)
        end_pause(governor);
    if (!governor->read_ns && needs_times(governor, situation))
        measure(governor, situation, gauges);
    return count_of(governor, situation);
}
