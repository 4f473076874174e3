#include "tests/load/world.h"

#include <assert.h>
#include <stdio.h>

#include "core/basics/util.h"
#include "core/load/controller.h"
#include "core/load/counters.h"
#include "core/load/sampler.h"
#include "tests/support/random.h"

#define STEADY_MS 10000

/* Programs look at their share this often, as at the start of each batch. */
#define BATCH_MS 20

static struct model *new_model(const struct world *world) {
    struct model *model = malloc(sizeof *model);

    assert(model);
    model_init(model);
    model->is_local = world->visibility != VISIBLE_TO_DAEMON;
    model->is_nohz_full = world->scheduler.is_nohz_full;
    model->cpu_count = world->scheduler.cpus;
    model->cpus = calloc(model->cpu_count, sizeof *model->cpus);
    return model;
}

static void free_model(struct model *model) {
    if (model)
        model_release(model);
    free(model);
}

void world_init(struct world *world, unsigned cpus) {
    world->scheduler.cpus = cpus;
    for (unsigned cpu = 0; cpu < cpus; cpu++)
        world->scheduler.idle_ms[cpu] = random_in(&world->seed, 0, 9);
    scheduler_add(&world->scheduler, NULL, (struct task){.is_cgroup = true, .weight = 100});
    if (world->visibility == VISIBLE_TO_DAEMON)
        world->daemon = new_model(world);
}

void world_release(struct world *world) {
    for (unsigned i = 0; i < world->program_count; i++)
        free_model(world->programs[i].model);
    free_model(world->daemon);
}

struct task *world_cgroup(struct world *world, struct task *parent, unsigned weight,
                          unsigned quota) {
    return scheduler_add(&world->scheduler, parent ? parent : world->scheduler.tasks,
                         (struct task){.is_cgroup = true, .weight = weight, .quota = quota});
}

static unsigned ceiling_of(const struct task *task) {
    unsigned threads = task->cpus;

    while ((task = task->parent))
        threads = task->quota ? MIN(threads, task->quota) : threads;
    return threads;
}

struct program *world_start(struct world *world, struct task *cgroup, unsigned cpus,
                            struct program program) {
    program.task = scheduler_add(&world->scheduler, cgroup,
                                 (struct task){.cpus = cpus ? cpus : world->scheduler.cpus});
    program.share = ceiling_of(program.task);
    program.sampled_phase_ms = random_in(&world->seed, 1, SAMPLE_INTERVAL_MS / TICK_MS) * TICK_MS;
    if (program.follows && !world->daemon)
        program.model = new_model(world);
    world->programs[world->program_count] = program;
    return &world->programs[world->program_count++];
}

/* A cgroup's path ends with its place among the tasks. Returns the end of the text. */
static char *write_path(const struct world *world, const struct task *cgroup, char *path) {
    if (cgroup->parent && world->visibility != VISIBLE_TO_CONTAINER)
        path = write_path(world, cgroup->parent, path);
    return path + sprintf(path, "/%d", (int)(cgroup - world->scheduler.tasks));
}

static struct follower *join(struct world *world, struct model *model, struct program *program) {
    char path[64];
    struct cpuset cpus = {0};

    write_path(world, program->task->parent, path);
    for (unsigned cpu = 0; cpu < program->task->cpus; cpu++)
        cpuset_add(&cpus, cpu);
    const struct membership membership = {
        &(struct cgroup_directory){.path = path, .mount_length = strcspn(path + 1, "/") + 1},
        .sees_root = world->visibility != VISIBLE_TO_CONTAINER,
        .cpus = program->task->cpus < world->scheduler.cpus ? &cpus : NULL,
        .threads = ceiling_of(program->task),
    };
    struct follower *follower = model_join(model, &membership, (pid_t)(program - world->programs));
    assert(follower);
    int r = model_place(model, follower, &membership);
    assert(r == 0);
    follower->users = !program->has_exited;
    return follower;
}

static uint64_t counted_ns(const struct world *world, const struct task *task) {
    return scheduler_counted_ms(&world->scheduler, task) * 1000000;
}

static bool has_followers(const struct world *world, const struct task *cgroup) {
    for (unsigned i = 0; i < world->program_count; i++) {
        const struct program *program = &world->programs[i];
        if (program->task->parent == cgroup && program->follows && !program->has_exited)
            return true;
    }
    return false;
}

static void sample_cgroups(struct world *world, struct model *model, struct node *node) {
    char path[64];

    if (node->path) {
        struct task *cgroup =
            &world->scheduler.tasks[strtol(strrchr(node->path, '/') + 1, NULL, 10)];
        node->weight = cgroup->weight ? (float)cgroup->weight : DEFAULT_WEIGHT;
        node->is_weightless = !cgroup->weight;
        node->quota = (float)cgroup->quota;
        node->follows_apart = !world->daemon && !node->is_followed && has_followers(world, cgroup);
        if (node->parent)
            node_usage_update(model, node, counted_ns(world, cgroup), world->scheduler.now_ms);
        for (struct task *child = cgroup->children; child; child = child->next) {
            node->has_children |= child->is_cgroup;
            if (child->is_cgroup && node->is_followed) {
                size_t length = (size_t)(write_path(world, child, path) - path);
                model_child(model, node, path, length)->is_listed = true;
            }
        }
    }
    for (struct follower *follower = node->followers; follower; follower = follower->next) {
        const struct task *task = world->programs[follower->pid].task;
        follower_usage_update(model, follower, task->used_ms * 1000000, counted_ns(world, task),
                              world->scheduler.now_ms);
    }
    for (struct node *child = node->children; child; child = child->next)
        sample_cgroups(world, model, child);
}

