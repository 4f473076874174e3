/* For a caller that has to prepare for upkeep, as the preload does by changing stacks. */
#pragma once

#include <stdbool.h>

#include "cachebudget.h"

/*
 * Whether cachebudget_get() would do more than cachebudget_read(), and may. A child of vfork() may
 * not: it shares the handle's memory but not its descriptors.
 */
bool client_wants_upkeep(const struct cachebudget_client *client);
