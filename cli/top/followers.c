#include "cli/top/followers.h"

#include "cli/output.h"
#include "core/basics/number.h"
#include "core/basics/process.h"
#include "core/load/presence.h"

/* Enough for a program and its init. Children inherit a preload, and a map is slow to read. */
#define PROCESSES_MAX 2

/* The segment shows a client that is linked statically, or written in Go. */
static enum follows maps_cachebudget(struct tree *tree, pid_t pid) {
    int r = pid ? process_read(tree, pid, "maps", TREE_TABLE) : -EACCES;

    check_shortage(-r);
    if (r < 0)
        return r == -ENOENT || r == -ESRCH ? FOLLOWS_NO : FOLLOWS_UNKNOWN;
    return strstr(tree->text, "/libcachebudget") || strstr(tree->text, "/memfd:cachebudget")
               ? FOLLOWS_YES
               : FOLLOWS_NO;
}

enum follows followers_find(struct tree *tree, const struct cgroup_entry *cgroup) {
    enum follows follows = FOLLOWS_NO;
    uint64_t pids[PROCESSES_MAX];
    size_t count = 0;

    if (tree_read_in(tree, cgroup->counters.path, "cgroup.procs", TREE_HEAD) < 0)
        return FOLLOWS_UNKNOWN;
    const char *at = tree->text;
    for (; count < PROCESSES_MAX && number_scan(&at, &pids[count]) == 0; count++)
        at = skip_space(at);

    if (count && presence_any(tree, &(struct cgroup){.cpu = cgroup->counters}))
        return FOLLOWS_YES;
    /* A map that is too long is no reason to stop, so it is read through a tree of its own. */
    CLEANUP(tree_release) struct tree maps = {.root = tree->root};
    for (size_t i = 0; i < count && follows != FOLLOWS_YES; i++) {
        enum follows one = maps_cachebudget(&maps, (pid_t)pids[i]);
        follows = MAX(follows, one);
    }
    return follows;
}
