#include "tests/load/scenarios.h"

#include <stdio.h>

#include "core/basics/util.h"
#include "tests/support/random.h"

#define FOLLOWER ((struct program){.follows = true, .threads = ALL_THREADS})
#define BUSY(count) ((struct program){.threads = (count)})

static unsigned draw(struct trial *trial, unsigned least, unsigned most) {
    return random_in(&trial->world.seed, least, most);
}

static unsigned draw_machine(struct trial *trial, unsigned least) {
    static const unsigned SIZES[] = {2, 3, 4, 8, 12, 16, 32, 64, 96, 256};
    unsigned cpus;

    while ((cpus = SIZES[draw(trial, 0, COUNT_OF(SIZES) - 1)]) < least)
        continue;
    world_init(&trial->world, cpus);
    return cpus;
}

static struct task *cgroup(struct trial *trial, unsigned weight) {
    return world_cgroup(&trial->world, NULL, weight, 0);
}

static struct program *start(struct trial *trial, struct task *group, struct program program) {
    return world_start(&trial->world, group, 0, program);
}

static void run(struct trial *trial) {
    trial->outcomes[trial->phases++] = world_run(&trial->world);
}

static void expect(struct trial *trial, unsigned share, double least, double most) {
    if ((share >= MAX(1, least) && share <= MAX(1, most)) || trial->wrong_shares++)
        return;
    snprintf(trial->complaint, sizeof trial->complaint,
             "on %u CPUs, phase %u gave %u instead of %.2f to %.2f", trial->world.scheduler.cpus,
             trial->phases, share, least, most);
}

/* A share that is not whole may be rounded either way. */
static void expect_about(struct trial *trial, unsigned share, double exact) {
    expect(trial, share, exact - 0.999, exact + 0.999);
}

/* For the first `count` programs. */
static void expect_even_split(struct trial *trial, unsigned count, unsigned allowance) {
    unsigned sum = 0;

    for (unsigned i = 0; i < count; i++) {
        expect_about(trial, trial->world.programs[i].share, (double)allowance / count);
        sum += trial->world.programs[i].share;
    }
    expect(trial, sum, MAX(count, allowance), MAX(count, allowance));
}

static void alone(struct trial *trial) {
    unsigned cpus = draw_machine(trial, 2), quota = draw(trial, 0, 1) * draw(trial, 1, cpus);
    struct program *program = start(trial, world_cgroup(&trial->world, NULL, 100, quota), FOLLOWER);

    for (unsigned phase = 0; phase < 3; phase++) {
        program->burst_ms = phase == 1 ? draw(trial, 4, 200) : 0;
        run(trial);
        expect(trial, program->share, quota ? quota : cpus, quota ? quota : cpus);
        expect(trial, 1 + program->changed_ms, 1, 1);
    }
}

static void workers(struct trial *trial) {
    unsigned cpus = draw_machine(trial, 2), quota = draw(trial, 0, 1) * draw(trial, 2, cpus);
    unsigned allowance = quota ? quota : cpus, count = draw(trial, 2, MIN(63, cpus + 2));
    struct task *group = world_cgroup(&trial->world, NULL, 100, quota);
    struct program *programs = trial->world.programs;

    for (unsigned i = 0; i < count; i++)
        start(trial, group, FOLLOWER);
    start(trial, group, (struct program){.follows = true}); /* their parent */
    run(trial);
    expect_even_split(trial, count, allowance);

    unsigned left = draw(trial, 1, count - 1);
    for (unsigned i = left; i < count; i++)
        programs[i].threads = 0;
    run(trial);
    expect_even_split(trial, left, allowance);

    for (unsigned i = left; i < count; i++)
        programs[i].threads = ALL_THREADS;
    run(trial);
    expect_even_split(trial, count, allowance);

    for (unsigned i = left; i < count; i++)
        programs[i].has_exited = true;
    run(trial);
    expect_even_split(trial, left, allowance);
}

static void serial_helpers(struct trial *trial) {
    unsigned cpus = draw_machine(trial, 4), helpers = draw(trial, 1, cpus / 4);
    struct task *group = cgroup(trial, 100);
    struct program *trainer = start(trial, group, FOLLOWER);

    for (unsigned i = 0; i < MIN(helpers, 63); i++)
        start(trial, group, (struct program){.follows = true, .threads = 1});
    run(trial);
    expect_about(trial, trainer->share, cpus - MIN(helpers, 63));
}

