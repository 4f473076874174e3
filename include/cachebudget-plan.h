/* SPDX-License-Identifier: MIT */
/*
 * libcachebudget-plan: turns a snapshot into decisions.
 *
 * The calls are pure: they do no I/O and keep no global state, so any thread may make them. Those
 * that return int give 0 on success. On failure they give a negative errno (-EINVAL for a NULL
 * argument) and leave their outputs alone. Later releases only append to a struct, which is why
 * calls take its size.
 */
#ifndef CACHEBUDGET_PLAN_H
#define CACHEBUDGET_PLAN_H

#include "cachebudget.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Layers: how the snapshot's CPUs nest. */

enum cachebudget_layer_type {
    CACHEBUDGET_LAYER_NONE = 0,
    CACHEBUDGET_LAYER_PACKAGE = 1,
    CACHEBUDGET_LAYER_DIE = 2,
    CACHEBUDGET_LAYER_NODE = 3,
    CACHEBUDGET_LAYER_L3 = 4,
    CACHEBUDGET_LAYER_L2 = 5,
    CACHEBUDGET_LAYER_CORE = 6,
    CACHEBUDGET_LAYER_THREAD = 7,
    /* These two are never layers of their own, only equivalent to one. */
    CACHEBUDGET_LAYER_L1 = 8,
    CACHEBUDGET_LAYER_LLC = 9, /* the last-level cache */
};

/* Room for the types of later releases too. */
#define CACHEBUDGET_MAX_LAYERS 16

struct cachebudget_layer {
    uint32_t type;  /* enum cachebudget_layer_type */
    uint32_t count; /* how many of its objects the CPUs touch */
    uint32_t ratio; /* the most of them under one parent */
    uint32_t reserved;
};

struct cachebudget_layers {
    uint32_t depth;            /* how many layers are left after merging; at least 3 */
    uint32_t uniform;          /* 1 if the ratios multiply to the number of CPUs */
    uint32_t last_level_cache; /* the first known of L3, L2, L1 and package */
    uint32_t reserved;
    struct cachebudget_layer layers[CACHEBUDGET_MAX_LAYERS]; /* outermost first */
    /* By type: itself, the layer that it merged with, or NONE for a cache that is not listed. */
    uint32_t equivalent[CACHEBUDGET_MAX_LAYERS];
    char summary[256]; /* the ratios in UTF-8, such as "2 packages × 8 cores × 2 threads" */
};

/* Describes the snapshot's CPUs; pass `sizeof *layers`. May give -ENOMEM. */
int cachebudget_layers_get(const struct cachebudget_snapshot *snapshot,
                           struct cachebudget_layers *layers, size_t size);

/* Such as "package" or "l3", in a static string; NULL for NONE and past the last type. */
const char *cachebudget_layer_name(uint32_t type);

/* The type that a name stands for, in any spelling that a subset takes; NONE if there is none. */
uint32_t cachebudget_layer_from_name(const char *name);

#ifdef __cplusplus
}
#endif

#endif
