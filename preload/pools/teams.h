/* The OpenMP teams that one file starts. */
#pragma once

#include "preload/pools/pool.h"

bool openmp_starts_teams(const struct object *object);

/* Caps every team that the object starts. Only for code that works with any size of team. */
void openmp_cap_teams(const struct object *object, struct pool *pool);
