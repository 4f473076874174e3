/* SPDX-License-Identifier: MIT */
/*
 * libcachebudget: how many threads to run, and how many bytes of each cache a thread may plan on.
 *
 *     struct cachebudget_client *client;
 *     struct cachebudget budget;
 *
 *     cachebudget_open(&client, 0);
 *     cachebudget_get(client, &budget, sizeof budget);
 *     run_batch(budget.threads, budget.l2.budget);
 *
 * Calls that return int give 0 or more on success. On failure they give a negative errno (-EINVAL
 * for a NULL argument) and leave their outputs alone. No call changes errno. Threads may share a
 * handle, and a child may go on using it after fork(). The library starts no thread, prints nothing
 * and never exits.
 *
 * A `mask` is a cpu_set_t, or one from CPU_ALLOC(), with its size in bytes.
 */
#ifndef CACHEBUDGET_H
#define CACHEBUDGET_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CACHEBUDGET_VERSION "0.2.1"
#define CACHEBUDGET_MAX_CPUS 8192
#define CACHEBUDGET_LEVELS 4

enum cachebudget_source {
    CACHEBUDGET_SOURCE_DAEMON = 1, /* live from the daemon */
    CACHEBUDGET_SOURCE_LOCAL = 2,  /* no daemon was reached: the limits that the process can see */
    CACHEBUDGET_SOURCE_STALE = 3,  /* the daemon was lost: local, under its last policy and quota */
};

enum cachebudget_guess {
    CACHEBUDGET_GUESSED_SIZES = 1 << 0,  /* some level has `guessed` set */
    CACHEBUDGET_GUESSED_CPUS = 1 << 1,   /* sysfs does not say which CPUs are online */
    CACHEBUDGET_GUESSED_LIMITS = 1 << 2, /* the cgroup, or one of its limits, could not be read */
    CACHEBUDGET_GUESSED_SHARES = 1 << 3, /* a guest: its share of the host's cache is capped */
};

/*
 * One level of data cache, over the instances that the process's CPUs touch. Sizes are in bytes,
 * and shares are fair shares, not reservations. All is 0 for an absent level; L1d and L2 never are.
 */
struct cachebudget_level {
    uint64_t budget;    /* what to size a tile by: `fill` percent of per_cpu */
    uint64_t size;      /* the smallest instance */
    uint64_t per_cpu;   /* a thread's share when every CPU is busy */
    uint64_t per_core;  /* a thread's share with one thread a core */
    uint64_t total;     /* the share of all `threads` together */
    uint64_t reach;     /* all instances added up: the most to hope for when neighbours idle */
    uint32_t instances; /* how many there are */
    uint32_t line;      /* the largest line */
    uint32_t ways;      /* the fewest among the smallest instances; 0 if unknown */
    uint32_t guessed;   /* 1 if some instance's size is a guess */
};

/* Later releases only append to this, which is why calls take its size. */
struct cachebudget {
    uint64_t generation;    /* from 1, counts this handle's changes in budget, source or CPUs */
    uint32_t source;        /* enum cachebudget_source */
    uint32_t threads;       /* for lockstep work; it is the whole group's allowance, at least 1 */
    uint32_t threads_ceil;  /* the same with the quota rounded up, as Go and Java do */
    uint32_t group_threads; /* `threads` before the process's affinity narrowed the CPUs */
    uint32_t cpus;          /* how many CPUs the process may run on */
    uint32_t cores;         /* how many physical cores those touch */
    uint32_t fill;          /* the percentage of a share that a tile should fill */
    uint32_t guesses;       /* enum cachebudget_guess bits */
    uint64_t quota_us;      /* CPU time allowed in each period; 0 if there is no quota */
    uint64_t period_us;     /* 0 if there is no quota */
    uint64_t local;         /* bytes of the largest cache that a core has alone */
    uint64_t last;          /* bytes of the last-level cache */
    struct cachebudget_level l1d, l2, l3, l4;
    uint32_t threads_now; /* 1 to `threads`: see CACHEBUDGET_FOLLOW_LOAD */
    uint32_t reserved;
};

struct cachebudget_client;

/* Do not narrow the CPUs to the main thread's affinity: for runtimes that pin that thread. */
#define CACHEBUDGET_IGNORE_AFFINITY 1U

/*
 * Keep `threads_now` at the number of threads that this process can keep running beside all other
 * work. Without this flag it equals `threads`.
 */
#define CACHEBUDGET_FOLLOW_LOAD 2U

/*
 * Makes a handle, which the caller owns until cachebudget_close(). Waits at most 100 ms for the
 * daemon at $CACHEBUDGET_SOCKET or /run/cachebudget/socket, then probes by itself; a later answer
 * is adopted. Fails only with -EINVAL (an unknown flag) or -ENOMEM.
 */
int cachebudget_open(struct cachebudget_client **client, unsigned flags);

/* Frees the handle and its descriptors. No other thread may be using it. Accepts NULL. */
void cachebudget_close(struct cachebudget_client *client);

/*
 * Copies the current budget; pass `sizeof *budget`. Never waits for the daemon or another thread.
 * It makes system calls only for upkeep: after a change and once a second, or up to 20 times a
 * second with CACHEBUDGET_FOLLOW_LOAD.
 */
int cachebudget_get(struct cachebudget_client *client, struct cachebudget *budget, size_t size);

/* Copies the handle's last budget, with no upkeep, lock or system call: safe in a signal handler.
 */
int cachebudget_read(const struct cachebudget_client *client, struct cachebudget *budget,
                     size_t size);

