/* A sum depends on how it is divided, so a program that asks for reproducible results keeps one
 * count. One pool's results feed another's, so all of them do, for the rest of the process. */
#pragma once

#include "preload/hooks/object.h"

/* `request` names the way in which the program asked, for the log. */
void reproducible_note_request(const char *request);

bool reproducible_is_requested(void);

/* From then on, the threads that the process started with; 0 for no limit. */
unsigned reproducible_threads(void);

/* Says that MKL may be in the process, which gives MKL_CBWR its meaning. */
void reproducible_expect_mkl(void);

/* For the interpreter, since a script may set that variable after its imports. */
void reproducible_watch_environment(const struct object *python);
