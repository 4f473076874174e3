/* A made-up machine in memory, with no files behind it. A failure here aborts the test. */
#pragma once

#include "tests/support/fake_root.h"

/*
 * The CPUs stand in a row, and each object spans that many neighbours. Spans that do not divide
 * each other make objects that overlap. A span of 0 is the whole row; for `die` it is the package,
 * for `l2` the core, and for `l3` there is none. L1d is 32 KiB a core, L2 1 MiB and L3 16 MiB.
 */
struct layout {
    unsigned cpus;
    unsigned package, die, node, l3, l2, core;
    unsigned kind;    /* the span of each kind of core */
    uint64_t shuffle; /* a seed for numbering the CPUs at random; 0 numbers them along the row */
};

/* For all the CPUs, with no quota. The caller frees it. */
struct cachebudget_snapshot *made_snapshot(struct layout layout);

/* The same for a list of CPUs. */
struct cachebudget_snapshot *made_snapshot_of(struct layout layout, const char *cpus);

/* Of the machine that fake_machine() would write. The caller releases it. */
struct cachebudget_snapshot shaped_snapshot(struct shape shape);
