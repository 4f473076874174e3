/* Budgets for the tile planners' tests: of stated caches, and of generated machines. */
#pragma once

#include "cachebudget.h"

/* A cache that `sharers` CPUs share, at the default fill. */
struct cachebudget_level cache_level(uint64_t size, uint32_t ways, unsigned sharers);

/* What the budget rule gives for a random cpuset and fill on a random, often odd, machine. */
struct cachebudget random_budget(uint64_t *seed);