static void affinities(struct trial *trial) {
    unsigned cpus = draw_machine(trial, 8), narrow = draw(trial, 2, cpus / 2);
    struct task *group = cgroup(trial, 100);

    world_start(&trial->world, group, narrow, FOLLOWER);
    world_start(&trial->world, group, narrow, FOLLOWER);
    struct program *wide = start(trial, group, FOLLOWER);
    run(trial);
    expect_even_split(trial, 2, narrow);
    expect_about(trial, wide->share, cpus - narrow);
}

static void busy_loops(struct trial *trial) {
    unsigned cpus = draw_machine(trial, 2), count = draw(trial, 1, MIN(4, cpus));
    struct task *group = cgroup(trial, 100);

    for (unsigned i = 0; i < count; i++)
        start(trial, group, FOLLOWER);
    struct program *loops = start(trial, group, BUSY(0));
    for (unsigned phase = 0; phase < 3; phase++) {
        loops->threads = phase < 2 ? draw(trial, 1, cpus) : 0;
        run(trial);
        /* Falling in steps, it may stop one too high: that thread costs so many loops little. */
        unsigned left = cpus - loops->threads, sum = 0;
        for (unsigned i = 0; i < count; i++)
            sum += trial->world.programs[i].share;
        bool may_stop_short = trial->world.scheduler.is_nohz_full && left < cpus * 0.4;
        expect_even_split(trial, count, left + (may_stop_short && sum > left));
    }
}

static void shared_quota(struct trial *trial) {
    unsigned cpus = draw_machine(trial, 8), quota = draw(trial, 4, cpus);
    unsigned count = draw(trial, 2, MIN(8, quota));
    struct task *pod = world_cgroup(&trial->world, NULL, 100, quota);

    for (unsigned i = 0; i < count; i++)
        start(trial, world_cgroup(&trial->world, pod, 100, 0), FOLLOWER);
    run(trial);
    for (unsigned i = 0; i < count; i++)
        expect_about(trial, trial->world.programs[i].share, (double)quota / count);

    for (unsigned i = 1; i < count; i++)
        trial->world.programs[i].has_exited = true;
    struct program *loops = start(trial, world_cgroup(&trial->world, pod, 100, 0), BUSY(0));
    for (unsigned phase = 0; phase < 2; phase++) {
        loops->threads = phase ? 0 : draw(trial, 1, quota);
        run(trial);
        expect_about(trial, trial->world.programs[0].share,
                     MAX(quota / 2.0, quota - loops->threads));
    }
}

/* Pods that follow, beside one that takes all it can get and then leaves. */
static void weights(struct trial *trial) {
    unsigned cpus = draw_machine(trial, 8), count = draw(trial, 1, MIN(63, cpus / 4));
    unsigned greedy_weight = draw(trial, 50, 200) * count, total = greedy_weight;
    struct program *programs = trial->world.programs;

    for (unsigned i = 0; i < count; i++)
        total += start(trial, cgroup(trial, draw(trial, 100, 200)), FOLLOWER)->task->parent->weight;
    struct program *greedy = start(trial, cgroup(trial, greedy_weight), BUSY(cpus));
    for (unsigned phase = 0; phase < 2; phase++) {
        run(trial);
        for (unsigned i = 0; i < count; i++)
            expect_about(trial, programs[i].share,
                         (double)cpus * programs[i].task->parent->weight / total);
        greedy->has_exited = true;
        total -= greedy_weight;
    }
}

/* A tenant of the highest weight has many followers, which together use one CPU. */
static void idle_tenant(struct trial *trial) {
    unsigned cpus = draw_machine(trial, 4);
    struct program *program = start(trial, cgroup(trial, 1), FOLLOWER);
    struct task *tenant = cgroup(trial, 10000);

    for (unsigned i = 0; i < 63; i++)
        start(trial, tenant, (struct program){.follows = true, .threads = i == 0});
    run(trial);
    expect(trial, program->share, cpus - 1, cpus - 1);
}

/* The neighbour's load is steady on average, but not from one sample to the next. */
static void bursts(struct trial *trial) {
    unsigned cpus = draw_machine(trial, 4), peak = draw(trial, 1, cpus / 2);
    struct program *program = start(trial, cgroup(trial, 100), FOLLOWER);
    struct program *neighbour =
        start(trial, cgroup(trial, 100),
              (struct program){.threads = peak, .burst_ms = draw(trial, 4, 40)});

    for (unsigned phase = 0; phase < 3; phase++) {
        run(trial);
        expect(trial, program->share, cpus - peak * 0.85 - 1, cpus - peak * 0.15 + 1);
    }
    neighbour->has_exited = true;
    run(trial);
    expect(trial, program->share, cpus, cpus);
}

