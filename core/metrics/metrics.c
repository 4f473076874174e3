#include "core/metrics/metrics.h"

#include "core/basics/text.h"
#include "core/budget/budget.h"

#define NO_SAMPLE (-1.0)

enum metric {
    THREADS,
    CPUS,
    CORES,
    QUOTA,
    GUESSED,
    ALL_THREADS,
    RUNNABLE_THREADS,
    USED,
    PERIODS,
    THROTTLED_PERIODS,
    THROTTLED_TIME,
    PRESSURE,
    THREADS_NOW,
    PRELOADED,
    DRY_RUN_THREADS,
    DRY_RUN_BUDGET,
    POOLS, /* from here on, one sample a state */
    POOL_THREADS,
    POOL_OWN_THREADS,
    CACHE_BUDGET, /* from here on, one sample a level */
    CACHE_TOTAL,
    METRICS,
};

static const struct {
    const char *name, *type, *help;
} metrics[METRICS] = {
    [THREADS] = {"threads", "gauge", "Threads that the whole cgroup should run."},
    [CPUS] = {"cpus", "gauge", "Online CPUs that the cgroup may use."},
    [CORES] = {"cores", "gauge", "Physical cores that those CPUs touch."},
    [QUOTA] = {"quota_cpus", "gauge", "The smallest quota of the cgroup and its ancestors."},
    [GUESSED] = {"guessed", "gauge", "1 if a cache size, the online CPUs or a limit is a guess."},
    [ALL_THREADS] = {"existing_threads", "gauge", "Threads in the cgroup and below it."},
    [RUNNABLE_THREADS] = {"runnable_threads", "gauge", "Those that run or wait for a CPU."},
    [USED] = {"used_seconds_total", "counter", "CPU time used."},
    [PERIODS] = {"periods_total", "counter", "Periods of its own quota in which the cgroup ran."},
    [THROTTLED_PERIODS] = {"throttled_periods_total", "counter", "Those that used the quota up."},
    [THROTTLED_TIME] = {"throttled_seconds_total", "counter", "Time throttled, summed over CPUs."},
    [PRESSURE] = {"pressure_seconds_total", "counter", "Time in which a thread waited for a CPU."},
    [THREADS_NOW] = {"threads_now", "gauge",
                     "The fewest that a live pool is allowed, else threads."},
    [PRELOADED] = {"preloaded_processes", "gauge", "Processes that have the preload."},
    [DRY_RUN_THREADS] = {"dry_run_threads", "gauge", "The largest pool that a dry run spares."},
    [DRY_RUN_BUDGET] = {"dry_run_budget_threads", "gauge", "The most that such a pool would have."},
    [POOLS] = {"pools", "gauge", "Pools that are live, have a count from the start, or are alone."},
    [POOL_THREADS] = {"pool_threads", "gauge", "The most threads that such a pool has."},
    [POOL_OWN_THREADS] = {"pool_own_threads", "gauge", "The most that one would have had."},
    [CACHE_BUDGET] = {"cache_budget_bytes", "gauge", "What one thread should size its tiles by."},
    [CACHE_TOTAL] = {"cache_share_bytes", "gauge", "The fair share of all the threads together."},
};

static double if_known(uint64_t value, double unit) {
    return value == USAGE_UNKNOWN ? NO_SAMPLE : (double)value / unit;
}

static double unless_0(unsigned count) {
    return count ? count : NO_SAMPLE;
}

static double pool_sample(const struct metrics_row *row, enum metric metric, unsigned state) {
    const struct pool_totals *pools = &row->pools;

    if (pools->has_unknown && !pools->inspected)
        return NO_SAMPLE;
    switch (metric) {
    case THREADS_NOW:
        return pools->threads_now ?: row->budget.threads;
    case PRELOADED:
        return pools->preloaded;
    case DRY_RUN_THREADS:
        return unless_0(pools->would_shrink.threads);
    case DRY_RUN_BUDGET:
        return unless_0(pools->would_shrink.budget);
    case POOLS:
        return pools->by_state[state].count;
    case POOL_THREADS:
        return unless_0(pools->by_state[state].threads);
    default:
        return unless_0(pools->by_state[state].own);
    }
}

static double sample(const struct metrics_row *row, enum metric metric, unsigned index) {
    const struct cachebudget *budget = &row->budget;
    const struct cachebudget_level *level = budget_level(budget, index);

    switch (metric) {
    case THREADS:
        return budget->threads;
    case CPUS:
        return budget->cpus;
    case CORES:
        return budget->cores;
    case QUOTA:
        return budget->quota_us ? (double)budget->quota_us / (double)budget->period_us : NO_SAMPLE;
    case GUESSED:
        return budget->guesses != 0;
    case ALL_THREADS:
        return if_known(row->threads.all, 1);
    case RUNNABLE_THREADS:
        return if_known(row->threads.runnable, 1);
    case USED:
        return if_known(row->usage.used_us, 1e6);
    case PERIODS:
        return if_known(row->usage.periods, 1);
    case THROTTLED_PERIODS:
        return if_known(row->usage.throttled_periods, 1);
    case THROTTLED_TIME:
        return if_known(row->usage.throttled_us, 1e6);
    case PRESSURE:
        return if_known(row->usage.pressure_us, 1e6);
    case CACHE_BUDGET:
        return level->instances ? (double)level->budget : NO_SAMPLE;
    case CACHE_TOTAL:
        return level->instances ? (double)level->total : NO_SAMPLE;
    default:
        return pool_sample(row, metric, index);
    }
}

void metrics_print_heading(FILE *stream, const char *name, const char *type, const char *help) {
    fprintf(stream, "# HELP cachebudget_%s %s\n", name, help);
    fprintf(stream, "# TYPE cachebudget_%s %s\n", name, type);
}

void metrics_print_label(FILE *stream, const char *name, const char *value) {
    fprintf(stream, "%s=\"", name);
    for (; *value; value++) {
        if (*value == '"' || *value == '\\' || *value == '\n')
            putc('\\', stream);
        putc(*value == '\n' ? 'n' : *value, stream);
    }
    putc('"', stream);
}

static void print_samples(FILE *stream, enum metric metric, const struct metrics_row *row) {
    bool by_level = metric >= CACHE_BUDGET, by_state = !by_level && metric >= POOLS;
    unsigned samples = by_level ? CACHEBUDGET_LEVELS : by_state ? POOL_STATES : 1;

    for (unsigned index = 0; index < samples; index++) {
        double value = sample(row, metric, index);
        if (value < 0)
            continue;
        fprintf(stream, "cachebudget_%s{%s", metrics[metric].name, row->labels);
        if (by_level)
            fprintf(stream, ",level=\"%s\"", level_key(index));
        if (by_state)
            fprintf(stream, ",state=\"%s\"", pool_state_name(index));
        fprintf(stream, "} %.15g\n", value);
    }
}

void metrics_print(FILE *stream, const struct metrics_row *rows, size_t count) {
    for (enum metric metric = 0; metric < METRICS; metric++) {
        metrics_print_heading(stream, metrics[metric].name, metrics[metric].type,
                              metrics[metric].help);
        for (size_t i = 0; i < count; i++)
            print_samples(stream, metric, &rows[i]);
    }
}
