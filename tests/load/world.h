/* Programs on the simulated kernel, and the real controller sampling it. */
#pragma once

#include "core/load/model.h"
#include "tests/load/scheduler.h"

enum visibility {
    VISIBLE_TO_DAEMON,    /* one controller for all */
    VISIBLE_TO_HOST,      /* one in each follower, which sees every cgroup */
    VISIBLE_TO_CONTAINER, /* the same, but it sees only its own */
};

struct program {
    struct task *task;
    bool follows;
    unsigned threads;  /* the most that it can use; 0 while it waits */
    unsigned burst_ms; /* if not 0, its threads vary at random about this often */
    bool has_exited;

    unsigned share, sampled_phase_ms;
    unsigned changes, changed_ms; /* how many in this stretch, and the last of any */
    struct model *model;
};

/* What one change of the load led to. The last two are of the time after settling. */
struct outcome {
    unsigned settle_ms;
    unsigned late_changes; /* the most of any follower, in the ten seconds after settling */
    double waiting;        /* the fraction of the followers' threads that had no CPU */
    double idle;           /* that of the capacity which was unused while a follower wanted it */
};

struct world {
    uint64_t seed;
    enum visibility visibility;
    unsigned settling_ms;
    struct scheduler scheduler;
    struct program programs[TASKS_MAX];
    unsigned program_count;
    struct model *daemon;
};

#define ALL_THREADS CPUS_MAX

void world_init(struct world *world, unsigned cpus);
void world_release(struct world *world);

/* A NULL parent is the root. With a weight of 0 it has no cpu controller. */
struct task *world_cgroup(struct world *world, struct task *parent, unsigned weight,
                          unsigned quota);

/* It runs on the first `cpus` CPUs, or with 0 on all. */
struct program *world_start(struct world *world, struct task *cgroup, unsigned cpus,
                            struct program program);

/* Runs for settling_ms, and then for ten seconds more. */
struct outcome world_run(struct world *world);
