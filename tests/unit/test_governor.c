/* The governor, first beside neighbours that never change, and then among simulated servers. */
#include "tests/unit/servers.h"

#define MS UINT64_C(1000000)

/* A pool that always computes, in calls of 5 ms of work for each of the ceiling's threads. */
struct pool {
    struct governor governor;
    struct situation situation;
    unsigned neighbours; /* threads that are always runnable */
    double weight;       /* of each, where ours weigh 1 */
    double waste;        /* how many times as much CPU time a call takes while threads wait */
    bool has_no_schedstat;
    struct reading reading;
    unsigned count;
};

static struct reading read_pool(void *context) {
    const struct pool *pool = context;
    return pool->has_no_schedstat ? (struct reading){0} : pool->reading;
}

static unsigned count_for_pool(void *context) {
    const struct pool *pool = context;
    return pool->neighbours + MAX(1, pool->count);
}

static struct pool pool_of(unsigned cpus, unsigned share, unsigned neighbours) {
    return (struct pool){.situation = {.now_ns = 1, .ceiling = cpus, .share = share, .cpus = cpus},
                         .neighbours = neighbours,
                         .weight = 1,
                         .waste = 3};
}

static void call(struct pool *pool) {
    struct situation *situation = &pool->situation;
    unsigned count = pool->count = governor_update(
        &pool->governor, situation, &(struct gauges){read_pool, count_for_pool, pool});
    assert_in_range(count, MIN(situation->share, situation->ceiling), situation->ceiling);

    double lacking = MAX(0.0, (double)(count + pool->neighbours) - situation->ceiling);
    double waiting = MIN(lacking, count) * pool->weight / (1 + pool->weight);
    double ran_ns =
        5.0 * MS * situation->ceiling / count * (lacking > 0 && count > 1 ? pool->waste : 1);
    uint64_t waited_ns = (uint64_t)(ran_ns * waiting / (count - waiting));

    pool->reading.calls++;
    pool->reading.caller.ran_ns += (uint64_t)ran_ns;
    pool->reading.caller.waited_ns += waited_ns;
    pool->reading.all.ran_ns += (uint64_t)ran_ns * count;
    pool->reading.all.waited_ns += waited_ns * count;
    situation->now_ns += (uint64_t)ran_ns + waited_ns;
}

/* Returns the percentage of the time at that count. */
static unsigned percent_at(struct pool *pool, unsigned count, uint64_t ms) {
    uint64_t start_ns = pool->situation.now_ns, at_ns = 0;

    do {
        uint64_t before_ns = pool->situation.now_ns;
        call(pool);
        at_ns += pool->count == count ? pool->situation.now_ns - before_ns : 0;
    } while (pool->situation.now_ns < start_ns + ms * MS);
    return (unsigned)(100 * at_ns / MAX(1, pool->situation.now_ns - start_ns));
}

static bool spins_briefly(const struct pool *pool) {
    return pool->situation.now_ns < pool->governor.short_spin_until_ns;
}

#define EACH_SIZE(cpus) for (unsigned cpus = 2; (cpus) <= 128; (cpus) *= 4)

TEST(lasting_contention_is_followed_within_a_second_and_trials_are_rare) {
    EACH_SIZE(cpus) {
        struct pool pool = pool_of(cpus, cpus / 2, cpus / 2);
        pool.situation.among_followers = true;
        assert_int_equal(percent_at(&pool, cpus, 500), 100);
        percent_at(&pool, 0, 500);
        assert_int_equal(pool.count, cpus / 2);
        assert_in_range(percent_at(&pool, cpus / 2, 60000), 97, 99);
    }
}

TEST(among_several_followers_it_is_followed_within_half_a_second) {
    struct pool pool = pool_of(2, 1, 3);

    pool.situation.among_followers = true;
    pool.situation.others = 3;
    percent_at(&pool, 0, 500);
    assert_int_equal(pool.count, 1);
}

