/* SPDX-License-Identifier: MIT */
/*
 * What the daemon sends and shares. Only a reader that does without libcachebudget needs this.
 *
 * Fields have fixed widths, natural alignment and the host's byte order, so 32-bit and 64-bit
 * readers see one layout. A later version only appends fields: a reader accepts any version from 2
 * up, skips what it does not know and takes what is missing as 0.
 */
#ifndef CACHEBUDGET_SEGMENT_H
#define CACHEBUDGET_SEGMENT_H

#include "cachebudget.h"

#define CACHEBUDGET_DEFAULT_SOCKET "/run/cachebudget/socket"
#define CACHEBUDGET_GREETING_MAGIC 0x52474243U /* "CBGR" on a little-endian host */
#define CACHEBUDGET_SEGMENT_MAGIC 0x47534243U  /* "CBSG" */
#define CACHEBUDGET_FORMAT_VERSION 2
#define CACHEBUDGET_SEGMENT_MAX_SIZE (2U << 20)

enum cachebudget_status {
    CACHEBUDGET_STATUS_OK = 0, /* the segment's descriptor comes with the greeting */
    CACHEBUDGET_STATUS_UNKNOWN_PEER = 1,
    CACHEBUDGET_STATUS_TOO_MANY_CONNECTIONS = 2,
    CACHEBUDGET_STATUS_GROUP_FULL = 3,
    CACHEBUDGET_STATUS_TOO_MANY_GROUPS = 4,
    CACHEBUDGET_STATUS_TOO_DEEP = 5,
    CACHEBUDGET_STATUS_NO_RESOURCES = 6,
};

/* The first message on a connection. Every later one is a wake-up, whose bytes mean nothing. */
struct cachebudget_greeting {
    uint32_t magic;
    uint32_t version;
    uint32_t status; /* enum cachebudget_status; a value unknown to the reader is a refusal too */
    uint32_t membership_hash; /* FNV-1a of the client's /proc/PID/cgroup as it was read, or 0 */
};

/*
 * A segment is this header, then two copies of the snapshot. A copy holds, back to back, a struct
 * cachebudget, the limits, the policy, the machine, and a struct cachebudget_cpu for each CPU
 * number below the machine's cpu_count.
 *
 * The budget is the whole group's. A reader lowers its thread counts to the policy's max_threads,
 * and to the number of the group's CPUs that are not isolated, where these are not 0.
 */
struct cachebudget_segment_header {
    uint32_t magic;
    uint32_t version;
    uint32_t header_size; /* where copy 0 starts */
    uint32_t copy_size;
    uint32_t budget_size;
    uint32_t limits_size;
    uint32_t policy_size;
    uint32_t machine_size;
    uint32_t cpu_size;
    uint32_t cpu_capacity;
    uint32_t sequence;     /* copy `sequence & 1` is current; a read counts if this did not move */
    uint32_t heartbeat_ms; /* the daemon's monotonic clock, wrapping, stored once a second */
};

struct cachebudget_segment_limits {
    uint64_t quota_us, period_us; /* both 0 if there is no quota */
    uint32_t guessed;
    uint32_t reserved;
    uint64_t cpus[CACHEBUDGET_MAX_CPUS / 64]; /* the cpuset: CPU n is bit n % 64 of word n / 64 */
    uint32_t threads, threads_ceil;           /* unused; they can never have another meaning */
};

struct cachebudget_segment_policy {
    uint32_t fill;
    uint32_t max_threads;                 /* 0 if there is no cap */
    uint64_t sizes[CACHEBUDGET_LEVELS];   /* configured cache sizes; 0 leaves a level alone */
    uint32_t sharers[CACHEBUDGET_LEVELS]; /* configured CPUs an instance, or 0 */
};

struct cachebudget_segment_machine {
    uint32_t cpu_count; /* the highest online CPU, plus 1 */
    uint32_t cpus_guessed;
    uint64_t cautious_local, cautious_last; /* for where the cache behind either is a guess */
    uint32_t guest;                         /* 1 if a hypervisor was found */
    uint32_t reserved;
};

#endif
