#include "cli/cgroup_list.h"

#include <dirent.h>

#include "cli/options.h"
#include "cli/output.h"
#include "config/config.h"
#include "core/cgroups/namespace.h"
#include "core/machine/resctrl.h"

/* One that is removed and made again looks unreadable for a moment. */
#define READ_ATTEMPTS 2

struct walk {
    struct cgroup_list *list;
    const struct mount *mount;
    unsigned controllers; /* HIERARCHY_CPUSET and HIERARCHY_CPU, if this mount has them */
};

static void entry_free(struct cgroup_entry *entry) {
    free(entry->name);
    free(entry->counters.path);
    free(entry);
}

void cgroup_list_release(struct cgroup_list *list) {
    for (size_t i = 0; i < list->count; i++)
        entry_free(list->entries[i]);
    free(list->entries);
    tree_release(&list->tree);
    mounts_release(&list->mounts);
}

/* A new v1 cpuset has no CPUs, and can have no process until it gets some. */
static bool is_unused_cpuset(struct tree *tree, const struct cgroup_directory *directory) {
    AUTO_FREE char *file =
        format_text("%s/%s", directory->path, directory->unprefixed ? "cpus" : "cpuset.cpus");
    struct cpuset cpus;

    return !directory->unified && tree_read_cpus(tree, file, &cpus) == -ENODATA;
}

static void read_own_limits(const struct walk *walk, struct cgroup_directory directory,
                            struct cgroup_entry *entry) {
    struct tree *tree = &walk->list->tree;
    struct limits limits;

    directory.mount_length = SIZE_MAX; /* so that the reader does not climb */
    if (walk->controllers & HIERARCHY_CPUSET) {
        limits_read(tree, &(struct cgroup){.cpuset = directory}, &limits, NULL);
        entry->cpus = limits.cpus;
        entry->own.has_cpus = cpuset_count(&limits.cpus) < CACHEBUDGET_MAX_CPUS;
        entry->cpus_guessed = limits.guessed;
        entry->own.cpus_unreadable = limits.guessed && !is_unused_cpuset(tree, &directory);
    }
    if (walk->controllers & HIERARCHY_CPU) {
        limits_read(tree, &(struct cgroup){.cpu = directory}, &limits, NULL);
        entry->own.quota = limits.quota;
        entry->own.quota_unreadable = limits.guessed;
    }
}

static bool is_gone(int error) {
    return error == ENOENT || error == ENODEV || error == ENOTDIR;
}

/* Returns NULL if the cgroup is gone. */
static struct cgroup_entry *read_entry(const struct walk *walk, char *path,
                                       bool *may_have_children) {
    const struct mount *mount = walk->mount;
    AUTO_FREE struct cgroup_entry *entry = or_fail(calloc(1, sizeof *entry));
    struct cgroup_directory directory = {.path = path,
                                         .mount_length = strlen(mount->point),
                                         .unified = mount->hierarchies & HIERARCHY_UNIFIED,
                                         .unprefixed = mount->unprefixed};
    struct stat status;

    for (unsigned attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
        read_own_limits(walk, directory, entry);
        int r = tree_stat_directory(&walk->list->tree, path, &status);
        if (is_gone(-r))
            return NULL;
        *may_have_children = r < 0 || status.st_nlink != 2; /* each child adds a link */
        if (!entry->own.cpus_unreadable && !entry->own.quota_unreadable)
            break;
    }
    entry->name = or_fail(cgroup_name_resolve(mount->root, path + directory.mount_length));
    if (mount->hierarchies & (HIERARCHY_UNIFIED | HIERARCHY_CPU)) {
        entry->counters = directory;
        entry->counters.path = or_fail(strdup(path));
    }
    return TAKE(entry);
}

