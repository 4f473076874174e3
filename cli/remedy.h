/* What would bring a process's threads down to its budget, given what is done already. */
#pragma once

#include "cli/process.h"

/* A printable sentence, for the caller to free. */
char *remedy_for(struct tree *tree, const struct process *process);
