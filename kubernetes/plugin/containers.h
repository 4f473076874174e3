/* What the plugin knows of the node's containers. Any thread may call these. */
#pragma once

#include <pthread.h>
#include <sys/types.h>

#include "kubernetes/plugin/injection.h"

#define CONTAINERS_MAX 8192

/* The names have room for the longest that Kubernetes allows. */
struct container {
    char id[128], namespace_name[64], pod[256], name[64];
    char cgroup[768];
    pid_t pid; /* of its first process; 0 if unknown */
    enum injection injection;
    const char *shortfall; /* why it has less than was asked for, or NULL; static */
};

struct containers {
    pthread_mutex_t lock;
    struct container *items;
    size_t count;
};

void container_describe(struct container *container, const struct rules *rules, const Nri__Pod *pod,
                        const Nri__Container *source);

/* Replaces any with the same id. Fails with -ENOSPC or -ENOMEM. */
int containers_put(struct containers *containers, const struct container *container);
void containers_remove(struct containers *containers, const char *id);
void containers_clear(struct containers *containers);

/* For the caller to free; NULL without memory. */
struct container *containers_copy(struct containers *containers, size_t *count);
