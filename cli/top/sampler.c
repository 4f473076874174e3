#include "cli/top/sampler.h"

#include <math.h>

#include "cli/cgroup_text.h"
#include "cli/output.h"
#include "cli/workload_names.h"

/* Looking for new cgroups, limits and names gets one part in this many of a CPU's time. */
#define SCAN_SHARE 400

/* Each costs a file of /proc. */
#define THREADS_COUNTED_MAX 1000

#define FOLLOWS_INTERVAL_NS UINT64_C(20000000000)

static const struct top_row new_row = {
    .usage = {USAGE_UNKNOWN, USAGE_UNKNOWN, USAGE_UNKNOWN, USAGE_UNKNOWN, USAGE_UNKNOWN}};

void sampler_release(struct sampler *sampler) {
    for (size_t i = 0; i < sampler->list.count; i++)
        free(sampler->rows[i].name);
    free(sampler->rows);
    free(sampler->worst_first);
    cgroup_list_release(&sampler->list);
}

static uint64_t cpu_time_ns(void) {
    return (uint64_t)clock() * (1000000000 / CLOCKS_PER_SEC);
}

static void describe(struct top_row *row, struct cgroup_entry *cgroup,
                     struct workload_names *names) {
    AUTO_FREE char *name = workload_name(names, cgroup->name);

    row->cgroup = cgroup;
    row->name = cgroup_text(name);
    row->is_workload = !cgroup->first_child || cgroup->own.quota.quota_us || is_pod(cgroup->name);
}

/* A cgroup that was there before keeps its last reading. */
static void scan(struct sampler *sampler) {
    uint64_t start_ns = cpu_time_ns();
    CLEANUP(sampler_release) struct sampler old = *sampler;
    CLEANUP(workload_names_release) struct workload_names names;

    cgroup_list_read(sampler->config, &sampler->list);
    workload_names_read(&names);
    sampler->rows = or_fail(calloc(sampler->list.count + 1, sizeof *sampler->rows));
    sampler->worst_first = or_fail(calloc(sampler->list.count + 1, sizeof(void *)));

    for (size_t i = 0; i < sampler->list.count; i++) {
        struct cgroup_entry *cgroup = sampler->list.entries[i];
        size_t before = cgroup_list_find(&old.list, cgroup->name);
        sampler->rows[i] = before < old.list.count ? old.rows[before] : new_row;
        describe(&sampler->rows[i], cgroup, &names);
        sampler->worst_first[i] = &sampler->rows[i];
    }
    sampler->next_scan_ns = monotonic_ns() + (cpu_time_ns() - start_ns) * SCAN_SHARE;
}

/* A counter falls when its cgroup is removed and made again. */
static double increase(uint64_t before, uint64_t after) {
    return after == USAGE_UNKNOWN || after < before ? NAN : (double)(after - before);
}

static double at_most_1(double fraction) {
    return fraction > 1 ? 1 : fraction;
}

static double throttled_fraction(const struct top_row *row, const struct usage *now) {
    double periods = increase(row->usage.periods, now->periods);

    /* With the cpu controller off, cpu.stat counts no periods. */
    if (now->periods == USAGE_UNKNOWN && row->cgroup->counters.unified && !isnan(row->used) &&
        !row->cgroup->own.quota.quota_us)
        return 0;
    return periods == 0 ? 0
                        : at_most_1(increase(row->usage.throttled_periods, now->throttled_periods) /
                                    periods);
}

static void read_row(struct cgroup_list *list, struct top_row *row) {
    struct usage now;

    usage_read(&list->tree, &list->mounts, &row->cgroup->counters, &now);
    uint64_t now_ns = monotonic_ns();
    double elapsed_us = (double)(now_ns - row->read_ns) / 1000;

    row->used = increase(row->usage.used_us, now.used_us) / elapsed_us;
    row->throttled = throttled_fraction(row, &now);
    row->pressure = at_most_1(increase(row->usage.pressure_us, now.pressure_us) / elapsed_us);
    row->is_inspected = row->cgroup->threads_are_counted = false;
    row->followers = FOLLOWERS_UNKNOWN;
    row->usage = now;
    row->read_ns = now_ns;
}

static void read_rows(struct sampler *sampler) {
    for (size_t i = 0; i < sampler->list.count; i++)
        read_row(&sampler->list, &sampler->rows[i]);
    check_tree(&sampler->list.tree);
}

/* A parent's pressure is its children's, and would rank it above the one that suffers. */
static double severity(const struct top_row *row) {
    return fmax(row->throttled, 0) + (row->is_workload ? fmax(row->pressure, 0) : 0);
}

static int by_severity(const void *a, const void *b) {
    const struct top_row *left = *(struct top_row *const *)a, *right = *(struct top_row *const *)b;
    double difference = severity(right) - severity(left);

    if (difference == 0)
        difference = fmax(right->used, -1) - fmax(left->used, -1);
    if (difference == 0)
        return left < right ? -1 : 1;
    return difference < 0 ? -1 : 1;
}

void sampler_start(struct sampler *sampler, const struct config *config) {
    *sampler = (struct sampler){.config = config};
    scan(sampler);
    read_rows(sampler);
}

void sampler_update(struct sampler *sampler) {
    if (monotonic_ns() >= sampler->next_scan_ns)
        scan(sampler);
    read_rows(sampler);
    qsort(sampler->worst_first, sampler->list.count, sizeof(void *), by_severity);
}

static unsigned find_followers(struct sampler *sampler, const struct cgroup_entry *cgroup) {
    struct top_row *row = &sampler->rows[cgroup_list_find(&sampler->list, cgroup->name)];

    if (row->is_inspected)
        return row->followers;
    if (!row->own_followers_ns || monotonic_ns() - row->own_followers_ns > FOLLOWS_INTERVAL_NS) {
        row->own_followers = followers_find(&sampler->list.tree, cgroup);
        row->own_followers_ns = monotonic_ns();
    }
    row->is_inspected = true;
    row->followers = row->own_followers;
    for (const struct cgroup_entry *child = cgroup->first_child; child; child = child->next_sibling)
        row->followers |= find_followers(sampler, child);
    return row->followers;
}

static void inspect(struct sampler *sampler, struct cgroup_entry *cgroup) {
    cgroup_list_count_threads(&sampler->list, cgroup);
    find_followers(sampler, cgroup);
}

void sampler_inspect_all(struct sampler *sampler) {
    for (size_t i = 0; i < sampler->list.count; i++)
        inspect(sampler, sampler->rows[i].cgroup);
    check_tree(&sampler->list.tree);
}

void sampler_inspect_worst(struct sampler *sampler, size_t count) {
    for (size_t i = 0, counted = 0; i < count && counted < THREADS_COUNTED_MAX; i++) {
        struct cgroup_entry *cgroup = sampler->worst_first[i]->cgroup;
        if (cgroup->threads_are_counted || !sampler->worst_first[i]->is_workload)
            continue;
        inspect(sampler, cgroup);
        if (cgroup->threads.all != USAGE_UNKNOWN)
            counted += cgroup->threads.all;
    }
    check_tree(&sampler->list.tree);
}
