#pragma once

#include "preload/pools/openmp.h"

/* Sets how long the calling thread's workers spin before they sleep, as the load advises. */
void spin_follow_load(const struct openmp *openmp);
