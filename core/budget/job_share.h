/*
 * The threads that a batch scheduler or a launcher states for a process in its environment.
 * Nothing here allocates or uses stdio, so a preload may call it at any time.
 */
#pragma once

#include "cachebudget.h"

struct job_share {
    uint32_t threads;     /* 1 to budget->threads */
    uint32_t limit;       /* the stated share, which may exceed the budget; UINT32_MAX if none */
    uint32_t stated;      /* `limit` before ranks divide it */
    uint32_t undivided;   /* `threads` before ranks divide it */
    uint32_t ranks;       /* the launcher's processes on this node; 1 if it states none */
    const char *variable; /* static: the one that made `threads` less than the budget's, or NULL */
};

/* `environment` is as `environ`, and may be NULL. A value that is no positive count is ignored. */
struct job_share job_share(const struct cachebudget *budget, char *const *environment);
