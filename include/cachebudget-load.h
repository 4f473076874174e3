/* SPDX-License-Identifier: MIT */
/*
 * How a client gets `threads_now` from the daemon. Only a reader that does without libcachebudget
 * needs this. The rules of cachebudget-segment.h on layout and growth hold here too.
 *
 * After a greeting with status 0, the client sends a request, with no descriptor attached. The
 * daemon answers a connection's first request with one reply, among the wake-ups, and hangs up on
 * any other message. From then on it keeps the client's share current, and sends a wake-up when
 * `threads` in it changes. The share is void once the connection ends.
 */
#ifndef CACHEBUDGET_LOAD_H
#define CACHEBUDGET_LOAD_H

#include "cachebudget.h"

#define CACHEBUDGET_FOLLOW_MAGIC 0x4c464243U /* "CBFL" on a little-endian host */
#define CACHEBUDGET_FOLLOW_VERSION 2         /* the first greeting that allows a request */

/* Sent again whenever a field changes. The message may end after the last word that is not 0. */
struct cachebudget_follow_request {
    uint32_t magic;
    uint32_t threads;                         /* the process's own `threads` */
    uint64_t cpus[CACHEBUDGET_MAX_CPUS / 64]; /* its CPUs: CPU n is bit n % 64 of word n / 64 */
};

/* Comes with the descriptor of a sealed file to map, or with none if the daemon cannot serve. */
struct cachebudget_follow_reply {
    uint32_t magic;
    uint32_t offset; /* of the client's share in that file; a multiple of 16 */
};

/* What holds a group's allowance below its `threads`. */
enum cachebudget_load_cause {
    CACHEBUDGET_LOAD_UNKNOWN = 0,    /* there are no usable counters, or no samples yet */
    CACHEBUDGET_LOAD_NONE = 1,       /* nothing but its own followers */
    CACHEBUDGET_LOAD_GROUP = 2,      /* work in the group that does not follow */
    CACHEBUDGET_LOAD_QUOTA = 3,      /* other groups under the quota of an ancestor */
    CACHEBUDGET_LOAD_NEIGHBOURS = 4, /* other groups on the same CPUs */
};

/*
 * Each field is stored atomically, and by itself. The last three only explain the first. All are 0
 * once the daemon has ended the connection.
 */
struct cachebudget_share {
    uint32_t threads;   /* threads_now is the smaller of this and the process's `threads` */
    uint32_t allowance; /* the threads that the followers on the process's CPUs have together */
    uint32_t others;    /* how many other followers of the group are computing */
    uint32_t cause;     /* enum cachebudget_load_cause */
};

#endif
