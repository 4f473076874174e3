#include "core/load/filter.h"

#include "core/basics/util.h"

/* A CPU counts as free again below this. The gap to FILTER_IN_USE is the hysteresis. */
#define FREE 0.25F

/* Just under four samples of 100 ms: longer than a short burst, and well within a second. */
#define CONFIRM_SECONDS 0.37F

/* Just under two samples, for a correction: that the load has changed is known by then. */
#define CONFIRM_CORRECTION_SECONDS 0.17F

/* How long after a change that holds. Two corrections fit, and all is over within a second. */
#define CORRECT_SECONDS 0.55F

/* A step and its two corrections move two samples each. More large distances are noise. */
#define NOISY_STEPS 6

/* CPUs added to a step's size, so that one just past the threshold stands out from rounding. */
#define STEP_MARGIN 0.1F

/* A distance is large from this much of the step: noise of that size could have made it. */
#define LARGE_DISTANCE 0.5F

/* Noise has ended once the latest distances are within this much. Stricter, as they are few. */
#define CALM_DISTANCE 0.25F

/* A shift within the noise is followed this seldom, since each change may resize a pool. */
#define PERIOD_SECONDS 10.0F

/* Its samples must lie on its side this much longer than on the other, as a burst's do not. */
#define LEAN_SECONDS (PERIOD_SECONDS / 3)

/* The first sample covers the step itself, so it counts only while it is the only one. */
#define FIRST_SAMPLE_WEIGHT 0.001F

static void average_add(struct average *average, float sample, float seconds) {
    average->seconds += seconds;
    average->sum += sample * seconds;
}

static float mean(struct average average) {
    return average.sum / average.seconds;
}

/* How far the sample is past the threshold in that direction; negative if it falls short. */
static float excess(const struct filter *filter, float sample, int direction) {
    float distance = sample - (float)filter->value;
    return direction > 0 ? distance - FILTER_IN_USE : -distance - (1 - FREE);
}

static int direction_of(const struct filter *filter, float sample) {
    return (excess(filter, sample, 1) > 0) - (excess(filter, sample, -1) > 0);
}

unsigned filter_target(const struct filter *filter, float sample) {
    return direction_of(filter, sample) ? (unsigned)(sample + (1 - FILTER_IN_USE)) : filter->value;
}

static void start_period(struct filter *filter) {
    filter->period = (struct average){0};
    filter->period_lean = 0;
}

static bool adopt(struct filter *filter, float level) {
    filter->value = filter_target(filter, level);
    filter->direction = 0;
    start_period(filter);
    return true;
}

/* Of the last `count` distances. */
static unsigned count_larger(const struct filter *filter, unsigned count, float bound) {
    unsigned larger = 0;

    for (unsigned age = 1; age <= count; age++)
        larger += filter->steps[(filter->next_step - age) % FILTER_STEPS] > bound;
    return larger;
}

/* A step in the load moves few samples, and noise moves most. It may also just have ended. */
static bool stands_out(const struct filter *filter) {
    float size = excess(filter, mean(filter->away), filter->direction) + STEP_MARGIN;

    return count_larger(filter, FILTER_STEPS, size * LARGE_DISTANCE) <= NOISY_STEPS ||
           count_larger(filter, NOISY_STEPS, size * CALM_DISTANCE) == 0;
}

/* For a shift that hides in the noise. A short burst moves the mean, but not most samples. */
static bool follow_slowly(struct filter *filter, float sample, float seconds) {
    average_add(&filter->period, sample, seconds);
    filter->period_lean += (float)direction_of(filter, sample) * seconds;
    if (filter->period.seconds < PERIOD_SECONDS)
        return false;

    float level = mean(filter->period);
    bool leans = (float)direction_of(filter, level) * filter->period_lean > LEAN_SECONDS;
    if (leans)
        return adopt(filter, level);
    start_period(filter);
    return false;
}

bool filter_update(struct filter *filter, float sample, float seconds) {
    int direction = direction_of(filter, sample);
    bool correcting = filter->correct_seconds > 0;
    /* The scheduler is uneven, so one sample that falls a little short does not end a run. */
    bool pauses = !direction && direction_of(filter, filter->last) &&
                  excess(filter, sample, filter->direction) > -FREE;

    filter->steps[filter->next_step++ % FILTER_STEPS] = __builtin_fabsf(sample - filter->last);
    filter->last = sample;
    filter->correct_seconds = MAX(0, filter->correct_seconds - seconds);
    if (pauses)
        return follow_slowly(filter, sample, seconds);

    if (direction == filter->direction) {
        filter->away_seconds += seconds;
        average_add(&filter->away, sample, seconds);
    } else {
        filter->direction = direction;
        filter->away_seconds = seconds;
        filter->away = (struct average){0};
        average_add(&filter->away, sample, seconds * FIRST_SAMPLE_WEIGHT);
    }
    if (!direction ||
        filter->away_seconds < (correcting ? CONFIRM_CORRECTION_SECONDS : CONFIRM_SECONDS) ||
        !stands_out(filter))
        return follow_slowly(filter, sample, seconds);

    /* Under contention others use less than they want, so a change uncovers the need for more. */
    if (!correcting)
        filter->correct_seconds = CORRECT_SECONDS;
    return adopt(filter, mean(filter->away));
}
