#include "core/cgroups/walk.h"

#include <fcntl.h>

#include "core/basics/number.h"
#include "core/basics/path.h"
#include "core/basics/util.h"

struct descent {
    struct tree *tree;
    struct cgroup_directory directory; /* its path has room for PATH_MAX */
    uint64_t left;
    cgroup_visitor *visit;
    void *context;
    bool has_stopped;
};

static bool enter_child(void *context, const char *name);

static void descend(struct descent *descent) {
    AUTO_CLOSE int fd = tree_open(descent->tree, descent->directory.path, O_DIRECTORY);
    struct stat status;

    if (fd < 0)
        return;
    descent->has_stopped =
        descent->left-- == 0 || !descent->visit(descent->context, &descent->directory);
    /* With two links, a directory has no other below it. */
    if (!descent->has_stopped && (fstat(fd, &status) < 0 || status.st_nlink != 2))
        directory_find(fd, enter_child, descent);
}

static bool enter_child(void *context, const char *name) {
    struct descent *descent = context;
    char *path = descent->directory.path, *end = strchr(path, '\0');

    if (path_join(path, PATH_MAX, path, PATH_MAX, name) == 0)
        descend(descent);
    *end = '\0';
    return descent->has_stopped;
}

bool cgroup_walk(struct tree *tree, const struct cgroup_directory *top, uint64_t most,
                 cgroup_visitor *visit, void *context) {
    char path[PATH_MAX];
    struct descent descent = {tree, *top, most, visit, .context = context};

    descent.directory.path = path;
    if (top->path && PATH_JOIN(path, top->path, "") == 0)
        descend(&descent);
    return !descent.has_stopped;
}

struct process_walk {
    struct tree *tree;
    uint64_t left;
    process_visitor *visit;
    void *context;
    bool is_listed;
};

/* The head of the list holds at least 512. */
static bool visit_processes(void *context, const struct cgroup_directory *directory) {
    struct process_walk *walk = context;
    char list[TREE_HEAD_SIZE + 1];
    uint64_t pid;

    if (tree_read_in(walk->tree, directory->path, "cgroup.procs", TREE_HEAD) < 0)
        return walk->is_listed;
    walk->is_listed = true;
    stpcpy(list, walk->tree->text);
    for (const char *at = list; number_scan(&at, &pid) == 0 && *at; at = skip_space(at))
        if (walk->left-- == 0 || !walk->visit(walk->context, (pid_t)pid))
            return false;
    return true;
}

int cgroup_walk_processes(struct tree *tree, const struct cgroup_directory *top,
                          struct process_effort effort, process_visitor *visit, void *context) {
    struct process_walk walk = {tree, effort.processes, visit, .context = context};

    cgroup_walk(tree, top, effort.cgroups, visit_processes, &walk);
    return walk.is_listed ? 0 : -ENOENT;
}
