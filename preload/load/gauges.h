#pragma once

#include "core/load/governor.h"

/* The governor's questions, answered from /proc. */
extern const struct gauges proc_gauges;
