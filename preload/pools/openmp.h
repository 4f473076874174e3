/* What adapters need of OpenMP. GNU's, LLVM's and Intel's runtimes look the same from here. */
#pragma once

#include "preload/pools/pool.h"

/* One copy of a runtime. Its count belongs to the calling thread. */
struct openmp {
    int (*get_num_procs)(void);
    int (*get_max_threads)(void);
    void (*set_num_threads)(int);
    int (*in_parallel)(void);
    int (*get_blocktime)(void); /* GNU's lacks these two */
    void (*set_blocktime)(int);
};

/* Finds the copy that an object is bound to, under whatever name and scope it was loaded. */
bool openmp_of(const struct object *object, struct openmp *openmp);

/* The same for the copy that has the function. */
bool openmp_with(const void *function, struct openmp *openmp);

bool openmp_is_linked(const struct object *object);

/* Changes the calling thread's count until openmp_restore(). It does not nest. */
void openmp_override(const struct openmp *openmp, int own, int count);
void openmp_restore(void);

/* What the thread's count would be without an override, given what it is. */
int openmp_own_count(const struct openmp *openmp, int count);

/*
 * GNU's runtime ends its spare threads whenever a smaller team of two or more starts, and makes new
 * ones for a larger. So while some teams keep the program's own count, the second raises or lowers
 * what the budget allows to that count.
 */
void openmp_note_whole_team(void);
unsigned openmp_steady(const struct openmp *openmp, int own, unsigned allowed);
