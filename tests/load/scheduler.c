#include "tests/load/scheduler.h"

#include <assert.h>

#include "core/basics/util.h"

struct task *scheduler_add(struct scheduler *scheduler, struct task *parent, struct task task) {
    assert(scheduler->task_count < TASKS_MAX);
    struct task *added = &scheduler->tasks[scheduler->task_count++];

    *added = task;
    if (!parent)
        return added;
    added->parent = parent;
    added->next = parent->children;
    parent->children = added;

    added->queue = parent->weight ? parent : parent->queue;
    if (!task.is_cgroup || task.weight) {
        added->runtime = added->queue->floor;
        added->next_queued = added->queue->queued;
        added->queue->queued = added;
    }
    return added;
}

/* Each thread weighs as much as a cgroup of the default weight. */
static double tick_runtime(const struct task *task) {
    return 100.0 / (task->is_cgroup ? task->weight : 100 * MAX(1, task->runnable));
}

/* Takes the highest free CPU, which leaves the low ones to those who are confined to them. */
static bool occupy(bool *is_busy, unsigned cpus) {
    while (cpus > 0 && is_busy[cpus - 1])
        cpus--;
    if (cpus > 0)
        is_busy[cpus - 1] = true;
    return cpus > 0;
}

static bool run_one_thread(struct task *task, bool *is_busy);

static bool run_child(struct task *cgroup, bool *is_busy) {
    for (;;) {
        struct task *first = NULL;
        for (struct task *child = cgroup->queued; child; child = child->next_queued)
            if (!child->is_exhausted && (!first || child->runtime < first->runtime))
                first = child;
        if (!first)
            return false;
        if (run_one_thread(first, is_busy)) {
            cgroup->floor = MAX(cgroup->floor, first->runtime - tick_runtime(first));
            return true;
        }
    }
}

static bool run_one_thread(struct task *task, bool *is_busy) {
    bool ran = task->is_cgroup ? (!task->quota || task->period_used_ms < task->quota * PERIOD_MS) &&
                                     run_child(task, is_busy)
                               : task->running < task->runnable && occupy(is_busy, task->cpus);

    task->is_exhausted = !ran;
    if (ran) {
        task->running++;
        task->used_ms += TICK_MS;
        task->period_used_ms += TICK_MS;
        task->runtime += tick_runtime(task);
        for (struct task *above = task->parent; above && !above->weight; above = above->parent)
            above->used_ms += TICK_MS;
    }
    return ran;
}

/* A thread that keeps its CPU has no tick, and is counted only by another CPU's remote tick. */
static uint64_t uncounted_ms(const struct scheduler *scheduler, const struct task *task) {
    uint64_t sum = 0;

    for (const struct task *child = task->children; child; child = child->next)
        sum += uncounted_ms(scheduler, child);
    for (unsigned i = 0; !task->is_cgroup && task->running == task->ran && i < task->ran; i++)
        sum += MIN(scheduler->now_ms - task->steady_since_ms,
                   (scheduler->now_ms + i * scheduler->stagger_ms) % REMOTE_TICK_MS);
    return sum;
}

uint64_t scheduler_counted_ms(const struct scheduler *scheduler, const struct task *task) {
    return task->used_ms - (scheduler->is_nohz_full ? uncounted_ms(scheduler, task) : 0);
}

unsigned scheduler_tick(struct scheduler *scheduler) {
    bool is_busy[CPUS_MAX] = {false};
    unsigned idle = scheduler->cpus;

    for (struct task *task = scheduler->tasks; task < scheduler->tasks + scheduler->task_count;
         task++) {
        /* Time that a task could not use is not saved up. */
        if (task->parent && task->is_exhausted)
            task->runtime = MAX(task->runtime, task->queue->floor - tick_runtime(task));
        if (task->running != task->ran || task->running < task->runnable)
            task->steady_since_ms = scheduler->now_ms;
        task->ran = task->running;
        task->running = 0;
        task->is_exhausted = !task->is_cgroup && !task->runnable;
        if (scheduler->now_ms % PERIOD_MS == 0)
            task->period_used_ms = 0;
    }
    while (idle > 0 && run_one_thread(scheduler->tasks, is_busy))
        idle--;
    for (unsigned cpu = 0; cpu < scheduler->cpus; cpu++)
        scheduler->idle_ms[cpu] += is_busy[cpu] ? 0 : TICK_MS;
    scheduler->now_ms += TICK_MS;
    return idle;
}
