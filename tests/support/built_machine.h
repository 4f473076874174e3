/* Machines made in memory, for tests of arithmetic. */
#pragma once

#include "tests/support/fake_root.h"

/* The machine that fake_machine() describes. The caller releases it. */
struct machine built_machine(struct shape shape);

/* Its whole group's snapshot, with no limits and the default policy. The caller releases it. */
struct cachebudget_snapshot built_snapshot(struct shape shape);
