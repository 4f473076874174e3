/* What must hold on any machine, even one whose caches, nodes and cores overlap at random. */
#include <string.h>

#include "cachebudget-plan.h"
#include "tests/support/made_machine.h"
#include "tests/unit/unit.h"

#define ROUNDS 1500
#define CPUS_MAX 48

struct trial {
    struct cachebudget_snapshot *snapshot;
    const struct cachebudget_cpu *cpus;
    struct cachebudget_place_options options;
    const struct cachebudget_worker *workers[2 * CPUS_MAX];
    unsigned count;
};

static struct cachebudget_snapshot *random_snapshot(uint64_t *seed) {
    struct layout layout = {.cpus = random_in(seed, 1, CPUS_MAX), .core = random_in(seed, 1, 4)};
    unsigned *spans[] = {&layout.package, &layout.die, &layout.node,
                         &layout.l3,      &layout.l2,  &layout.kind};
    bool nested = random_in(seed, 0, 1);
    unsigned sparseness = random_in(seed, 0, 3);

    for (size_t i = 0; i < COUNT_OF(spans); i++)
        *spans[i] = nested ? layout.core << random_in(seed, 0, 4) : random_in(seed, 0, 20);
    layout.shuffle = random_in(seed, 0, 1) ? random_next(seed) : 0;

    struct cachebudget_snapshot *snapshot = made_snapshot(layout);
    struct cpuset cpus = {0};
    unsigned lost_l3 = random_in(seed, 0, CPUS_MAX);
    cpuset_add(&cpus, random_in(seed, 0, layout.cpus - 1));
    for (unsigned cpu = 0; cpu < layout.cpus; cpu++) {
        if (random_in(seed, 0, sparseness) == 0)
            cpuset_add(&cpus, cpu);
        if (snapshot->machine.cpus[cpu].caches[L3].instance == lost_l3)
            snapshot->machine.cpus[cpu].caches[L3] = (struct cachebudget_cache){0};
    }
    snapshot_select(snapshot, &cpus);
    return snapshot;
}

static void check_layers(const struct cachebudget_snapshot *snapshot) {
    struct cachebudget_layers layers;
    uint64_t product = 1;

    assert_int_equal(cachebudget_layers_get(snapshot, &layers, sizeof layers), 0);
    for (unsigned level = 0; level < layers.depth; level++) {
        product *= layers.layers[level].ratio;
        assert_in_range(layers.layers[level].count, layers.layers[level].ratio, product);
        assert_int_equal(layers.equivalent[layers.layers[level].type], layers.layers[level].type);
    }
    assert_int_equal(layers.layers[layers.depth - 1].count, snapshot->budget.cpus);
    assert_int_equal(layers.uniform, product == snapshot->budget.cpus);
    assert_int_equal(layers.equivalent[CACHEBUDGET_LAYER_PACKAGE], CACHEBUDGET_LAYER_PACKAGE);
    assert_int_equal(layers.equivalent[CACHEBUDGET_LAYER_CORE], CACHEBUDGET_LAYER_CORE);
    assert_int_equal(layers.equivalent[CACHEBUDGET_LAYER_THREAD], CACHEBUDGET_LAYER_THREAD);
}

static void check_places(const struct trial *trial) {
    const struct cachebudget *budget = &trial->snapshot->budget;
    unsigned places = trial->options.smt ? budget->cpus : budget->cores;
    struct cpuset used = {0};

    for (unsigned i = 0; i < trial->count; i++) {
        unsigned cpu = trial->workers[i]->cpu;
        unsigned place = trial->options.smt ? cpu : trial->cpus[cpu].core;
        assert_true(cpuset_has(&trial->snapshot->cpus, cpu));
        if (i < places)
            assert_false(cpuset_has(&used, place));
        else
            assert_int_equal(cpu, trial->workers[i - places]->cpu);
        cpuset_add(&used, place);
    }
}

static unsigned object_of(const struct trial *trial, unsigned number) {
    const struct cachebudget_cpu *cpu = &trial->cpus[number];
    const unsigned ids[] = {
        [CACHEBUDGET_LAYER_NONE] = cpu->core,
        [CACHEBUDGET_LAYER_PACKAGE] = cpu->package,
        [CACHEBUDGET_LAYER_DIE] = cpu->die,
        [CACHEBUDGET_LAYER_NODE] = cpu->node,
        [CACHEBUDGET_LAYER_L2] = cpu->caches[L2].instance,
        [CACHEBUDGET_LAYER_THREAD] = number,
    };
    return ids[trial->options.granularity];
}

static void check_mask(const struct trial *trial, const struct cachebudget_worker *worker) {
    unsigned found = 0;

    CPUSET_FOREACH (cpu, &trial->snapshot->cpus)
        if (object_of(trial, cpu) == object_of(trial, worker->cpu))
            assert_int_equal(worker->cpus[found++], cpu);
    assert_int_equal(worker->cpu_count, found);
}

static bool share(const struct trial *trial, unsigned a, unsigned b, unsigned level) {
    const struct cachebudget_cache *first = &trial->cpus[a].caches[level],
                                   *second = &trial->cpus[b].caches[level];
    return first->size && second->size && first->instance == second->instance;
}

