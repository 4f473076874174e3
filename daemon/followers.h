/* The clients that follow the load: takes their requests, samples for all, and stores shares. */
#pragma once

#include "core/load/sampler.h"
#include "daemon/groups.h"

struct followers {
    struct host *host;
    struct load_sampler sampler;
    LIST_HEAD(, connection) connections;
};

/* *followers must not move afterwards. */
void followers_open(struct followers *followers, struct host *host);
void followers_close(struct followers *followers);

/* Returns false if a share that the connection had is lost, so that it has to end. */
bool followers_serve(struct followers *followers, struct connection *connection,
                     const struct cachebudget_follow_request *request);

/* Accepts a connection that does not follow. */
void followers_remove(struct connection *connection);

/* Returns the milliseconds until the next sample is due, or 0 if nobody follows any more. */
unsigned followers_sample(struct followers *followers);
