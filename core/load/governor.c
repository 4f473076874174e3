#include "core/load/governor.h"

#include "core/basics/util.h"

#define MS UINT64_C(1000000)

/* Several of the scheduler's time slices, so that a thread which shares its CPU surely waits. */
#define WINDOW_NS (25 * MS)

/*
 * Waiting is measured in threads, for each one above the share. A thread that shares its CPU with
 * an equal waits half of the time, and beside work at nice 5 a quarter. The threshold lies between.
 */
#define WAITING_THRESHOLD 0.35F

/*
 * Each millisecond of work adds its waiting above the threshold to the debt, or pays some off. This
 * is the most that it adds, so the debt grows only if threads wait for three quarters of the time.
 * With fewer collisions than that, all the threads are still faster.
 */
#define LOSS 0.1F

/*
 * A pool that spins for partners which have no CPU is wasteful: its crowded calls take this many
 * times the CPU time, which one that yields stays below. It cannot afford to wait half of the time.
 */
#define WASTEFUL 2.2F
#define WASTEFUL_LOSS 0.35F

/*
 * A pool whose crowded calls are not known to be slower than this is patient for 0.7 s. Beside work
 * at nice 19 a worker wakes on its caller's CPU, and the scheduler takes up to 0.4 s to part them.
 * And two servers at 70% load overlap about that long, which costs less than to shrink and grow.
 */
#define PATIENT_SPEED 0.7F
#define PATIENT_LOSS 0.035F
#define PATIENT_DEBT_MS 8.0F

/* A pool shrinks at this debt, after 0.25 s at LOSS. Requests seldom overlap so long by chance. */
#define DEBT_LIMIT_MS 25.0F

/* While it is shrunk, debt lapses at this part of the time. That bounds what trials may cost. */
#define LAPSE 0.06F

/* Debt lapses to here, so that a trial which is bound to fail does so in 0.1 s at LOSS. */
#define TRIAL_DEBT_MS 17.0F

/* Between trials while no CPU is idle. The pause also grows with the contention's age. */
#define PAUSE_MIN_NS (3000 * MS)

/* Only a trial finds out that work of low priority has taken over from the contention. */
#define PAUSE_MAX_NS (10000 * MS)

/* Crowded calls must be this much faster to keep the ceiling, as the means are rough. */
#define KEPT_SPEED 1.1F

/* A program may go on to other calls. To compare again costs 0.4 s at the share, so it gets rarer.
 */
#define KEPT_GROWTH 4
#define KEPT_MAX_NS (200000 * MS)

/* The workers that a pool has given up spin on for 0.2 s, and are in its way till then. */
#define SPIN_NS (220 * MS)

/* Shares rise once the spinning stops. Were it to start again at once, they would flap. */
#define SHORT_SPIN_NS (10000 * MS)

/* The kernel counts a running thread's time only at each tick, so less may be no rest at all. */
#define REST_MIN_MS 10.0F

static unsigned count_of(const struct governor *governor, const struct situation *situation) {
    if (governor->phase == PHASE_FULL || governor->phase == PHASE_KEPT)
        return situation->ceiling;
    return MIN(situation->share + governor->extra, situation->ceiling);
}

static float debt_at(const struct governor *governor, uint64_t now_ns) {
    if (governor->phase != PHASE_SHRUNK)
        return governor->debt_ms;
    return MAX(TRIAL_DEBT_MS, governor->debt_ms - LAPSE * in_ms(now_ns - governor->entered_ns));
}

static void enter(struct governor *governor, uint64_t now_ns, enum phase phase, unsigned extra) {
    governor->debt_ms = phase == PHASE_KEPT ? 0 : debt_at(governor, now_ns);
    governor->phase = phase;
    governor->extra = extra;
    governor->entered_ns = now_ns;
    meter_restart(&governor->meter);
}

/* It lasts as long as the contention had before it, since an old one is likely to go on. */
static bool pause_is_over(const struct governor *governor, uint64_t now_ns) {
    uint64_t age_ns = governor->entered_ns - governor->contended_ns;

    return now_ns - governor->entered_ns >= MIN(MAX(age_ns, PAUSE_MIN_NS), PAUSE_MAX_NS);
}