static void check_peers(const struct trial *trial, const struct cachebudget_worker *worker) {
    unsigned found = 0;

    for (unsigned i = 0; i < trial->count; i++) {
        const struct cachebudget_worker *other = trial->workers[i];
        if (share(trial, worker->cpu, other->cpu, worker->l3 || other->l3 ? L3 : L2))
            assert_int_equal(worker->peers[found++], i);
    }
    assert_int_equal(worker->peer_count, found);
}

/* The shares on a worker's instance add up to the portion, short of rounding. */
static void check_shares(const struct trial *trial, unsigned own_cpu, unsigned level) {
    uint64_t sharers = 0, inside = 0, sum = 0;

    if (!trial->cpus[own_cpu].caches[level].size)
        return;
    for (unsigned cpu = 0; cpu < trial->snapshot->machine.cpu_count; cpu++) {
        sharers += share(trial, own_cpu, cpu, level);
        inside += share(trial, own_cpu, cpu, level) && cpuset_has(&trial->snapshot->cpus, cpu);
    }
    for (unsigned i = 0; i < trial->count; i++) {
        const struct cachebudget_worker *worker = trial->workers[i];
        if (share(trial, own_cpu, worker->cpu, level))
            sum += (uint64_t[]){worker->l1d, worker->l2, worker->l3}[level];
    }
    uint64_t portion = trial->cpus[own_cpu].caches[level].size * inside / MAX(1, sharers);
    assert_in_range(sum, portion - trial->count + 1, portion);
}

static struct cachebudget_place_options random_options(uint64_t *seed) {
    static const unsigned granularities[] = {CACHEBUDGET_LAYER_NONE, CACHEBUDGET_LAYER_PACKAGE,
                                             CACHEBUDGET_LAYER_DIE,  CACHEBUDGET_LAYER_NODE,
                                             CACHEBUDGET_LAYER_L2,   CACHEBUDGET_LAYER_THREAD};
    struct cachebudget_place_options options = {0};

    options.workers = random_in(seed, 0, 2 * CPUS_MAX);
    options.policy = random_in(seed, 0, 1);
    options.smt = random_in(seed, 0, 1);
    options.permute = random_in(seed, 0, 7);
    options.offset = random_in(seed, 0, 100);
    options.granularity = granularities[random_in(seed, 0, COUNT_OF(granularities) - 1)];
    return options;
}

TEST(placements_are_sound) {
    uint64_t seed = 1;

    for (unsigned round = 0; round < ROUNDS; round++) {
        struct trial trial = {.snapshot = random_snapshot(&seed)};
        struct cachebudget_placement *placement;

        trial.cpus = trial.snapshot->machine.cpus;
        trial.options = random_options(&seed);
        assert_int_equal(cachebudget_place(trial.snapshot, &trial.options, sizeof trial.options,
                                           &placement, NULL),
                         0);
        for (; trial.count < cachebudget_placement_count(placement); trial.count++)
            trial.workers[trial.count] = cachebudget_placement_worker(placement, trial.count);

        check_layers(trial.snapshot);
        check_places(&trial);
        for (unsigned i = 0; i < trial.count; i++) {
            check_mask(&trial, trial.workers[i]);
            check_peers(&trial, trial.workers[i]);
            for (unsigned level = L1D; level <= L3; level++)
                check_shares(&trial, trial.workers[i]->cpu, level);
        }
        cachebudget_placement_free(placement);
        cachebudget_snapshot_free(trial.snapshot);
    }
}

TEST(any_subset_is_applied_or_named) {
    static const char *const pieces[] = {"1", "2",  "*",  "s",     "n",          "l3", "c",
                                         "t", "1c", "2t", "1s",    ",",          ",",  "@1",
                                         ":", "&",  " ",  ":eff1", ":intel_atom"};
    uint64_t seed = 2;
    unsigned applied = 0;

    for (unsigned round = 0; round < 4 * ROUNDS; round++) {
        struct cachebudget_snapshot *snapshot = random_snapshot(&seed);
        char subset[128] = "", *end = subset;
        struct cachebudget_place_options options = {.subset = subset};
        struct cachebudget_placement *placement = NULL;
        struct cachebudget_place_error error = {0};
        const struct cachebudget_worker *worker;

        for (unsigned count = random_in(&seed, 1, 4); count > 0; count--)
            end = stpcpy(end, pieces[random_in(&seed, 0, COUNT_OF(pieces) - 1)]);
        if (cachebudget_place(snapshot, &options, sizeof options, &placement, &error) < 0)
            assert_non_null(strstr(error.text, "subset item"));
        for (unsigned i = 0; (worker = cachebudget_placement_worker(placement, i)); i++)
            assert_true(cpuset_has(&snapshot->cpus, worker->cpu));
        applied += placement != NULL;
        cachebudget_placement_free(placement);
        cachebudget_snapshot_free(snapshot);
    }
    assert_true(applied > ROUNDS / 4);
}
