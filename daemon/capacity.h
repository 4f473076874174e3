/* The most that clients can make the daemon hold. */
#pragma once

#include <stdint.h>

#define CGROUP_DEPTH_MAX 64

struct capacity {
    unsigned connections;
    unsigned connections_a_group;
    unsigned groups;
};

/* The stated limits, lowered where the descriptor limit could not carry them. */
struct capacity capacity_for(uint64_t descriptor_limit);

/*
 * The capacity for a user who holds that many connections already. For one who holds few it is an
 * eighth higher, so that no user can keep the others out.
 */
struct capacity capacity_of_user(struct capacity capacity, unsigned connections);

/* Raises the process's descriptor limit as far as it may, and returns it. */
uint64_t raise_descriptor_limit(void);