/*
 * Sleeps until the generation differs from `generation`, and returns 0 in every waiting thread.
 * Gives -ETIMEDOUT after `timeout_ms` (negative: never), and -EINTR if a signal ends the sleep.
 * It is the only call that is a cancellation point.
 */
int cachebudget_wait(struct cachebudget_client *client, uint64_t generation, int timeout_ms);

/* Ends every wait in progress with -ECANCELED or, if there is none, the next one. */
int cachebudget_wake(struct cachebudget_client *client);

/*
 * Returns a descriptor that polls readable when cachebudget_dispatch() should be called. The
 * handle owns it. Its number stays while daemons come and go, and in a child, which must call this
 * again before polling. Fails with -EMFILE, -ENFILE or -ENOMEM.
 */
int cachebudget_fd(struct cachebudget_client *client);

/* Does pending upkeep. Returns 1 if the generation moved since the last dispatch or open, else 0.
 */
int cachebudget_dispatch(struct cachebudget_client *client);

/* Writes the CPUs that the process may run on. Gives -ERANGE if one of them does not fit. */
int cachebudget_cpus(struct cachebudget_client *client, void *mask, size_t mask_size);

/*
 * Computes the budget that the online CPUs of `mask` would have under the current quota and
 * policy, whether or not the process may use them. Gives -EINVAL if none of them is online.
 */
int cachebudget_for_cpus(struct cachebudget_client *client, const void *mask, size_t mask_size,
                         struct cachebudget *budget, size_t size);

/* Says, in a static string, why the source is not the daemon; NULL while it is. */
const char *cachebudget_fallback_reason(const struct cachebudget_client *client);

/* "daemon", "local" or "stale"; "unknown" for any other value. The string is static. */
const char *cachebudget_source_name(uint32_t source);

/* Snapshots: a budget together with the machine behind it, for planning where threads go. */

enum cachebudget_cache_type {
    CACHEBUDGET_CACHE_DATA = 1,
    CACHEBUDGET_CACHE_UNIFIED = 2,
    CACHEBUDGET_CACHE_INSTRUCTION = 3,
};

/* Where a cache's size comes from. */
enum cachebudget_origin {
    CACHEBUDGET_ORIGIN_REPORTED = 0,
    CACHEBUDGET_ORIGIN_CONFIGURED = 1,
    CACHEBUDGET_ORIGIN_NO_SIZE = 2,    /* a guess: sysfs lists the cache without a usable size */
    CACHEBUDGET_ORIGIN_NOT_LISTED = 3, /* a guess: sysfs does not list the cache */
};

/* A cache instance, as one of the CPUs that share it sees it. */
struct cachebudget_cache {
    uint64_t size;     /* 0 if the CPU has no cache at this level */
    uint16_t instance; /* the lowest CPU that shares it */
    uint16_t line;
    uint16_t ways;  /* 0 if unknown */
    uint8_t type;   /* enum cachebudget_cache_type */
    uint8_t origin; /* enum cachebudget_origin */
};

/*
 * One CPU. A core, die or package goes by the number of its lowest online CPU. Later releases only
 * append to this.
 */
struct cachebudget_cpu {
    uint16_t online;
    uint16_t core, die, package;
    uint16_t node;     /* the kernel's NUMA node id */
    uint16_t kind;     /* 0 is the fastest */
    uint32_t isolated; /* 1 if the scheduler moves no thread to it or from it */
    struct cachebudget_cache caches[CACHEBUDGET_LEVELS]; /* L1d, L2, L3, L4 */

    /*
     * What each cache counts as for this CPU, in a guest or under resctrl; 0 where it counts in
     * full. The CPU's share is that size over the instance's CPUs.
     */
    uint64_t capped_sizes[CACHEBUDGET_LEVELS];
};

struct cachebudget_snapshot;

/* Copies the current state, which then stays as it is. The caller frees it. May give -ENOMEM. */
int cachebudget_snapshot_take(struct cachebudget_client *client,
                              struct cachebudget_snapshot **snapshot);

/* Accepts NULL. Pointers that the calls below returned end with the snapshot. */
void cachebudget_snapshot_free(struct cachebudget_snapshot *snapshot);

/* Turns the snapshot into one for another CPU set, as cachebudget_for_cpus() would. */
int cachebudget_snapshot_select(struct cachebudget_snapshot *snapshot, const void *mask,
                                size_t mask_size);

/* Copies the snapshot's budget; pass `sizeof *budget`. */
int cachebudget_snapshot_get(const struct cachebudget_snapshot *snapshot,
                             struct cachebudget *budget, size_t size);

/* Copies any online CPU of the machine, among the snapshot's CPUs or not. -ENOENT for no such. */
int cachebudget_snapshot_get_cpu(const struct cachebudget_snapshot *snapshot, unsigned number,
                                 struct cachebudget_cpu *cpu, size_t size);

/* The budget in place. Fields that this library lacks read as 0. */
const struct cachebudget *cachebudget_snapshot_budget(const struct cachebudget_snapshot *snapshot);

/* The snapshot's CPUs, as cachebudget_cpus() gives them. */
int cachebudget_snapshot_cpus(const struct cachebudget_snapshot *snapshot, void *mask,
                              size_t mask_size);

/* The same for a CPU; NULL unless it is online. */
const struct cachebudget_cpu *cachebudget_snapshot_cpu(const struct cachebudget_snapshot *snapshot,
                                                       unsigned cpu);

#ifdef __cplusplus
}
#endif

#endif