/* What one follower would win by threads that wait, the others would lose. */
static bool waiting_pays(const struct governor *governor, const struct situation *situation,
                         float least_speed) {
    return !situation->among_followers && meter_knows_calls(&governor->meter) &&
           meter_crowded_speed(&governor->meter) >= least_speed;
}

static void shrink(struct governor *governor, uint64_t now_ns) {
    if (!governor->contended_ns)
        governor->contended_ns = now_ns;
    governor->keeps_spinning = false;
    governor->meter.free = (struct calls){0}; /* to be measured at the share */
    enter(governor, now_ns, PHASE_SHRUNK, 0);
}

/* Two followers lose little by a crowd, and more by shrinking out of step. Four lose much by it. */
static bool is_pair(const struct situation *situation) {
    return situation->among_followers && situation->others <= 1;
}

static float most_loss(const struct governor *governor, const struct situation *situation) {
    const struct meter *meter = &governor->meter;
    bool may_be_low_priority = !situation->among_followers || governor->keeps_spinning;

    if (governor->waste >= WASTEFUL)
        return WASTEFUL_LOSS;
    if (meter_knows_calls(meter) && meter_crowded_speed(meter) < PATIENT_SPEED)
        return LOSS;
    return may_be_low_priority || is_pair(situation) ? PATIENT_LOSS : LOSS;
}

static float loss_in(const struct governor *governor, const struct situation *situation,
                     struct window window) {
    float count = (float)count_of(governor, situation);
    float waste = window.is_crowded ? MAX(1, governor->waste) : 1;
    float useful = (count - window.waiting) / waste;

    return MIN((count - useful) / (count - (float)situation->share) - WAITING_THRESHOLD,
               most_loss(governor, situation));
}

static void judge(struct governor *governor, const struct situation *situation,
                  struct window window) {
    float loss_ms = loss_in(governor, situation, window) * window.length_ms;
    /* However long a call was, its debt lapses within the longest pause. */
    float most_ms = DEBT_LIMIT_MS + LAPSE * in_ms(PAUSE_MAX_NS);

    governor->debt_ms = MIN(MAX(0, governor->debt_ms + loss_ms), most_ms);
    if (governor->debt_ms >= DEBT_LIMIT_MS) {
        shrink(governor, situation->now_ns);
    } else if (governor->debt_ms == 0 && count_of(governor, situation) < situation->ceiling) {
        governor->debt_ms = TRIAL_DEBT_MS;
        enter(governor, situation->now_ns, PHASE_TRIAL, 2 * governor->extra);
    } else if (governor->debt_ms == 0) {
        governor->phase = PHASE_FULL;
        governor->contended_ns = 0;
    }
}

/* A wasteful pool loses more in a crowd. Under a quota, nobody takes the CPUs of one that rests. */
static bool keeps_in_step(const struct governor *governor, const struct situation *situation) {
    return is_pair(situation) && !situation->period_ns && governor->waste < WASTEFUL;
}

/*
 * While one of a pair rests, the other takes its CPUs and pays off its debt. It must do the same: a
 * small team beside a large one is slower than two small ones, and than two large ones.
 */
static void credit_rest(struct governor *governor, const struct situation *situation,
                        float rest_ms) {
    if (governor->phase == PHASE_SHRUNK)
        enter(governor, situation->now_ns, PHASE_TRIAL, situation->ceiling - situation->share);
    governor->debt_ms = MAX(0, governor->debt_ms - WAITING_THRESHOLD * rest_ms);
}