/* `owner` is NULL for the daemon. */
static void sample(struct world *world, struct model *model, struct program *owner) {
    struct follower *followers[TASKS_MAX] = {NULL};
    const float seconds = SAMPLE_INTERVAL_MS / 1e3F;

    for (unsigned i = 0; i < world->program_count; i++) {
        struct program *program = &world->programs[i];
        if (program->follows && (!owner || program->task->parent == owner->task->parent))
            followers[i] = join(world, model, program);
    }
    model_prune(model);

    model->root.usage = 0;
    for (unsigned cpu = 0; cpu < model->cpu_count; cpu++) {
        cpu_sample_update(&model->cpus[cpu], world->scheduler.idle_ms[cpu] / 10, seconds);
        model->root.usage += model->cpus[cpu].busy;
    }
    sample_cgroups(world, model, &model->root);
    model->seconds = model->total_ticks++ ? seconds : 0;
    controller_update(model);

    for (unsigned i = 0; i < world->program_count; i++) {
        struct program *program = &world->programs[i];
        if (!followers[i] || program->has_exited || (owner && program != owner) ||
            program->share == followers[i]->share.threads)
            continue;
        program->share = followers[i]->share.threads;
        program->changed_ms = world->scheduler.now_ms;
        program->changes++;
    }
}

static void step_program(struct world *world, struct program *program) {
    unsigned now_ms = world->scheduler.now_ms;
    unsigned most = program->follows ? MIN(program->threads, program->share) : program->threads;

    if (program->has_exited) {
        program->task->runnable = 0;
        return;
    }
    if (!program->burst_ms && now_ms % BATCH_MS == 0)
        program->task->runnable = most;
    else if (program->burst_ms && random_in(&world->seed, 1, program->burst_ms / TICK_MS) == 1)
        program->task->runnable = random_in(&world->seed, 0, most);
    if (program->model && (now_ms + program->sampled_phase_ms) % SAMPLE_INTERVAL_MS == 0)
        sample(world, program->model, program);
}

struct totals {
    double runnable, waiting, capacity, idle;
};

static void count_tick(const struct world *world, unsigned idle, struct totals *totals) {
    const struct task *wanting = NULL;

    for (const struct program *program = world->programs;
         program < world->programs + world->program_count; program++)
        if (program->follows && !program->has_exited) {
            totals->runnable += program->task->runnable;
            totals->waiting += program->task->runnable - program->task->running;
            if (program->share < MIN(program->threads, ceiling_of(program->task)))
                wanting = program->task;
        }

    /* Under a quota, the capacity is that quota. */
    while (wanting && !wanting->quota && wanting->parent)
        wanting = wanting->parent;
    if (wanting && wanting->quota) {
        totals->capacity += wanting->quota;
        totals->idle += (double)wanting->quota - wanting->running;
    } else {
        totals->capacity += world->scheduler.cpus;
        totals->idle += wanting ? idle : 0;
    }
}

static struct totals run_for(struct world *world, unsigned length_ms) {
    struct totals totals = {0};

    for (unsigned i = 0; i < world->program_count; i++)
        world->programs[i].changes = 0;
    for (unsigned elapsed_ms = 0; elapsed_ms < length_ms; elapsed_ms += TICK_MS) {
        if (world->daemon && world->scheduler.now_ms % SAMPLE_INTERVAL_MS == 0)
            sample(world, world->daemon, NULL);
        for (unsigned i = 0; i < world->program_count; i++)
            step_program(world, &world->programs[i]);
        count_tick(world, scheduler_tick(&world->scheduler), &totals);
    }
    return totals;
}

struct outcome world_run(struct world *world) {
    unsigned start_ms = world->scheduler.now_ms;
    struct outcome outcome = {0};

    run_for(world, world->settling_ms);
    for (unsigned i = 0; i < world->program_count; i++)
        if (world->programs[i].changes)
            outcome.settle_ms = MAX(outcome.settle_ms, world->programs[i].changed_ms - start_ms);

    struct totals totals = run_for(world, STEADY_MS);
    for (unsigned i = 0; i < world->program_count; i++)
        outcome.late_changes = MAX(outcome.late_changes, world->programs[i].changes);
    outcome.waiting = totals.runnable > 0 ? totals.waiting / totals.runnable : 0;
    outcome.idle = MAX(0, totals.idle) / totals.capacity;

    /* So that the next change falls anywhere between two samples. */
    run_for(world, random_in(&world->seed, 0, SAMPLE_INTERVAL_MS));
    return outcome;
}
