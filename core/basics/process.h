/*
 * What /proc says of a process. A pid of 0 is the caller.
 *
 * The main thread stands for its process. Once it has called pthread_exit(), its files are empty or
 * out of date, so the oldest thread that still runs takes its place.
 */
#pragma once

#include <sys/types.h>

#include "core/basics/tree.h"

/* Leaves the file of that name, such as `mountinfo`, in tree->text. */
int process_read(struct tree *tree, pid_t pid, const char *name, enum tree_extent extent);

static inline int process_read_membership(struct tree *tree, pid_t pid) {
    return process_read(tree, pid, "cgroup", TREE_VALUE);
}

/* Returns a descriptor, for a file that is no text. */
int process_open(struct tree *tree, pid_t pid, const char *name);

/* Whether users are kept from the memory of their own processes. */
bool yama_is_on(struct tree *tree);

/* The affinity, which is never empty. */
int process_affinity(struct tree *tree, pid_t pid, struct cpuset *affinity);
