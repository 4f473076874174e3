/* `cachebudget list`. */
#include "cli/budget_print.h"
#include "cli/cgroup_list.h"
#include "cli/cgroup_text.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/output.h"
#include "core/metrics/metrics.h"

#define OPTION_PROMETHEUS FIRST_COMMAND_OPTION

/* A longer list pushes its own row's name to the right, and not every row's. */
#define CPUS_COLUMN_MAX 24
#define ROW "%7s  %-11s %9s %9s %9s  %-12s  %-*s  %s\n"

static bool is_unreadable(const struct cgroup_entry *entry) {
    return entry->own.cpus_unreadable || entry->own.quota_unreadable;
}

static bool is_listed(const struct cgroup_entry *entry) {
    return entry->narrows_cpus || entry->own.quota.quota_us || is_unreadable(entry);
}

static struct short_text budget_cell(const struct cachebudget_level *level) {
    struct short_text cell = {"-"};

    if (level->instances)
        snprintf(cell.text, sizeof cell.text, "%s%.30s", level->guessed ? "~" : "",
                 size_text(level->budget).text);
    return cell;
}

static void print_row(const struct cgroup_entry *entry, int cpus_width) {
    static const char *const sets[2][2] = {{"unreadable", "quota"}, {"cpuset", "cpuset,quota"}};
    const struct cachebudget *budget = &entry->budget;
    AUTO_FREE char *cpus = or_fail(cpuset_format(&entry->cpus)), *name = cgroup_text(entry->name);

    printf(ROW, threads_text(budget).text, quota_text(budget).text, budget_cell(&budget->l1d).text,
           budget_cell(&budget->l2).text, budget_cell(&budget->l3).text,
           sets[entry->narrows_cpus][entry->own.quota.quota_us > 0], cpus_width, cpus, name);
}

static void print_table(const struct cgroup_list *list) {
    size_t width = 0;

    for (size_t i = 0; i < list->count; i++) {
        if (!is_listed(list->entries[i]))
            continue;
        AUTO_FREE char *cpus = or_fail(cpuset_format(&list->entries[i]->cpus));
        width = MAX(MAX(width, strlen("cpus")), MIN(strlen(cpus), CPUS_COLUMN_MAX));
    }
    if (width)
        printf(ROW, "threads", "quota", "L1d", "L2", "L3", "sets", (int)width, "cpus", "cgroup");
    else
        puts("No cgroup narrows the CPUs or sets a quota.");
    for (size_t i = 0; i < list->count; i++)
        if (is_listed(list->entries[i]))
            print_row(list->entries[i], (int)width);
}

static json_t *entry_json(const struct cgroup_entry *entry) {
    json_t *object = json_pack("{so sb sb sb}", "cgroup", cgroup_json(entry->name), "sets_cpuset",
                               entry->narrows_cpus, "sets_quota", entry->own.quota.quota_us > 0,
                               "unreadable", is_unreadable(entry));

    json_object_update_new(object, budget_json(&(struct cachebudget_snapshot){
                                       .budget = entry->budget, .cpus = entry->cpus}));
    return object;
}

static json_t *list_json(const struct cgroup_list *list) {
    json_t *cgroups = json_array();

    for (size_t i = 0; i < list->count; i++)
        if (is_listed(list->entries[i]))
            json_array_append_new(cgroups, entry_json(list->entries[i]));
    return json_pack("{so}", "cgroups", cgroups);
}

static char *labels_of(const struct cgroup_entry *entry) {
    AUTO_FREE char *name = cgroup_text(entry->name);
    struct text_stream labels;

    metrics_print_label(text_stream_open(&labels), "cgroup", name);
    return text_stream_close(&labels);
}

static void print_metrics(struct cgroup_list *list) {
    AUTO_FREE struct metrics_row *rows = or_fail(calloc(list->count + 1, sizeof *rows));
    size_t count = 0;

    for (size_t i = 0; i < list->count; i++) {
        struct cgroup_entry *entry = list->entries[i];
        if (!is_listed(entry))
            continue;
        cgroup_list_count_threads(list, entry);
        rows[count] =
            (struct metrics_row){labels_of(entry), entry->budget, .threads = entry->threads};
        pool_totals_read(&list->tree, &entry->counters, &entry->budget, METRICS_EFFORT,
                         &rows[count].pools);
        usage_read(&list->tree, &list->mounts, &entry->counters, &rows[count++].usage);
    }
    check_tree(&list->tree);
    metrics_print(stdout, rows, count);
    while (count)
        free(rows[--count].labels);
}

static error_t parse_option(int key, char *argument, struct argp_state *state) {
    bool *prometheus = state->input;

    (void)argument;
    switch (key) {
    case OPTION_PROMETHEUS:
        *prometheus = true;
        return 0;
    case ARGP_KEY_END:
        refuse_subject(state, "list covers every cgroup");
        if (*prometheus && options.json)
            argp_error(state, "--json and --prometheus exclude each other");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

int list_main(int argc, char **argv) {
    const struct argp argp = {
        .options =
            (const struct argp_option[]){
                {"prometheus", OPTION_PROMETHEUS, .doc = "Print metrics for a textfile collector"},
                {0},
            },
        .parser = parse_option,
        .doc = "Print the budget of each cgroup that narrows the CPUs or sets a quota."
               "\vA ~ marks a guess.",
        .children = common_options,
    };
    bool prometheus = false;

    parse_arguments(&argp, argc, argv, 0, &prometheus);
    CLEANUP(config_release) struct config config = {0};
    load_config(&config);
    CLEANUP(cgroup_list_release) struct cgroup_list list;
    cgroup_list_read(&config, &list);

    if (prometheus)
        print_metrics(&list);
    else if (options.json)
        print_json(list_json(&list));
    else
        print_table(&list);
    return EXIT_SUCCESS;
}
