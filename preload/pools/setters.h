/* Watches a program's own calls of the functions that get and set a library's count. */
#pragma once

#include <stdbool.h>

/* Whether the program has asked for a count that looks like the one that its pool started with. */
bool setters_hold_start_count(void);

/* Says that a pool is about to compute. */
void setters_note_work(void);
