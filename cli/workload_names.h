/* What operators call a cgroup: its pod, container or systemd unit. */
#pragma once

#include <jansson.h>

#include "core/basics/tree.h"

struct workload_names {
    struct tree tree;
    json_t *by_id; /* a pod's UID or a container's ID, to its name */
};

/* Reads the names that kubelet and Podman leave in the file system, where the caller may. */
void workload_names_read(struct workload_names *names);
void workload_names_release(struct workload_names *names);

/*
 * Such as `shop/web-0/nginx`, `sshd.service` or `sshd.service/child`; else the cgroup's own name.
 * It is not yet printable, and the caller frees it.
 */
char *workload_name(struct workload_names *names, const char *cgroup);

bool is_pod(const char *cgroup);
