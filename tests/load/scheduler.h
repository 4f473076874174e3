/*
 * A simulated kernel. At each tick it hands out the CPUs down the cgroup tree by virtual runtime,
 * and it throttles a cgroup whose quota is spent. It shares no code with the controller.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define TICK_MS 4
#define PERIOD_MS 100
#define REMOTE_TICK_MS 1024 /* a second, as the kernel's timers round it up */
#define CPUS_MAX 256
#define TASKS_MAX 160

/* A cgroup or a process. The first task is the root cgroup, and a parent precedes its children. */
struct task {
    struct task *parent, *children, *next;
    struct task *queue, *queued, *next_queued; /* the same, less the cgroups with no weight */
    bool is_cgroup;
    unsigned weight, quota;  /* a cgroup's; no weight without the cpu controller; CPUs, or 0 */
    unsigned runnable, cpus; /* a process's threads, and that it may use the first so many CPUs */

    uint64_t used_ms;
    double runtime, floor;
    unsigned running, period_used_ms;
    unsigned ran, steady_since_ms; /* how many threads ran in the last tick, and since when */
    bool is_exhausted;
};

struct scheduler {
    unsigned cpus, now_ms;
    bool is_nohz_full;
    unsigned stagger_ms; /* between the remote ticks of two CPUs */
    uint64_t idle_ms[CPUS_MAX];
    struct task tasks[TASKS_MAX];
    unsigned task_count;
};

struct task *scheduler_add(struct scheduler *scheduler, struct task *parent, struct task task);

/* The CPU time that the scheduler has counted, which under nohz_full is less than used_ms. */
uint64_t scheduler_counted_ms(const struct scheduler *scheduler, const struct task *task);

/* Returns how many CPUs stayed idle. */
unsigned scheduler_tick(struct scheduler *scheduler);
