#include "kubernetes/plugin/scrape.h"

#include "core/basics/text.h"
#include "core/basics/util.h"
#include "core/budget/snapshot.h"
#include "core/metrics/metrics.h"
#include "kubernetes/plugin/directory.h"

/* A tenant decides how many it has. These take about 20 ms. */
#define EFFORT_A_CONTAINER ((struct thread_effort){.threads = 1024, .cgroups = 256})

/* crun puts the processes and the limits one level below the scope that it is asked for. */
static int find_cgroup(struct host *host, const char *name, struct cgroup *cgroup) {
    AUTO_FREE char *inner = NULL;

    if (!*name)
        return -ENOENT;
    if (asprintf(&inner, "%s/container", name) < 0)
        return -ENOMEM;
    if (cgroup_from_name(&host->tree, inner, &host->mounts, cgroup) == 0)
        return 0;
    return cgroup_from_name(&host->tree, name, &host->mounts, cgroup);
}

static char *labels_of(const struct container *container) {
    const char *const pairs[][2] = {{"namespace", container->namespace_name},
                                    {"pod", container->pod},
                                    {"container", container->name},
                                    {"cgroup", container->cgroup}};
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);

    if (!stream)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        fputs(i ? "," : "", stream);
        metrics_print_label(stream, pairs[i][0], printable(pairs[i][1]).text);
    }
    fclose(stream);
    return text;
}

/* As the daemon would for the container's first process. */
static int compute_budget(struct host *host, const struct cgroup *cgroup, pid_t pid,
                          struct cachebudget *budget) {
    CLEANUP(snapshot_release) struct cachebudget_snapshot snapshot = {0};
    struct resctrl_name partition = {""};
    struct limits limits;
    struct policy policy;

    if (pid > 0)
        resctrl_read_task(&host->tree, &host->resctrl, pid, &partition);
    limits_read(&host->tree, cgroup, &limits, NULL);
    config_policy(&host->config, cgroup, &policy);
    const struct snapshot_inputs inputs = {&host->machine, &policy, &limits, &host->resctrl,
                                           partition.text};
    if (snapshot_assemble(&snapshot, &inputs) < 0)
        return -ENOMEM;
    *budget = snapshot.budget;
    return 0;
}

/* -ENOENT for a container that has ended. */
static int read_row(struct host *host, const struct container *container, struct metrics_row *row) {
    CLEANUP(cgroup_release) struct cgroup cgroup = {0};

    int r = find_cgroup(host, container->cgroup, &cgroup);
    if (r == 0)
        r = compute_budget(host, &cgroup, container->pid, &row->budget);
    if (r < 0)
        return r;
    usage_read(&host->tree, &host->mounts, &cgroup.cpu, &row->usage);
    usage_count_threads(&host->tree, &cgroup.cpu, EFFORT_A_CONTAINER, &row->threads);
    pool_totals_read(&host->tree, &cgroup.cpu, &row->budget, METRICS_EFFORT, &row->pools);
    row->labels = labels_of(container);
    return row->labels ? 0 : -ENOMEM;
}

static void print_flag(FILE *stream, const char *name, const char *help, bool value) {
    metrics_print_heading(stream, name, "gauge", help);
    fprintf(stream, "cachebudget_%s %d\n", name, value);
}

static void print_fact(FILE *stream, const char *name, const struct metrics_row *row,
                       const char *label, const char *value) {
    fprintf(stream, "cachebudget_%s{%s,", name, row->labels);
    metrics_print_label(stream, label, value);
    fputs("} 1\n", stream);
}

static void print_injections(FILE *stream, const struct container *containers,
                             const struct metrics_row *rows, size_t count) {
    metrics_print_heading(stream, "injection", "gauge",
                          "What the container has: " ANNOTATION_VALUES ".");
    for (size_t i = 0; i < count; i++)
        print_fact(stream, "injection", &rows[i], "injection",
                   injection_name(containers[i].injection));
    metrics_print_heading(stream, "injection_missed", "gauge",
                          "The container has less than was asked for.");
    for (size_t i = 0; i < count; i++)
        if (containers[i].shortfall)
            print_fact(stream, "injection_missed", &rows[i], "reason", containers[i].shortfall);
}

int scrape_print(FILE *stream, struct plugin *plugin, struct host *host) {
    size_t known, running = 0;
    AUTO_FREE struct container *containers = containers_copy(&plugin->containers, &known);
    AUTO_FREE struct metrics_row *rows = calloc(known + 1, sizeof *rows);
    int r = containers && rows ? 0 : -ENOMEM;

    host_check(host);
    for (size_t i = 0; r != -ENOMEM && i < known; i++) {
        r = read_row(host, &containers[i], &rows[running]);
        if (r == 0)
            containers[running++] = containers[i];
    }
    host_report_faults(host);

    print_flag(stream, "nri_connected", "1 while the runtime asks the plugin about containers.",
               plugin->connected);
    print_flag(stream, "daemon_up", "1 if the node's daemon answers.",
               directory_has_daemon(plugin->directory));
    metrics_print(stream, rows, running);
    print_injections(stream, containers, rows, running);
    for (size_t i = 0; i < running; i++)
        free(rows[i].labels);
    return r == -ENOMEM ? r : 0;
}
