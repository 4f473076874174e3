#include "core/basics/number.h"
#include "tests/support/made_machine.h"
#include "tests/unit/unit.h"

#define SNAPSHOT(name, ...)                                                                        \
    CLEANUP(snapshot_release)                                                                      \
    struct cachebudget_snapshot name = shaped_snapshot((struct shape){__VA_ARGS__})

static void limit(struct cachebudget_snapshot *snapshot, const char *cpus, uint64_t quota_us) {
    snapshot->limits.cpus = cpus_of(cpus);
    snapshot->limits.quota = (struct quota){quota_us, quota_us ? 100000 : 0};
    snapshot_compute(snapshot);
}

static void narrow(struct cachebudget_snapshot *snapshot, const char *list) {
    struct cpuset affinity = cpus_of(list);
    assert_int_equal(snapshot_narrow(snapshot, &affinity), 0);
}

TEST(eight_cpus_in_pairs_are_four_cores) {
    SNAPSHOT(snapshot, 1, 1, 8, 2);

    limit(&snapshot, "0-7", 0);
    assert_int_equal(snapshot.budget.cpus, 8);
    assert_int_equal(snapshot.budget.cores, 4);
}

TEST(every_field_of_a_worked_example) {
    SNAPSHOT(snapshot, 2, 1, 4, 2);
    const struct cachebudget_level l2 = {367001, MIB, MIB / 2, MIB / 2, MIB, 3 * MIB, 3, 64, 8, 0};
    const struct cachebudget_level l3 = {1468006,  16 * MIB, 2 * MIB, 2 * MIB, 4 * MIB,
                                         32 * MIB, 2,        64,      8,       0};

    limit(&snapshot, "0-2,8", 250000);
    assert_int_equal(snapshot.budget.threads, 2);
    assert_int_equal(snapshot.budget.threads_ceil, 3);
    assert_int_equal(snapshot.budget.local, MIB);
    assert_int_equal(snapshot.budget.last, 16 * MIB);
    assert_memory_equal(&snapshot.budget.l2, &l2, sizeof l2);
    assert_memory_equal(&snapshot.budget.l3, &l3, sizeof l3);
    assert_memory_equal(&snapshot.budget.l4, &(struct cachebudget_level){0}, sizeof l3);
}

ROOT_TEST(a_pinned_main_thread_narrows_unless_that_is_turned_off) {
    fake_write(root, "0-255", "/sys/devices/system/cpu/online");
    fake_cgroup2(root, "/job");
    fake_write(root, "0-191", "/sys/fs/cgroup/job/cpuset.cpus.effective");
    fake_write(root, "Name:\tx\nCpus_allowed:\t20\nCpus_allowed_list:\t5", "/proc/self/status");

    struct cachebudget_snapshot *narrowed = fake_snapshot(root, 0);
    struct cachebudget_snapshot *whole = fake_snapshot(root, CACHEBUDGET_IGNORE_AFFINITY);
    assert_cpus(&narrowed->cpus, "5");
    assert_int_equal(narrowed->budget.threads, 1);
    assert_int_equal(narrowed->budget.group_threads, 192);
    assert_int_equal(whole->budget.threads, 192);
    cachebudget_snapshot_free(narrowed);
    cachebudget_snapshot_free(whole);
}

ROOT_TEST(under_lxcfs_the_affinity_is_believed_and_its_cpus_are_probed) {
    fake_machine(root, (struct shape){1, 1, 8, 1});
    fake_write(root, "0-1", "/sys/devices/system/cpu/online");
    fake_write(root, "Cpus_allowed_list:\t6-7", "/proc/self/status");

    struct cachebudget_snapshot *snapshot = fake_snapshot(root, 0);
    assert_cpus(&snapshot->cpus, "6-7");
    assert_int_equal(snapshot->budget.threads, 2);
    assert_int_equal(snapshot->budget.group_threads, 2);
    assert_false(snapshot->budget.l2.guessed);
    cachebudget_snapshot_free(snapshot);
}

TEST(an_affinity_that_the_machine_lacks_gets_guessed_caches) {
    SNAPSHOT(snapshot, 1, 1, 2, 1);

    narrow(&snapshot, "40-42");
    assert_int_equal(snapshot.budget.threads, 3);
    assert_true(snapshot.budget.l2.guessed);
    assert_true(machine_is_valid(&snapshot.machine));
}

TEST(a_cpuset_with_no_online_cpu_gets_them_all) {
    SNAPSHOT(snapshot, 1, 1, 2, 1);

    limit(&snapshot, "7", 0);
    assert_cpus(&snapshot.cpus, "0-1");
}

TEST(a_configured_size_overrides_and_a_missing_level_is_shared_by_a_package) {
    SNAPSHOT(snapshot, 2, 1, 2, 1);

    snapshot.policy = (struct policy){50, .sizes = {[L2] = 2 * MIB, [L4] = 64 * MIB}};
    machine_apply_policy(&snapshot.machine, &snapshot.policy);
    snapshot_compute(&snapshot);
    assert_int_equal(snapshot.budget.l2.budget, MIB);
    assert_int_equal(snapshot.budget.l4.per_cpu, 32 * MIB);
    assert_int_equal(snapshot.budget.guesses, 0);
}

TEST(the_largest_machine_does_not_overflow) {
    SNAPSHOT(snapshot, 1, 1, CACHEBUDGET_MAX_CPUS, 1);

    machine_apply_policy(&snapshot.machine, &(struct policy){.sizes[L2] = CACHE_SIZE_MAX});
    limit(&snapshot, "0-8191", 819100000);
    assert_int_equal(snapshot.budget.l2.total, 8191 * CACHE_SIZE_MAX);
}

