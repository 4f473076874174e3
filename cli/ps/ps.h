/* What `cachebudget ps` lists, and how it prints that. */
#pragma once

#include <jansson.h>

#include "cli/process.h"

struct ps_row {
    struct process process;
    char *cgroup;
    char *command, *workload; /* printable */
    char *remedy;             /* NULL unless it is crowded */
};

json_t *ps_json(const struct ps_row *rows, size_t count);
void print_ps_table(const struct ps_row *rows, size_t count);