static unsigned count_after_a_rest(unsigned cpus, double waste, unsigned other_followers) {
    struct pool pool = pool_of(cpus, cpus / 2, cpus / 2);

    pool.waste = waste;
    pool.situation.among_followers = other_followers > 0;
    pool.situation.others = other_followers;
    percent_at(&pool, 0, 2000);
    assert_int_equal(pool.count, cpus / 2);
    pool.situation.now_ns += 100 * MS;
    call(&pool);
    return pool.count;
}

TEST(one_of_a_pair_that_has_rested_is_as_large_as_the_other) {
    EACH_SIZE(cpus) {
        assert_int_equal(count_after_a_rest(cpus, 1.5, 1), cpus);
        assert_int_equal(count_after_a_rest(cpus, 3, 1), cpus / 2);
        assert_int_equal(count_after_a_rest(cpus, 1.5, 0), cpus / 2);
        assert_int_equal(count_after_a_rest(cpus, 1.5, 3), cpus / 2);
    }
}

TEST(work_of_low_priority_takes_no_threads) {
    EACH_SIZE(cpus) {
        struct pool pool = pool_of(cpus, 1, cpus - 1);
        pool.weight = 15 / 1024.0; /* nice 19 */
        pool.waste = 1;
        assert_int_equal(percent_at(&pool, cpus, 10000), 100);
    }
}

TEST(threads_that_woke_on_one_cpu_get_the_time_to_part) {
    struct pool pool = pool_of(2, 1, 1);

    pool.waste = 1.5;
    assert_int_equal(percent_at(&pool, 2, 500), 100);
    percent_at(&pool, 0, 1000);
    assert_int_equal(pool.count, 1);
    while (pool.count == 1)
        call(&pool);
    assert_int_equal(percent_at(&pool, 2, 400), 100);
}

TEST(a_trial_finds_that_the_priority_has_fallen) {
    EACH_SIZE(cpus) {
        struct pool pool = pool_of(cpus, cpus / 2, cpus / 2);
        percent_at(&pool, 0, 60000);
        pool.weight = 15 / 1024.0;
        pool.waste = 1;
        percent_at(&pool, 0, 11000);
        assert_int_equal(percent_at(&pool, cpus, 10000), 100);
    }
}

TEST(idle_cpus_are_taken_before_the_share_says_so_but_not_under_a_quota) {
    for (uint64_t period_ms = 0; period_ms <= 100; period_ms += 100) {
        struct pool pool = pool_of(8, 4, 4);
        pool.situation.period_ns = period_ms * MS;
        percent_at(&pool, 0, 1500);
        assert_int_equal(pool.count, 4);
        pool.neighbours = 0;
        percent_at(&pool, 0, 300);
        assert_int_equal(pool.count, period_ms ? 4 : 8);
    }
}

TEST(a_pool_that_is_faster_for_all_its_waiting_keeps_its_threads_except_among_followers) {
    EACH_SIZE(cpus) {
        struct pool pool = pool_of(cpus, 1, cpus - 1);
        pool.waste = 1;
        assert_in_range(percent_at(&pool, cpus, 600000), 98, 100);
        pool.situation.among_followers = true;
        assert_in_range(percent_at(&pool, 1, 60000), 80, 100);
    }
}

TEST(kept_threads_are_given_up_once_they_no_longer_pay) {
    struct pool pool = pool_of(2, 1, 1);

    pool.waste = 1;
    assert_in_range(percent_at(&pool, 2, 100000), 98, 100);
    pool.waste = 3;
    percent_at(&pool, 0, 1000);
    assert_in_range(percent_at(&pool, 1, 10000), 95, 100);
}

TEST(ten_crowded_minutes_in_one_call_delay_a_trial_no_more_than_any_pause) {
    struct pool pool = pool_of(2, 1, 1);

    percent_at(&pool, 0, 100);
    pool.waste = 100000;
    call(&pool);
    pool.weight = 15 / 1024.0;
    pool.waste = 1;
    pool.situation.among_followers = true;
    assert_int_equal(percent_at(&pool, 1, 5000), 100);
    percent_at(&pool, 0, 6000);
    assert_int_equal(pool.count, 2);
}

TEST(without_schedstat_no_thread_is_given_up) {
    struct pool pool = pool_of(8, 4, 4);

    pool.has_no_schedstat = true;
    assert_int_equal(percent_at(&pool, 8, 10000), 100);
}

