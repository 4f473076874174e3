/* The count that a runtime starts with. */
#pragma once

#include "core/pools/record.h"
#include "preload/catalogue.h"

/* The same at every call, for the process's whole life. 0 means leave the runtime alone. */
unsigned runtime_count(const struct runtime *runtime);

/* The same, up to one a core. */
unsigned runtime_cores(const struct runtime *runtime);

/* That count in place of `own`, the runtime's, if it is lower and this is no dry run. */
long runtime_lower(const struct runtime *runtime, long own);

/* After that, the count that the runtime would have taken; else 0. */
int runtime_own(const struct runtime *runtime);

/* Records why it keeps `own`, which may be 0 for unknown. */
void runtime_leave_alone(const struct runtime *runtime, enum pool_reason reason, const char *detail,
                         long own);

/* The text for its variable; NULL if the user has set a count, or if ours would not lower its own.
 */
char *runtime_variable(const struct runtime *runtime);

/* What it was given through its variable, or 0. */
int runtime_given(const struct runtime *runtime);

/* If a runtime with a live pool was given this count, the CPUs that it had then; else 0. */
int cpus_behind(int count);

/* Whether the process has an argument that matches. */
bool has_argument(const char *patterns);
