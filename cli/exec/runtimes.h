/* The runtimes that `--for` names. In a set of them, a row's index is its bit. */
#pragma once

#include <stdint.h>

#include "preload/catalogue.h"

#define ALL_RUNTIMES UINT64_MAX

/* OMP_NUM_THREADS is nobody's own: it is always set. */
bool has_own_variable(const struct runtime *runtime);

/* The bit of a name, or ALL_RUNTIMES for `all`; 0 if no runtime of that name has a variable. */
uint64_t runtime_bits(const char *name);

/* Such as `blis, cargo, …`, for the caller to free. */
char *runtime_names(void);
