/* Visits a cgroup and those below it, or their processes. A tenant decides how many there are. */
#pragma once

#include <sys/types.h>

#include "core/cgroups/cgroup.h"

/* A visitor returns whether to go on. */
typedef bool cgroup_visitor(void *context, const struct cgroup_directory *directory);
typedef bool process_visitor(void *context, pid_t pid);

/* Parents come first. Returns false if it was stopped, or there are more than `most`. */
bool cgroup_walk(struct tree *tree, const struct cgroup_directory *top, uint64_t most,
                 cgroup_visitor *visit, void *context);

/* The most to visit. */
struct process_effort {
    uint64_t processes, cgroups;
};

/* Fails if the top's own processes cannot be listed. */
int cgroup_walk_processes(struct tree *tree, const struct cgroup_directory *top,
                          struct process_effort effort, process_visitor *visit, void *context);
