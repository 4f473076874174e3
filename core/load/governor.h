/*
 * How far a pool follows its share. The share says who else uses the CPUs, but not whether they
 * hold us up: they may have a lower priority, only spin, or compute while we sleep. So a pool gives
 * up threads only while its own wait for a CPU, and takes them back as soon as it can.
 *
 * It is pure: the caller measures. docs/load.md gives the rule in words.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* How long threads have run, and how long they have waited to. */
struct thread_times {
    uint64_t ran_ns, waited_ns;
};

struct reading {
    struct thread_times all, caller; /* zeros if they are unknown */
    long caller_id;
};

/* The governor asks these only when it needs the answer. */
struct gauges {
    struct reading (*read_times)(void *context);
    unsigned (*count_runnable)(void *context); /* on the whole host; 0 if that is unknown */
    void *context;
};

struct situation {
    uint64_t now_ns;
    unsigned ceiling, share; /* `threads` and `threads_now` */
    unsigned cpus;
    uint64_t period_ns;   /* of the quota, or 0 */
    bool is_pinned;       /* OpenMP binds the pool's threads to CPUs */
    bool among_followers; /* only the group's other followers hold the share down */
};

enum phase {
    PHASE_FULL,     /* at the ceiling, until waiting has lasted */
    PHASE_SHRUNK,   /* at the share, until a CPU falls free or a trial is due */
    PHASE_BORROWED, /* on CPUs that fell free, until the first sign of waiting */
    PHASE_TRIAL,    /* above the share, to see whether threads still wait */
    PHASE_STUCK,    /* at the ceiling, as fewer threads waited no less */
};

enum spin {
    SPIN_UNTRIED,
    SPIN_SHORT, /* idle workers should soon sleep */
    SPIN_LONG,
};

/* Zeroed, it has given up nothing. */
struct governor {
    enum phase phase;
    enum spin spin;
    unsigned extra;     /* threads above the share, when borrowed or on trial */
    float evidence_ms;  /* of waiting */
    uint64_t shrunk_ns; /* when this contention was confirmed */
    uint64_t until_ns;  /* the end of being shrunk or stuck */

    uint64_t read_ns; /* 0 if there is no reading to compare with */
    struct reading reading;
    struct thread_times window; /* what has not been judged yet */
};

/* To be called as a pool begins to compute. Returns its count, from `share` to `ceiling`. */
unsigned governor_update(struct governor *governor, const struct situation *situation,
                         const struct gauges *gauges);