static void measure(struct governor *governor, const struct situation *situation,
                    const struct gauges *gauges) {
    /* Threads under a quota wait only once a period. */
    uint64_t window_ns = MAX(situation->period_ns, WINDOW_NS);
    unsigned count = count_of(governor, situation);
    struct meter *meter = &governor->meter;
    struct window window;

    if (meter->read_ns && situation->now_ns - meter->read_ns < window_ns)
        return;
    struct reading reading = gauges->read_threads(gauges->context);
    float rest_ms = meter_add(meter, &reading, situation->now_ns, count, situation->share);
    if (meter_knows_calls(meter))
        governor->waste = meter_waste(meter);
    if (rest_ms >= REST_MIN_MS && keeps_in_step(governor, situation))
        credit_rest(governor, situation, rest_ms);
    if ((governor->phase == PHASE_FULL || governor->phase == PHASE_TRIAL) &&
        meter_take_window(meter, count, window_ns / 2, &window))
        judge(governor, situation, window);
}

/* At the share, only to notice a rest, or until the speed there is known. */
static bool needs_measuring(const struct governor *governor, const struct situation *situation) {
    return governor->phase != PHASE_SHRUNK || keeps_in_step(governor, situation) ||
           (situation->now_ns - governor->entered_ns >= SPIN_NS &&
            !meter_has_enough(&governor->meter.free));
}

/* All that is runnable on the host may be on our CPUs, so at least the rest of those is idle. */
static void look_for_idle_cpus(struct governor *governor, const struct situation *situation,
                               const struct gauges *gauges) {
    unsigned runnable = gauges->count_runnable(gauges->context);

    if (!runnable || runnable >= situation->cpus)
        return;
    unsigned usable = situation->cpus - runnable + 1; /* with the caller's own */
    if (usable > count_of(governor, situation))
        enter(governor, situation->now_ns, PHASE_TRIAL, usable - situation->share);
}

static void try_more(struct governor *governor, const struct situation *situation,
                     const struct gauges *gauges) {
    uint64_t now_ns = situation->now_ns;
    bool is_shrunk = governor->phase == PHASE_SHRUNK;

    if (is_shrunk && waiting_pays(governor, situation, KEPT_SPEED)) {
        governor->kept_ns = MIN(MAX(KEPT_GROWTH * governor->kept_ns, PAUSE_MIN_NS), KEPT_MAX_NS);
        enter(governor, now_ns, PHASE_KEPT, 0);
    } else if (debt_at(governor, now_ns) >= DEBT_LIMIT_MS) {
        return;
    } else if (is_shrunk && pause_is_over(governor, now_ns)) {
        /* One thread at first, so that the trials of many processes do not crowd them all. */
        enter(governor, now_ns, PHASE_TRIAL, 1);
        governor->kept_ns = 0;

        /* With no CPU idle, a worker that has slept wakes on its caller's, and both wait. */
        governor->short_spin_until_ns = 0;
        governor->keeps_spinning = true;
        if (most_loss(governor, situation) == PATIENT_LOSS)
            governor->debt_ms = PATIENT_DEBT_MS;
    } else if (!situation->period_ns) { /* under a quota, idle CPUs are not ours to take */
        look_for_idle_cpus(governor, situation, gauges);
    }
}

unsigned governor_update(struct governor *governor, const struct situation *situation,
                         const struct gauges *gauges) {
    uint64_t now_ns = situation->now_ns;

    if (situation->share >= situation->ceiling) {
        enter(governor, now_ns, PHASE_FULL, 0);
        governor->debt_ms = 0;
        governor->contended_ns = 0;
        governor->keeps_spinning = false;
        return situation->ceiling;
    }
    if (governor->phase == PHASE_KEPT && (!waiting_pays(governor, situation, 1) ||
                                          now_ns - governor->entered_ns >= governor->kept_ns))
        enter(governor, now_ns, PHASE_FULL, 0);
    if (needs_measuring(governor, situation))
        measure(governor, situation, gauges);
    if (count_of(governor, situation) < situation->ceiling)
        try_more(governor, situation, gauges);
    if (needs_measuring(governor, situation)) /* a new phase's first reading */
        measure(governor, situation, gauges);

    /* Followers that spin hide idle CPUs from each other, so they all stop at once. */
    if (situation->among_followers && !governor->keeps_spinning)
        governor->short_spin_until_ns = now_ns + SHORT_SPIN_NS;
    return count_of(governor, situation);
}
