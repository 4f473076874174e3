/* The descriptor that event loops poll: an epoll set of the socket, a timer and a bell. */
#pragma once

#include "client/link.h"

struct events {
    struct owned_fd epoll;
    struct owned_fd timer; /* for the once-a-second check */
    struct owned_fd bell;  /* for a change that another call took in first */
    unsigned connection;   /* which of the link's connections is in the set */
};

#define EVENTS_NONE ((struct events){OWNED_FD_NONE, OWNED_FD_NONE, OWNED_FD_NONE, 0})

/* Returns the descriptor, making whatever is missing. */
int events_open(struct events *events, struct link *link);

/* In a child: swaps the set that is shared with the parent for a new one under the same number. */
void events_renew(struct events *events, struct link *link);

void events_close(struct events *events);

/* Adds the link's socket if it is new. */
void events_follow(struct events *events, struct link *link);

/* Makes the descriptor unreadable again, and mends the set. Returns whether the timer had fired. */
bool events_drain(struct events *events, struct link *link);

/* An eventfd. Ringing or silencing one that is not open does nothing. */
int bell_open(struct owned_fd *bell);
void bell_ring(struct owned_fd *bell);
bool bell_silence(struct owned_fd *bell);