/* All that can be asked when the neighbours are hidden: not to starve, and to use free CPUs. */
static void hidden_neighbour(struct trial *trial) {
    unsigned cpus = draw_machine(trial, 8), weight = draw(trial, 50, 400),
             other = draw(trial, 50, 400);
    struct program *program = start(trial, cgroup(trial, weight), FOLLOWER);
    struct program *greedy = start(trial, cgroup(trial, other), BUSY(cpus));

    run(trial);
    double entitled = (double)cpus * weight / (weight + other);
    expect(trial, program->share, entitled - 1, entitled * 1.25 + 1);
    greedy->has_exited = true;
    run(trial);
    expect(trial, program->share, cpus, cpus);
}

/* Its quota leaves the follower room, whatever the neighbour does. */
static void under_a_quota(struct trial *trial) {
    unsigned cpus = draw_machine(trial, 4), quota = draw(trial, 2, cpus / 2);
    struct program *program = start(trial, world_cgroup(&trial->world, NULL, 100, quota), FOLLOWER);

    start(trial, cgroup(trial, 100), BUSY(draw(trial, 1, cpus / 2)));
    for (unsigned phase = 0; phase < 3; phase++) {
        program->threads = phase == 1 ? 0 : ALL_THREADS;
        run(trial);
        expect(trial, program->share, quota, quota);
        expect(trial, 1 + program->changed_ms, 1, 1);
    }
}

/* Each of the follower's threads weighs as much as a whole cgroup, however many that one runs. */
static void in_the_root(struct trial *trial) {
    unsigned cpus = draw_machine(trial, 8), count = draw(trial, 1, MIN(8, cpus / 4));
    struct program *program = start(trial, trial->world.scheduler.tasks, FOLLOWER);

    for (unsigned i = 0; i < count; i++)
        start(trial, cgroup(trial, 100), BUSY(cpus));
    run(trial);
    expect_about(trial, program->share, cpus - count);

    /* As Kubernetes weighs its pods. With all its threads the follower would get nearly half. */
    start(trial, cgroup(trial, 100 * cpus), BUSY(cpus));
    run(trial);
    expect(trial, program->share, cpus / 4.0, cpus / 2.0);
}

/* The other way round: against threads of the root cgroup, a cgroup's weight is worth few CPUs. */
static void beside_the_root(struct trial *trial) {
    unsigned cpus = draw_machine(trial, 8), worth = draw(trial, 1, cpus / 4);
    struct program *program = start(trial, cgroup(trial, 100 * worth), FOLLOWER);
    struct program *loops =
        start(trial, trial->world.scheduler.tasks, BUSY(draw(trial, cpus / 2, cpus - worth)));

    run(trial);
    expect_about(trial, program->share, cpus - loops->threads);

    loops->has_exited = true;
    struct program *other = start(trial, trial->world.scheduler.tasks, FOLLOWER);
    run(trial);
    expect(trial, program->share, worth, cpus / 2.0);
    expect(trial, program->share + other->share, cpus - 1, cpus);
}

/* The busy threads first leave room, and then fill the machine, where half is the follower's. */
static void no_controller(struct trial *trial) {
    unsigned cpus = draw_machine(trial, 16), count = draw(trial, 3, cpus / 4 < 8 ? 4 : 8);
    struct task *slice = cgroup(trial, 0);
    struct program *program = start(trial, world_cgroup(&trial->world, slice, 0, 0), FOLLOWER);

    for (unsigned i = 0; i < count; i++)
        start(trial, world_cgroup(&trial->world, slice, 0, 0), BUSY(0));
    for (unsigned phase = 0; phase < 2; phase++) {
        unsigned busy = phase ? cpus : cpus / 4;
        for (unsigned i = 1; i <= count; i++)
            program[i].threads = 1;
        for (unsigned i = count; i < busy; i++)
            program[draw(trial, 1, draw(trial, 1, count))].threads++;
        run(trial);
        expect_about(trial, program->share, MAX(cpus / 2, cpus - busy));
    }
}

