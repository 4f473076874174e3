/*
 * How far a pool follows its share. The share says who else uses the CPUs, but not whether they
 * hold us up: they may have a lower priority, only spin, or compute while we sleep. So a pool gives
 * up threads only while its own wait for a CPU, and takes them back as soon as it can.
 *
 * It is pure: the caller measures. docs/load.md gives the rule in words.
 */
#pragma once

#include "core/load/meter.h"

/* The governor asks these only when it needs the answer. */
struct gauges {
    struct reading (*read_threads)(void *context);
    unsigned (*count_runnable)(void *context); /* on the whole host; 0 if that is unknown */
    void *context;
};

struct situation {
    uint64_t now_ns;
    unsigned ceiling, share; /* `threads` and `threads_now` */
    unsigned cpus;
    uint64_t period_ns;   /* of the quota, or 0 */
    bool among_followers; /* only the group's other followers hold the share down */
    unsigned others;      /* how many of those compute */
};

enum phase {
    PHASE_FULL,   /* at the ceiling, until waiting has lasted */
    PHASE_SHRUNK, /* at the share, until a CPU falls idle or the pause ends */
    PHASE_TRIAL,  /* above the share, to see whether threads still wait */
    PHASE_KEPT,   /* at the ceiling for a while, as that was faster for all the waiting */
};

/* Zeroed, it has given up nothing. */
struct governor {
    enum phase phase;
    unsigned extra;        /* threads above the share, on trial */
    float debt_ms;         /* what those above the share have lost, less what they have won */
    uint64_t entered_ns;   /* when the phase began */
    uint64_t contended_ns; /* when it first shrank for this contention, or 0 */
    uint64_t kept_ns;      /* how long the ceiling is kept */
    struct meter meter;
    float waste; /* the last meter_waste() */

    uint64_t short_spin_until_ns; /* till then, workers with nothing to do should soon sleep */
    bool keeps_spinning;          /* as the other followers may be of a lower priority */
};

/* To be called as a pool begins to compute. Returns its count, from `share` to `ceiling`. */
unsigned governor_update(struct governor *governor, const struct situation *situation,
                         const struct gauges *gauges);