TEST(a_share_at_the_ceiling_holds_from_the_next_call) {
    struct pool pool = pool_of(8, 4, 4);

    percent_at(&pool, 0, 1000);
    assert_int_equal(pool.count, 4);
    pool.situation.share = 8;
    assert_int_equal(percent_at(&pool, 8, 1000), 100);
}

TEST(only_followers_shorten_their_spinning_and_only_for_a_while) {
    struct pool pool = pool_of(2, 1, 1);

    percent_at(&pool, 0, 1000);
    assert_false(spins_briefly(&pool));
    pool.situation.among_followers = true;
    call(&pool);
    pool.situation.share = 2;
    percent_at(&pool, 0, 9000);
    assert_true(spins_briefly(&pool));
    percent_at(&pool, 0, 2000);
    assert_false(spins_briefly(&pool));
}

TEST(the_count_stays_between_share_and_ceiling_whatever_happens) {
    uint64_t seed = 1;
    struct pool pool = pool_of(1, 1, 0);

    for (unsigned step = 0; step < 5000; step++) {
        struct situation *situation = &pool.situation;
        situation->cpus = situation->ceiling = random_in(&seed, 1, 12);
        situation->share = random_in(&seed, 1, situation->ceiling);
        situation->among_followers = random_in(&seed, 0, 1);
        situation->period_ns = MS * 100 * random_in(&seed, 0, 1);
        pool.neighbours = random_in(&seed, 0, 12);
        pool.waste = random_in(&seed, 1, 3);
        pool.reading.caller_id = (long)random_in(&seed, 1, 2);
        if (!random_in(&seed, 0, 9)) /* a thread has exited */
            pool.reading.all = pool.reading.caller;
        percent_at(&pool, 0, random_in(&seed, 1, 1000));
    }
}

static struct result serve_with(struct setup setup, unsigned fixed) {
    setup.fixed = fixed;
    return serve(setup, setup.load > 1 ? 60 : 500);
}

TEST(servers_answer_as_soon_as_bare_ones_at_every_load) {
    static const double loads[] = {0.1, 0.2, 0.3, 0.45, 0.6, 0.75, 0.9};
    static const struct setup setups[] = {
        {.cpus = 2, .servers = 2, .calls = 1, .slowdown = 1.15},
        {.cpus = 2, .servers = 2, .calls = 10, .slowdown = 1.15},
        {.cpus = 2, .servers = 4, .calls = 2, .slowdown = 1.15},
        {.cpus = 2, .servers = 2, .calls = 10, .slowdown = 3},
        {.cpus = 2, .servers = 1, .calls = 2, .slowdown = 3, .loops = 1},
        {.cpus = 2, .servers = 1, .calls = 1, .slowdown = 1, .loops = 1},
    };

    for (size_t i = 0; i < COUNT_OF(setups) * COUNT_OF(loads); i++) {
        struct setup setup = setups[i / COUNT_OF(loads)];
        setup.load = loads[i % COUNT_OF(loads)];
        struct result bare = serve_with(setup, setup.cpus), run = serve_with(setup, 0);
        if (run.p50_ms > 1.05 * bare.p50_ms || run.p99_ms > 1.05 * bare.p99_ms)
            fail_msg("setup %zu at %.2f: p50 %.1f for %.1f, p99 %.1f for %.1f", i / COUNT_OF(loads),
                     setup.load, run.p50_ms, bare.p50_ms, run.p99_ms, bare.p99_ms);
    }
}

TEST(servers_that_never_rest_answer_as_many_as_the_best_count) {
    for (unsigned cpus = 2; cpus <= 32; cpus *= 4)
        for (unsigned servers = 2; servers <= 4; servers += 2)
            for (unsigned slowdown = 1; slowdown <= 5; slowdown += 2) {
                struct setup setup = {cpus, servers, .calls = 5, .load = 2, .slowdown = slowdown};
                double best = MAX(serve_with(setup, cpus).served,
                                  serve_with(setup, MAX(1, cpus / servers)).served);
                assert_in_range(100 * serve_with(setup, 0).served / best, 95, 105);
            }
}
