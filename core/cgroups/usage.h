/* What a cgroup does with its CPUs, from the kernel's counters. All of it includes descendants. */
#pragma once

#include "core/cgroups/cgroup.h"

/* Stands for a value whose file is missing, unreadable or malformed. */
#define USAGE_UNKNOWN UINT64_MAX

/* Since the cgroup was made. */
struct usage {
    uint64_t used_us;
    uint64_t periods, throttled_periods, throttled_us; /* under its own quota, not an ancestor's */
    uint64_t pressure_us; /* while at least one of its threads waited for a CPU */
};

struct thread_counts {
    uint64_t all, runnable;
};

/*
 * `cpu` is the `cpu` of a struct cgroup. With v1 the pressure is that of the same name in a v2
 * hierarchy of `mounts`. A shortage of memory or descriptors shows in tree->ran_out.
 */
void usage_read(struct tree *tree, const struct mounts *mounts, const struct cgroup_directory *cpu,
                struct usage *usage);

/* Only cpu.stat, which lacks the pressure, and with v1 the time used. */
void usage_read_throttling(struct tree *tree, const struct cgroup_directory *cpu,
                           struct usage *usage);

/* 1, 0 or unknown. */
uint64_t thread_is_runnable(struct tree *tree, uint64_t thread);

/* The most to read. Past half the threads `runnable` is estimated; past the cgroups, unknown. */
struct thread_effort {
    uint64_t threads, cgroups;
};

#define EVERY_THREAD ((struct thread_effort){UINT64_MAX, UINT64_MAX})

/* Reads a file of /proc for each thread. `runnable` is unknown where /proc shows none of them. */
void usage_count_threads(struct tree *tree, const struct cgroup_directory *cpu,
                         struct thread_effort effort, struct thread_counts *counts);

/* The same for the threads directly in the cgroup, without its descendants. */
void usage_count_own_threads(struct tree *tree, const struct cgroup_directory *cpu,
                             struct thread_counts *counts);

/* A part that is unknown adds nothing. */
void thread_counts_add(struct thread_counts *sum, const struct thread_counts *part);
