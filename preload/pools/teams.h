/* The OpenMP teams that one file starts. */
#pragma once

#include "preload/pools/pool.h"

/* vLLM's attention spins until as many threads arrive as it planned for, whatever the user says. */
#define NEEDS_WHOLE_TEAMS "*/vllm/*"

/* By a function's name. GNU's all take the team's size third. */
bool starts_gnu_team(const char *name);
bool starts_llvm_team(const char *name);

bool openmp_starts_teams(const struct object *object);

/* Caps every team that the object starts. Only for code that works with any size of team. */
void openmp_cap_teams(const struct object *object, struct pool *pool);

/* Leaves its teams whole, and tells openmp_steady() of them. */
void openmp_watch_teams(const struct object *object);
