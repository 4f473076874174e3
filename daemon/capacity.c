#include "daemon/capacity.h"

#include <sys/resource.h>

#include "core/basics/util.h"

#define CONNECTIONS_MAX 65536
#define CONNECTIONS_A_GROUP_MAX 16384
#define GROUPS_MAX 4096

#define DESCRIPTORS_A_GROUP UINT64_C(3) /* its segment, its shares and its cpuset file */
#define SPARE_DESCRIPTORS 32
#define RESERVE_DIVISOR 8

struct capacity capacity_for(uint64_t descriptor_limit) {
    uint64_t usable = descriptor_limit - MIN(descriptor_limit, SPARE_DESCRIPTORS);
    usable = usable / (RESERVE_DIVISOR + 1) * RESERVE_DIVISOR;
    uint64_t groups = MIN(GROUPS_MAX, usable / 8);
    uint64_t connections = MIN(CONNECTIONS_MAX, usable - groups * DESCRIPTORS_A_GROUP);

    /* No group may take them all. */
    return (struct capacity){
        .connections = (unsigned)connections,
        .connections_a_group = (unsigned)MIN(CONNECTIONS_A_GROUP_MAX, connections * 7 / 8),
        .groups = (unsigned)groups,
    };
}

struct capacity capacity_of_user(struct capacity capacity, unsigned connections) {
    unsigned reserved_groups = capacity.groups / RESERVE_DIVISOR;

    /* It takes eight users to use up the reserve of groups, and more for that of connections. */
    if (connections >= MAX(1, reserved_groups / 8))
        return capacity;
    return (struct capacity){
        .connections = capacity.connections + capacity.connections / RESERVE_DIVISOR,
        .connections_a_group =
            capacity.connections_a_group + capacity.connections_a_group / RESERVE_DIVISOR,
        .groups = capacity.groups + reserved_groups,
    };
}

uint64_t raise_descriptor_limit(void) {
    struct rlimit limit = {0};

    getrlimit(RLIMIT_NOFILE, &limit);
    const struct rlimit raised = {limit.rlim_max, limit.rlim_max};
    return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? limit.rlim_max : limit.rlim_cur;
}
