#include "core/cgroups/usage.h"

#include <limits.h>
#include <stdio.h>

#include "core/basics/number.h"
#include "core/basics/path.h"
#include "core/basics/util.h"
#include "core/cgroups/walk.h"

static const char *read_file(struct tree *tree, const char *directory, const char *name) {
    return tree_read_in(tree, directory, name, TREE_VALUE) < 0 ? NULL : tree->text;
}

/* The number after `key`, where that starts a word. `text` may be NULL. */
static uint64_t field(const char *text, const char *key) {
    uint64_t value;

    for (const char *at = text; at && *at; at = skip_space(at + strcspn(at, " \n")))
        if (starts_with(at, key)) {
            at += strlen(key);
            return number_scan(&at, &value) < 0 ? USAGE_UNKNOWN : value;
        }
    return USAGE_UNKNOWN;
}

static uint64_t ns_to_us(uint64_t ns) {
    return ns == USAGE_UNKNOWN ? ns : ns / 1000;
}

/* cpuacct is mounted with cpu, or else beside it under its own name. */
static uint64_t read_cpuacct_ns(struct tree *tree, const struct cgroup_directory *cpu) {
    char beside[PATH_MAX];
    const char *text = read_file(tree, cpu->path, "cpuacct.usage");

    if (!text && cpu->path &&
        snprintf(beside, sizeof beside, "%.*sacct%s", (int)cpu->mount_length, cpu->path,
                 cpu->path + cpu->mount_length) < PATH_MAX)
        text = read_file(tree, beside, "cpuacct.usage");
    return field(text, "");
}

void usage_read_throttling(struct tree *tree, const struct cgroup_directory *cpu,
                           struct usage *usage) {
    const char *text = read_file(tree, cpu->path, "cpu.stat");

    *usage = (struct usage){
        .used_us = field(text, "usage_usec "),
        .periods = field(text, "nr_periods "),
        .throttled_periods = field(text, "nr_throttled "),
        .throttled_us = cpu->unified ? field(text, "throttled_usec ")
                                     : ns_to_us(field(text, "throttled_time ")),
        .pressure_us = USAGE_UNKNOWN,
    };
}

static uint64_t read_pressure(struct tree *tree, const struct mounts *mounts,
                              const struct cgroup_directory *cpu) {
    const char *text = cpu->unified ? read_file(tree, cpu->path, "cpu.pressure") : NULL;

    for (size_t i = 0; !cpu->unified && cpu->name && !text && i < mounts->count; i++) {
        const struct mount *mount = &mounts->items[i];
        const char *rest = cgroup_name_below(cpu->name, mount->root);
        char path[PATH_MAX];
        if ((mount->hierarchies & HIERARCHY_UNIFIED) && rest &&
            PATH_JOIN(path, mount->point, rest) == 0)
            text = read_file(tree, path, "cpu.pressure");
    }
    return field(text, "total="); /* the first is that of `some` */
}

void usage_read(struct tree *tree, const struct mounts *mounts, const struct cgroup_directory *cpu,
                struct usage *usage) {
    usage_read_throttling(tree, cpu, usage);
    if (!cpu->unified)
        usage->used_us = ns_to_us(read_cpuacct_ns(tree, cpu));
    usage->pressure_us = read_pressure(tree, mounts, cpu);
}

static void add_known(uint64_t *sum, uint64_t part) {
    if (part != USAGE_UNKNOWN)
        *sum = *sum == USAGE_UNKNOWN ? part : *sum + part;
}

void thread_counts_add(struct thread_counts *sum, const struct thread_counts *part) {
    /* An empty cgroup must not make a count of threads that /proc hides look like a known 0. */
    if (sum->all == 0 && part->all != USAGE_UNKNOWN)
        sum->runnable = part->runnable;
    else if (part->all != 0 || sum->all == USAGE_UNKNOWN)
        add_known(&sum->runnable, part->runnable);
    add_known(&sum->all, part->all);
}

/* Under task/, the kernel does not add up all the threads of the process. */
uint64_t thread_is_runnable(struct tree *tree, uint64_t thread) {
    char path[64];

    snprintf(path, sizeof path, "/proc/%u/task/%u/stat", (unsigned)thread, (unsigned)thread);
    const char *name_end = tree_read(tree, path, TREE_VALUE) < 0 ? NULL : strrchr(tree->text, ')');
    return name_end ? starts_with(name_end, ") R") : USAGE_UNKNOWN;
}

/* Reads the states of at most half of *reads_left, spread evenly, and scales the count up. */
static void count_own(struct tree *tree, const struct cgroup_directory *cpu, uint64_t *reads_left,
                      struct thread_counts *counts) {
    bool is_listed =
        tree_read_in(tree, cpu->path, cpu->unified ? "cgroup.threads" : "tasks", TREE_TABLE) == 0;
    AUTO_FREE char *list = is_listed ? strdup(tree->text) : NULL;
    uint64_t thread, index = 0;

    tree->ran_out |= is_listed && !list;
    *counts = (struct thread_counts){list ? 0 : USAGE_UNKNOWN, USAGE_UNKNOWN};
    for (const char *at = list; at && number_scan(&at, &thread) == 0; at = skip_space(at))
        counts->all++;
    if (counts->all == 0)
        counts->runnable = 0;

    uint64_t reads = MAX(1, *reads_left / 2), stride = MAX(1, (counts->all + reads - 1) / reads);
    for (const char *at = list; at && number_scan(&at, &thread) == 0;
         at = skip_space(at), index++) {
        if (index % stride != 0)
            continue;
        uint64_t runs = thread_is_runnable(tree, thread);
        add_known(&counts->runnable, runs == 1 ? MIN(stride, counts->all - index) : runs);
        *reads_left -= *reads_left > 0;
    }
}

void usage_count_own_threads(struct tree *tree, const struct cgroup_directory *cpu,
                             struct thread_counts *counts) {
    count_own(tree, cpu, &(uint64_t){UINT64_MAX}, counts);
}

struct counting {
    struct tree *tree;
    struct thread_counts *sum;
    uint64_t reads_left;
};

static bool add_cgroup(void *context, const struct cgroup_directory *cpu) {
    struct counting *counting = context;
    struct thread_counts own;

    count_own(counting->tree, cpu, &counting->reads_left, &own);
    thread_counts_add(counting->sum, &own);
    return true;
}

void usage_count_threads(struct tree *tree, const struct cgroup_directory *cpu,
                         struct thread_effort effort, struct thread_counts *counts) {
    const struct thread_counts unknown = {USAGE_UNKNOWN, USAGE_UNKNOWN};
    struct counting counting = {tree, counts, effort.threads};

    *counts = unknown;
    if (!cgroup_walk(tree, cpu, effort.cgroups, add_cgroup, &counting))
        *counts = unknown;
}
