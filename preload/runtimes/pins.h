/* A runtime that pins a thread to each CPU would, with fewer threads, take the first CPUs only. */
#pragma once

#include "core/basics/cpuset.h"
#include "preload/hooks/object.h"

/* Makes the object's calls that pin a thread within `cpus` do nothing. The set may be filled later.
 */
void pins_drop_within(const struct object *object, struct cpuset *cpus);
