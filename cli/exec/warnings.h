/* What `exec` and `env` say on standard error when a command may overrun its budget anyway. */
#pragma once

#include "cli/exec/counts.h"

void warn_of_users_variables(const struct counts *counts);

/* `command` may be NULL. `chosen` is the set of runtimes of --for. */
void warn_of_launcher(char *const *command, uint64_t chosen, const struct counts *counts);
