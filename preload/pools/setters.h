/* Watches a program's own calls of the functions that get and set a library's count. */
#pragma once

#include <stdbool.h>

/* The count that the program last asked of a BLAS or of OpenMP, if that still holds; else 0. */
int setters_limit(bool is_blas);

/* Says that a pool is about to compute. */
void setters_note_work(void);
