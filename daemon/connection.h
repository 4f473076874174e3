/* What is said to one client. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

struct connection {
    int fd;
    bool has_received; /* it is known to have taken its descriptor */
    struct group *group;
    LIST_ENTRY(connection) in_group;
    LIST_ENTRY(connection) in_lingering;
};

/* `segment` is the descriptor to pass, or -1 with a refusal. */
int send_greeting(int fd, uint32_t status, int segment);

/* Sends a wake-up, unless something is still unread: each unread one would cost kernel memory. */
void connection_wake(struct connection *connection);

/* Whether our descriptor still waits in the client's queue, where it counts against our limit. */
bool connection_holds_descriptor(const struct connection *connection);
