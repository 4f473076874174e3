#include "core/limits.h"

#include <string.h>

#include "core/number.h"
#include "core/util.h"

#define DEFAULT_PERIOD_US 100000

struct walk {
    struct tree *tree;
    const struct cgroup_directory *directory;
    size_t length;       /* of the ancestor being read, within the directory's path */
    char file[PATH_MAX]; /* the last one tried */
};

struct quota quota_smaller(struct quota a, struct quota b) {
    if (!a.quota_us || !b.quota_us)
        return a.quota_us ? a : b;

    /* Whole CPUs first, since the plain cross product could overflow. */
    uint64_t whole_a = a.quota_us / a.period_us, whole_b = b.quota_us / b.period_us;
    if (whole_a != whole_b)
        return whole_a < whole_b ? a : b;
    return a.quota_us % a.period_us * b.period_us <= b.quota_us % b.period_us * a.period_us ? a : b;
}

static int period_parse(const char *text, uint64_t *period_us) {
    uint64_t period;

    if (number_parse(text, &period) < 0 || period == 0 || period > PERIOD_MAX_US)
        return -EINVAL;
    *period_us = period;
    return 0;
}

int quota_parse(const char *text, struct quota *quota) {
    struct quota parsed = {.period_us = DEFAULT_PERIOD_US};

    text = skip_space(text);
    if (strncmp(text, "max", strlen("max")) == 0)
        text += strlen("max");
    else if (strncmp(text, "-1", strlen("-1")) == 0)
        text += strlen("-1");
    else if (number_scan(&text, &parsed.quota_us) < 0 || parsed.quota_us == 0)
        return -EINVAL;

    if (*skip_space(text) &&
        (skip_space(text) == text || period_parse(text, &parsed.period_us) < 0))
        return -EINVAL;
    *quota = parsed.quota_us ? parsed : (struct quota){0};
    return 0;
}

static const char *file_path(struct walk *walk, const char *name) {
    if (walk->length + 1 + strlen(name) >= sizeof walk->file)
        return NULL;
    stpcpy(stpcpy(mempcpy(walk->file, walk->directory->path, walk->length), "/"), name);
    return walk->file;
}

static int read_file(struct walk *walk, const char *name) {
    return file_path(walk, name) ? tree_read(walk->tree, walk->file, TREE_VALUE) : -ENAMETOOLONG;
}

static int read_cpus_file(struct walk *walk, const char *name, struct cpuset *cpus) {
    if (walk->directory->unprefixed)
        name += strlen("cpuset.");
    return file_path(walk, name) ? tree_read_cpus(walk->tree, walk->file, cpus) : -ENAMETOOLONG;
}

static int read_cpuset(struct walk *walk, struct cpuset *cpus) {
    if (walk->directory->unified)
        return read_cpus_file(walk, "cpuset.cpus.effective", cpus);

    int r = read_cpus_file(walk, "cpuset.effective_cpus", cpus);
    return r == -ENOENT ? read_cpus_file(walk, "cpuset.cpus", cpus) : r;
}

/* A v1 quota whose period is unreadable still counts, with the default one. */
static int read_quota(struct walk *walk, struct quota *quota) {
    const char *name = walk->directory->unified ? "cpu.max" : "cpu.cfs_quota_us";

    int r = read_file(walk, name);
    if (r == 0)
        r = quota_parse(walk->tree->text, quota);
    if (r < 0 || walk->directory->unified || !quota->quota_us)
        return r;

    r = read_file(walk, "cpu.cfs_period_us");
    if (r == 0)
        r = period_parse(walk->tree->text, &quota->period_us);
    file_path(walk, name);
    return r < 0 ? -EINVAL : 0;
}

static void start_walk(struct walk *walk, const struct cgroup_directory *directory) {
    walk->directory = directory;
    walk->length = directory->path ? strlen(directory->path) : 0;
}

/* A file is missing wherever its controller is off, but a missing cgroup leaves us guessing. */
static bool leaves_doubt(const struct walk *walk, int r) {
    struct stat status;

    if (r != -ENOENT)
        return r < 0;
    return walk->directory->path[walk->length] == '\0' &&
           tree_stat_directory(walk->tree, walk->directory->path, &status) < 0;
}

void limits_read(struct tree *tree, const struct cgroup *cgroup, struct limits *limits,
                 struct limit_files *files) {
    struct walk walk;

    walk.tree = tree;
    cpuset_fill(&limits->cpus);
    limits->quota = (struct quota){0};
    limits->guessed = cgroup->out_of_sight;
    if (files)
        files->cpus[0] = files->quota[0] = '\0';

    start_walk(&walk, &cgroup->cpuset);
    for (; walk.length; walk.length = cgroup_parent_length(walk.directory, walk.length)) {
        int r = read_cpuset(&walk, &limits->cpus);
        limits->guessed |= leaves_doubt(&walk, r);
        if (r == 0 && files)
            stpcpy(files->cpus, walk.file);
        if (r == 0)
            break;
    }

    start_walk(&walk, &cgroup->cpu);
    for (; walk.length; walk.length = cgroup_parent_length(walk.directory, walk.length)) {
        struct quota quota = {0};
        limits->guessed |= leaves_doubt(&walk, read_quota(&walk, &quota));
        quota = quota_smaller(limits->quota, quota);
        if (files && memcmp(&quota, &limits->quota, sizeof quota) != 0)
            stpcpy(files->quota, walk.file);
        limits->quota = quota;
    }
}

bool limits_equal(const struct limits *a, const struct limits *b) {
    return cpuset_equal(&a->cpus, &b->cpus) && a->quota.quota_us == b->quota.quota_us &&
           a->quota.period_us == b->quota.period_us && a->guessed == b->guessed;
}

void limits_usable_cpus(const struct limits *limits, const struct cpuset *online,
                        struct cpuset *usable) {
    *usable = *online;
    if (cpuset_overlaps(online, &limits->cpus))
        cpuset_intersect(usable, &limits->cpus);
}