/* One may be in another slice. Only the daemon sees into both, and can still split them exactly. */
static void followers_with_no_controller(struct trial *trial) {
    unsigned cpus = draw_machine(trial, 16), count = draw(trial, 3, 5), sum = 0;
    unsigned apart = draw(trial, 0, 1);
    struct task *slices[] = {cgroup(trial, 0), cgroup(trial, 0)};

    for (unsigned i = 0; i < count; i++)
        start(trial, world_cgroup(&trial->world, slices[i < apart], 0, 0), FOLLOWER);
    run(trial);
    for (unsigned i = 0; i < count; i++) {
        unsigned share = trial->world.programs[i].share;
        if (trial->world.daemon || !apart)
            expect_about(trial, share, (double)cpus / count);
        sum += share;
    }
    unsigned rounding = trial->world.daemon ? 0 : count - 1;
    expect(trial, sum, cpus - rounding, cpus + rounding);
}

/* Threads that compete are slowed alike, so each smaller count uncovers more of the others. */
#define COMPETING .settling_ms = 2000

/* A cgroup's counter is up to a second late, and is then judged over another second. */
#define NOHZ_FULL .settling_ms = 3000, .is_nohz_full = true

const struct scenario SCENARIOS[] = {
    {"alone, steady or in bursts", alone, .visibility = VISIBLE_TO_DAEMON},
    {"up to 63 workers that pause, resume and exit", workers, .visibility = VISIBLE_TO_DAEMON},
    {"beside serial followers", serial_helpers, .visibility = VISIBLE_TO_DAEMON},
    {"unequal affinities", affinities, .visibility = VISIBLE_TO_DAEMON},
    {"busy loops in the group", busy_loops, .visibility = VISIBLE_TO_DAEMON},
    {"siblings under one quota", shared_quota, .visibility = VISIBLE_TO_DAEMON},
    {"up to 64 groups of unequal weight", weights, .visibility = VISIBLE_TO_DAEMON},
    {"beside a tenant of idle followers", idle_tenant, .visibility = VISIBLE_TO_DAEMON},
    {"a neighbour in random bursts", bursts, VISIBLE_TO_DAEMON, .late_changes = 1},
    {"no daemon: workers", workers, .visibility = VISIBLE_TO_CONTAINER},
    {"no daemon: busy loops in the group", busy_loops, .visibility = VISIBLE_TO_CONTAINER},
    {"no daemon: siblings under one quota", shared_quota, .visibility = VISIBLE_TO_HOST},
    {"no daemon: a hidden neighbour", hidden_neighbour, .visibility = VISIBLE_TO_CONTAINER},
    {"threads compete: in the root cgroup", in_the_root, VISIBLE_TO_DAEMON, COMPETING},
    {"threads compete: beside the root's", beside_the_root, VISIBLE_TO_DAEMON, COMPETING},
    {"threads compete: no cpu controller", no_controller, VISIBLE_TO_DAEMON, COMPETING},
    {"threads compete: followers", followers_with_no_controller, VISIBLE_TO_DAEMON, COMPETING},
    {"threads compete, no daemon: in the root cgroup", in_the_root, VISIBLE_TO_HOST, COMPETING},
    {"threads compete, no daemon: beside the root's", beside_the_root, VISIBLE_TO_HOST, COMPETING},
    {"threads compete, no daemon: no cpu controller", no_controller, VISIBLE_TO_HOST, COMPETING},
    {"threads compete, no daemon: followers", followers_with_no_controller, VISIBLE_TO_HOST,
     .late_changes = 1, .settling_ms = 3000},
    {"nohz_full: alone", alone, VISIBLE_TO_DAEMON, NOHZ_FULL},
    {"nohz_full: workers", workers, VISIBLE_TO_DAEMON, NOHZ_FULL},
    {"nohz_full: busy loops in the group", busy_loops, VISIBLE_TO_DAEMON, NOHZ_FULL},
    {"nohz_full: under a quota, beside a neighbour", under_a_quota, VISIBLE_TO_DAEMON, NOHZ_FULL},
    {"nohz_full: siblings under one quota", shared_quota, VISIBLE_TO_DAEMON, NOHZ_FULL},
    {"nohz_full: groups of unequal weight", weights, VISIBLE_TO_DAEMON, NOHZ_FULL},
    {"nohz_full, no daemon: alone", alone, VISIBLE_TO_CONTAINER, NOHZ_FULL},
    {"nohz_full, no daemon: workers", workers, VISIBLE_TO_CONTAINER, NOHZ_FULL},
    {"nohz_full, no daemon: busy loops in the group", busy_loops, VISIBLE_TO_CONTAINER, NOHZ_FULL},
    {0},
};
