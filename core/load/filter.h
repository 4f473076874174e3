/* Turns a noisy measure of CPUs in use into a whole number that follows steps and holds still. */
#pragma once

#include <stdbool.h>

/* A CPU counts as in use from this much of it: beyond, a thread there holds its team back. */
#define FILTER_IN_USE 0.4F

/* Noise is judged over about three seconds. A power of two, so that the index may wrap. */
#define FILTER_STEPS 32

/* A time-weighted mean. */
struct average {
    float seconds, sum;
};

/* Zeroed, it holds 0. */
struct filter {
    unsigned value;
    float last, steps[FILTER_STEPS]; /* the last sample, and the distances between recent ones */
    unsigned next_step;
    int direction;      /* in which the samples have left the value, or 0 */
    float away_seconds; /* for how long */
    struct average away;
    float correct_seconds; /* left in which a change may be corrected quickly */
    struct average period; /* since the last change, for ten seconds at most */
    float period_lean;     /* seconds above the value less those below */
};

/* Takes the mean of the last `seconds`. Returns whether the value changed. */
bool filter_update(struct filter *filter, float sample, float seconds);

/* The value that the sample leads to if it lasts. */
unsigned filter_target(const struct filter *filter, float sample);
