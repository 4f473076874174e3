#include "core/cgroups/namespace.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "core/basics/number.h"
#include "core/basics/path.h"
#include "core/basics/process.h"
#include "core/basics/util.h"
#include "core/cgroups/cgroup.h"

struct search {
    struct tree *tree;
    const char *own_name; /* the caller's cgroup, below the namespace's root */
    unsigned levels_left;
    char path[PATH_MAX];
};

/* How many levels a root of the form `/../..` lies above the namespace's; 0 for any other. */
static unsigned levels_above(const char *root) {
    unsigned levels = 0;

    while (*root && (root = cgroup_name_below(root, "/.."))) {
        levels++;
        if (!*root)
            return levels;
    }
    return 0;
}

static bool holds_caller(struct search *search) {
    char path[PATH_MAX];

    return PATH_JOIN(path, search->path, search->own_name) == 0 &&
           tree_read_in(search->tree, path, "cgroup.procs", TREE_TABLE) == 0 &&
           number_list_has(search->tree->text, (uint64_t)getpid());
}

/* Leaves the namespace's root in search->path if it is `name` or lies below it. */
static bool descend(void *context, const char *name) {
    struct search *search = context;
    size_t length = strlen(search->path);
    bool found = false;

    search->levels_left--;
    if (PATH_JOIN(search->path, search->path, name) == 0) {
        AUTO_CLOSE int fd = tree_open(search->tree, search->path, O_DIRECTORY);
        found = search->levels_left ? directory_find(fd, descend, search)
                                    : fd >= 0 && holds_caller(search);
    }
    search->levels_left++;
    if (!found)
        search->path[length] = '\0';
    return found;
}

/* Gives every mount of the hierarchy its root by the host's name. */
static int rename_roots(struct mounts *mounts, unsigned hierarchies, const char *namespace_root) {
    for (size_t i = 0; i < mounts->count; i++) {
        struct mount *mount = &mounts->items[i];
        if (mount->hierarchies != hierarchies)
            continue;
        char *root = cgroup_name_resolve(namespace_root, mount->root);
        if (!root)
            return -ENOMEM;
        free(mount->root);
        mount->root = root;
        mount->namespace_root = strdup(namespace_root);
        if (!mount->namespace_root)
            return -ENOMEM;
    }
    return 0;
}

/* The caller's name in the mount's hierarchy; NULL if it has none there. */
static const char *name_in(const struct mount *mount, const struct cgroup *own) {
    if (mount->hierarchies & HIERARCHY_UNIFIED)
        return own->cpu.unified ? own->cpu.name : own->cpuset.unified ? own->cpuset.name : NULL;
    return mount->hierarchies & HIERARCHY_CPU ? own->cpu.name : own->cpuset.name;
}

static int resolve(struct tree *tree, struct mounts *mounts, const struct mount *mount) {
    CLEANUP(cgroup_release) struct cgroup own = {0};

    int r = process_read_membership(tree, 0);
    if (r == 0)
        r = cgroup_from_membership(tree->text, &(struct mounts){0}, &own);
    struct search search = {tree, name_in(mount, &own), levels_above(mount->root), ""};
    if (r < 0 || !search.own_name)
        return r == -ENOMEM ? r : 0;

    AUTO_CLOSE int fd = tree_open(tree, mount->point, O_DIRECTORY);
    snprintf(search.path, sizeof search.path, "%s", mount->point);
    if (!directory_find(fd, descend, &search))
        return 0;
    return rename_roots(mounts, mount->hierarchies, search.path + strlen(mount->point));
}

int mounts_leave_namespace(struct tree *tree, struct mounts *mounts) {
    int r = 0;

    for (size_t i = 0; r == 0 && i < mounts->count; i++)
        if (!mounts->items[i].namespace_root && levels_above(mounts->items[i].root))
            r = resolve(tree, mounts, &mounts->items[i]);
    return r;
}
