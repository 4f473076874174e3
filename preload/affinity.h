/* The calling thread's CPUs, which is what a runtime counts. Empty if they are not known. */
#pragma once

#include "core/basics/cpuset.h"

void affinity_read(struct cpuset *cpus);
unsigned affinity_count(void);
