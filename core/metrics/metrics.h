/* Cgroups' budgets and usage in Prometheus's text format. */
#pragma once

#include <stdio.h>

#include "cachebudget.h"
#include "core/cgroups/usage.h"
#include "core/pools/totals.h"

/* A tenant decides how many it has. */
#define METRICS_EFFORT ((struct process_effort){.processes = 128, .cgroups = 256})

struct metrics_row {
    char *labels; /* at least one, such as `cgroup="/a"` */
    struct cachebudget budget;
    struct usage usage;
    struct thread_counts threads;
    struct pool_totals pools;
};

void metrics_print_heading(FILE *stream, const char *name, const char *type, const char *help);

/* Prints `name="value"`. The value is UTF-8, as printable_copy() makes it. */
void metrics_print_label(FILE *stream, const char *name, const char *value);

/* What is unknown has no sample. The caller checks the stream. */
void metrics_print(FILE *stream, const struct metrics_row *rows, size_t count);
