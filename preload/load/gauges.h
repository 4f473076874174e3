#pragma once

#include "core/load/governor.h"

/* Counts a call into a pool, for the next reading. */
void gauges_note_call(void);

/* The governor's questions, answered from /proc. */
extern const struct gauges proc_gauges;