/* Cores and caches are drawn independently, so they overlap in ways that no real machine's do. */
static struct machine random_machine(uint64_t *seed) {
    struct machine machine =
        shaped_snapshot((struct shape){1, 1, random_in(seed, 1, 24), 1}).machine;

    for (unsigned number = 0; number < machine.cpu_count; number++) {
        struct cachebudget_cpu *cpu = &machine.cpus[number];
        cpu->core = machine.cpus[random_in(seed, number * 2 / 3, number)].core;
        for (unsigned level = 0; level < CACHEBUDGET_LEVELS; level++) {
            cpu->caches[level] = (struct cachebudget_cache){
                .size = random_in(seed, 1, 3) * 100003,
                .instance = (uint16_t)number,
                .line = (uint16_t)(32 << random_in(seed, 0, 2)),
                .ways = (uint16_t)random_in(seed, 0, 16),
                .origin = random_in(seed, 0, 9) ? 0 : CACHEBUDGET_ORIGIN_NO_SIZE,
            };
            if (level >= L3 && random_in(seed, 0, 2) == 0)
                cpu->caches[level] = (struct cachebudget_cache){0};
            cpu->caches[level] = machine.cpus[random_in(seed, number / 2, number)].caches[level];
        }
    }
    return machine;
}

/* How many CPUs of `among` share the cache of `cpu`, and with `same_core` its core too. */
static unsigned count(const struct machine *machine, const struct cpuset *among, unsigned cpu,
                      unsigned level, bool same_core) {
    const struct cachebudget_cpu *own = &machine->cpus[cpu];
    unsigned found = 0;

    CPUSET_FOREACH (number, among) {
        const struct cachebudget_cpu *other = &machine->cpus[number];
        found += other->caches[level].size &&
                 other->caches[level].instance == own->caches[level].instance &&
                 (!same_core || other->core == own->core);
    }
    return found;
}

/* The rule as the documentation words it, with no thought for speed. */
static struct cachebudget_level naive_level(const struct cachebudget_snapshot *snapshot,
                                            const struct cpuset *online, unsigned level) {
    const struct machine *machine = &snapshot->machine;
    struct cachebudget_level expected = {
        .size = UINT64_MAX, .per_cpu = UINT64_MAX, .per_core = UINT64_MAX, .ways = UINT32_MAX};
    struct cpuset counted = {0};

    CPUSET_FOREACH (cpu, &snapshot->cpus) {
        const struct cachebudget_cache *cache = &machine->cpus[cpu].caches[level];
        if (!cache->size)
            continue;
        unsigned sharers = count(machine, online, cpu, level, false);
        if (!sharers)
            abort(); /* the CPU itself is one */
        unsigned in_core = count(machine, &snapshot->cpus, cpu, level, true);
        expected.size = MIN(expected.size, cache->size);
        expected.line = MAX(expected.line, cache->line);
        expected.per_cpu = MIN(expected.per_cpu, cache->size / sharers);
        expected.per_core = MIN(expected.per_core, cache->size * in_core / sharers);
        expected.guessed |= cache_is_guessed(cache);
        if (cpuset_has(&counted, cache->instance))
            continue;
        cpuset_add(&counted, cache->instance);
        expected.instances++;
        expected.reach += cache->size;
        expected.total +=
            cache->size * count(machine, &snapshot->cpus, cpu, level, false) / sharers;
    }
    CPUSET_FOREACH (cpu, &snapshot->cpus)
        if (machine->cpus[cpu].caches[level].size == expected.size)
            expected.ways = MIN(expected.ways, machine->cpus[cpu].caches[level].ways);
    expected.total = expected.total * snapshot->budget.threads / snapshot->budget.cpus;
    expected.budget = expected.per_cpu * snapshot->policy.fill / 100;
    return expected.instances ? expected : (struct cachebudget_level){0};
}

static void check_local_and_last(const struct cachebudget_snapshot *snapshot,
                                 const struct cpuset *online) {
    const struct machine *machine = &snapshot->machine;
    uint64_t local = UINT64_MAX, last = UINT64_MAX;

    CPUSET_FOREACH (cpu, &snapshot->cpus) {
        const struct cachebudget_cache *caches = machine->cpus[cpu].caches;
        bool alone =
            count(machine, online, cpu, L2, true) == count(machine, online, cpu, L2, false);
        const struct cachebudget_cache *near = &caches[alone ? L2 : L1D];
        const struct cachebudget_cache *far = &caches[caches[L4].size   ? L4
                                                      : caches[L3].size ? L3
                                                                        : L2];
        local = MIN(local, cache_is_guessed(near) ? machine->cautious_local : near->size);
        last = MIN(last, cache_is_guessed(far) ? machine->cautious_last : far->size);
    }
    assert_int_equal(snapshot->budget.local, local);
    assert_int_equal(snapshot->budget.last, last);
}

TEST(the_rule_agrees_with_its_definition_on_random_machines) {
    uint64_t seed = 2;

    for (unsigned round = 0; round < 1000; round++) {
        CLEANUP(snapshot_release)
        struct cachebudget_snapshot snapshot = {.machine = random_machine(&seed)};
        struct cpuset online;

        assert_true(machine_is_valid(&snapshot.machine));
        snapshot.policy.fill = random_in(&seed, 1, 100);
        snapshot.limits.cpus.words[0] = random_next(&seed);
        snapshot.limits.quota = (struct quota){random_in(&seed, 1, 20000), 1000};
        snapshot_compute(&snapshot);
        machine_online(&snapshot.machine, &online);

        for (unsigned level = 0; level < CACHEBUDGET_LEVELS; level++) {
            struct cachebudget_level expected = naive_level(&snapshot, &online, level);
            assert_memory_equal(budget_level(&snapshot.budget, level), &expected, sizeof expected);
        }
        check_local_and_last(&snapshot, &online);
    }
}
