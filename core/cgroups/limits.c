#include "core/cgroups/limits.h"

#include <string.h>

#include "core/basics/number.h"
#include "core/basics/path.h"
#include "core/basics/util.h"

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
    if (starts_with(text, "max"))
        text += strlen("max");
    else if (starts_with(text, "-1"))
        text += strlen("-1");
    else if (number_scan(&text, &parsed.quota_us) < 0 || parsed.quota_us == 0)
        return -EINVAL;

    if (*skip_space(text) &&
        (skip_space(text) == text || period_parse(text, &parsed.period_us) < 0))
        return -EINVAL;
    *quota = parsed.quota_us ? parsed : (struct quota){0};
    return 0;
}

static bool set_file(struct walk *walk, const char *name) {
    return path_join(walk->file, sizeof walk->file, walk->directory->path, walk->length, name) == 0;
}

static int read_file(struct walk *walk, const char *name) {
    return set_file(walk, name) ? tree_read(walk->tree, walk->file, TREE_VALUE) : -ENAMETOOLONG;
}

static int read_cpus_file(struct walk *walk, const char *name, struct cpuset *cpus) {
    if (walk->directory->unprefixed)
        name += strlen("cpuset.");
    return set_file(walk, name) ? tree_read_cpus(walk->tree, walk->file, cpus) : -ENAMETOOLONG;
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
    set_file(walk, name);
    return r < 0 ? -EINVAL : 0;
}

/* A file is missing wherever its controller is off, but a missing cgroup leaves us guessing. */
static bool is_unreadable(const struct walk *walk, int r) {
    struct stat status;

    if (r != -ENOENT)
        return r < 0;
    return walk->directory->path[walk->length] == '\0' &&
           tree_stat_directory(walk->tree, walk->directory->path, &status) < 0;
}

static void start_walk(struct walk *walk, const struct cgroup_directory *directory) {
    walk->directory = directory;
    walk->length = directory->path ? strlen(directory->path) : 0;
}

static void climb(struct walk *walk) {
    walk->length = cgroup_parent_length(walk->directory, walk->length);
}

/* Both return whether something was unreadable. */
static bool find_nearest_cpuset(struct walk *walk, struct cpuset *cpus, struct limit_files *files) {
    bool unreadable = false;

    cpuset_fill(cpus);
    for (; walk->length; climb(walk)) {
        int r = read_cpuset(walk, cpus);
        unreadable |= is_unreadable(walk, r);
        if (r == 0 && files)
            stpcpy(files->cpus, walk->file);
        if (r == 0)
            break;
    }
    return unreadable;
}

static uint16_t quota_bit(unsigned height) {
    return (uint16_t)(height < QUOTAS_REMEMBERED ? 1U << height : 0);
}

static bool find_smallest_quota(struct walk *walk, struct limits_memory *memory,
                                struct quota *smallest, struct limit_files *files) {
    bool unreadable = false;

    *smallest = (struct quota){0};
    for (unsigned height = 0; walk->length; height++, climb(walk)) {
        struct quota quota = {0};
        walk->file[0] = '\0';
        if (memory->known_quotas & quota_bit(height)) {
            quota = memory->quotas[height];
        } else if (is_unreadable(walk, read_quota(walk, &quota))) {
            unreadable = true;
        } else if (height < QUOTAS_REMEMBERED) {
            memory->quotas[height] = quota;
            memory->known_quotas |= quota_bit(height);
        }

        quota = quota_smaller(*smallest, quota);
        if (files && memcmp(&quota, smallest, sizeof quota) != 0)
            stpcpy(files->quota, walk->file);
        *smallest = quota;
    }
    return unreadable;
}

void limits_update(struct tree *tree, const struct cgroup *cgroup, struct limits_memory *memory,
                   struct limits *limits, struct limit_files *files) {
    struct walk walk;

    walk.tree = tree;
    if (files)
        files->cpus[0] = files->quota[0] = '\0';

    start_walk(&walk, &cgroup->cpuset);
    if (!memory->knows_cpus)
        memory->knows_cpus = !find_nearest_cpuset(&walk, &limits->cpus, files);
    start_walk(&walk, &cgroup->cpu);
    bool unreadable = find_smallest_quota(&walk, memory, &limits->quota, files);
    limits->guessed = unreadable || !memory->knows_cpus || cgroup->is_hidden;
}

void limits_read(struct tree *tree, const struct cgroup *cgroup, struct limits *limits,
                 struct limit_files *files) {
    limits_update(tree, cgroup, &(struct limits_memory){0}, limits, files);
}

bool limits_forget(struct limits_memory *memory, unsigned height, const char *file) {
    if (starts_with(file, "cpu.max") || starts_with(file, "cpu.cfs_"))
        memory->known_quotas &= (uint16_t)~quota_bit(height);
    else if (starts_with(file, "cpus") || strcmp(file, "effective_cpus") == 0)
        memory->knows_cpus = false;
    else if (strcmp(file, "cgroup.subtree_control") == 0)
        *memory = (struct limits_memory){0}; /* the children's files come and go unannounced */
    else
        return false;
    return true;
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