static int may_be_a_child(const struct dirent *entry) {
    return (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN) &&
           strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static int list_children(const struct tree *tree, const char *path, struct dirent ***children) {
    AUTO_FREE char *real = format_text("%s%s", tree->root ? tree->root : "", path);
    int count = scandir(real, children, may_be_a_child, NULL);

    if (count < 0 && !is_gone(errno)) {
        check_shortage(errno);
        warn_user("%s: left out what is below %s", strerror(errno), real);
    }
    return count;
}

static void visit(const struct walk *walk, char *path) {
    struct cgroup_list *list = walk->list;
    bool may_have_children;
    struct cgroup_entry *entry = read_entry(walk, path, &may_have_children);
    AUTO_FREE struct dirent **children = NULL;

    if (!entry)
        return;
    if (list->count == list->capacity) {
        list->capacity = MAX(16, list->capacity * 2);
        list->entries = or_fail(reallocarray(list->entries, list->capacity, sizeof(void *)));
    }
    list->entries[list->count++] = entry;

    int count = may_have_children ? list_children(&list->tree, path, &children) : 0;
    for (int i = 0; i < count; i++) {
        AUTO_FREE char *child = format_text("%s/%s", path, children[i]->d_name);
        free(children[i]);
        visit(walk, child);
    }
}

/* A controller that no v1 mount has belongs to v2. */
static void visit_mounts(struct cgroup_list *list) {
    const struct mount *first = list->mounts.items, *end = first + list->mounts.count;
    unsigned in_v2 = HIERARCHY_CPUSET | HIERARCHY_CPU;

    for (const struct mount *mount = first; mount < end; mount++)
        in_v2 &= ~mount->hierarchies;
    for (const struct mount *mount = first; mount < end; mount++)
        visit(&(struct walk){list, mount,
                             mount->hierarchies & HIERARCHY_UNIFIED ? in_v2 : mount->hierarchies},
              mount->point);
}

static int by_name(const void *a, const void *b) {
    return strcmp((*(struct cgroup_entry *const *)a)->name,
                  (*(struct cgroup_entry *const *)b)->name);
}

static void merge(struct cgroup_entry *kept, struct cgroup_entry *other) {
    if (other->own.has_cpus)
        kept->cpus = other->cpus;
    kept->own.has_cpus |= other->own.has_cpus;
    kept->own.cpus_unreadable |= other->own.cpus_unreadable;
    kept->own.quota_unreadable |= other->own.quota_unreadable;
    kept->own.quota = quota_smaller(kept->own.quota, other->own.quota);
    kept->cpus_guessed |= other->cpus_guessed;
    if (other->counters.path && (!kept->counters.path || !other->counters.unified)) {
        free(kept->counters.path);
        kept->counters = other->counters;
        other->counters.path = NULL;
    }
    entry_free(other);
}

/* With v1, or several mounts of one hierarchy, a name is found more than once. */
static void sort_and_merge(struct cgroup_list *list) {
    size_t kept = 0;

    if (list->count)
        qsort(list->entries, list->count, sizeof(void *), by_name);
    for (size_t i = 0; i < list->count; i++) {
        if (kept && by_name(&list->entries[kept - 1], &list->entries[i]) == 0)
            merge(list->entries[kept - 1], list->entries[i]);
        else
            list->entries[kept++] = list->entries[i];
    }
    list->count = kept;
}

static int name_to_entry(const void *name, const void *entry) {
    return strcmp(name, (*(struct cgroup_entry *const *)entry)->name);
}

size_t cgroup_list_find(const struct cgroup_list *list, const char *name) {
    struct cgroup_entry **found =
        list->count ? bsearch(name, list->entries, list->count, sizeof(void *), name_to_entry)
                    : NULL;
    return found ? (size_t)(found - list->entries) : list->count;
}

static struct cgroup_entry *find_parent(const struct cgroup_list *list, const char *name) {
    AUTO_FREE char *ancestor = or_fail(strdup(name));

    while (ancestor[1]) {
        char *slash = strrchr(ancestor, '/');
        slash[slash == ancestor] = '\0';
        size_t index = cgroup_list_find(list, ancestor);
        if (index < list->count)
            return list->entries[index];
    }
    return NULL;
}

/* The nearest cpuset holds, and the smallest quota. */
static void inherit(struct cgroup_entry *entry, const struct cgroup_entry *parent,
                    struct limits *limits) {
    if (!entry->own.has_cpus) {
        entry->cpus = parent->cpus;
        entry->cpus_guessed |= parent->cpus_guessed;
    }
    entry->quota = quota_smaller(entry->own.quota, parent->quota);
    entry->quota_guessed = entry->own.quota_unreadable || parent->quota_guessed;
    *limits = (struct limits){.cpus = entry->cpus,
                              .quota = entry->quota,
                              .guessed = entry->cpus_guessed || entry->quota_guessed};
}

static void compute_budgets(const struct config *config, struct cgroup_list *list) {
    CLEANUP(snapshot_release)
    struct cachebudget_snapshot snapshot = {
        .budget = {.generation = 1, .source = CACHEBUDGET_SOURCE_LOCAL}};
    CLEANUP(resctrl_release) struct resctrl resctrl = {0};
    struct online online;
    struct policy policy;

    probe_online(&list->tree, &online);
    check_shortage(-probe_machine(&list->tree, &online, &snapshot.machine, NULL));
    config_policy(config, NULL, &policy);
    machine_apply_policy(&snapshot.machine, &policy);
    resctrl_read(&list->tree, &snapshot.machine, &resctrl);

    /* Once, since the cgroups differ in nothing that changes the machine. */
    const struct limits none = {.cpus = online.cpus};
    const struct snapshot_inputs inputs = {&snapshot.machine, &policy, &none, &resctrl, ""};
    check_shortage(-snapshot_assemble(&snapshot, &inputs));
    const struct cgroup_entry no_parent = {.cpus = online.cpus};

    for (size_t i = 0; i < list->count; i++) {
        struct cgroup_entry *entry = list->entries[i];
        entry->counters.name = entry->name;
        entry->parent = find_parent(list, entry->name);
        if (entry->parent) {
            entry->next_sibling = entry->parent->first_child;
            entry->parent->first_child = entry;
        }

        const struct cgroup_entry *parent = entry->parent ? entry->parent : &no_parent;
        inherit(entry, parent, &snapshot.limits);
        config_policy(config, &(struct cgroup){.cpu.name = entry->name}, &snapshot.policy);
        snapshot_compute(&snapshot);
        entry->cpus = snapshot.cpus;
        entry->budget = snapshot.budget;
        entry->narrows_cpus = !cpuset_equal(&entry->cpus, &parent->cpus);
    }
}

void cgroup_list_read(const struct config *config, struct cgroup_list *list) {
    *list = (struct cgroup_list){.tree.root = options.root};
    check_shortage(-mounts_read(&list->tree, &list->mounts));
    check_shortage(-mounts_leave_namespace(&list->tree, &list->mounts));
    check_tree(&list->tree);
    if (!list->mounts.count)
        warn_user("no cgroup file system is mounted");

    visit_mounts(list);
    sort_and_merge(list);
    compute_budgets(config, list);
    check_tree(&list->tree);
}

void cgroup_list_count_threads(struct cgroup_list *list, struct cgroup_entry *entry) {
    if (entry->threads_are_counted)
        return;
    entry->threads_are_counted = true;
    usage_count_own_threads(&list->tree, &entry->counters, &entry->threads);

    for (struct cgroup_entry *child = entry->first_child; child; child = child->next_sibling) {
        /* On a host with both versions, a thread is in a cgroup of each, and must count once. */
        if (child->counters.unified != entry->counters.unified)
            continue;
        cgroup_list_count_threads(list, child);
        thread_counts_add(&entry->threads, &child->threads);
    }
}
