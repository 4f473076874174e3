/* A daemon in a thread of the test, which says whatever the test wants. A failure here aborts. */
#pragma once

#include <pthread.h>

#include "client/client.h"
#include "tests/support/made_machine.h"

#define FAKE_DAEMON_CPUS 16

struct fake_daemon {
    char socket[80];

    /* What to say. Change these only while it does not answer. */
    struct cachebudget_greeting greeting;
    uint32_t later_fields[5];
    size_t greeting_size;
    int descriptor; /* to pass, or -1 */
    bool hangs_up;  /* right after each greeting */

    struct cachebudget_snapshot snapshot;
    struct cachebudget_segment_header *segment;
    int memfd, listener;
    bool answering;
    pthread_t thread;
    unsigned connection_count;
    int connections[1024];
};

/* Listens on a socket under `root`, with no quota, but answers nobody yet. */
void fake_daemon_listen(struct fake_daemon *daemon, const struct fake_root *root);
void fake_daemon_answer(struct fake_daemon *daemon);

/* Ends as a killed daemon would. May be called again. */
void fake_daemon_stop(struct fake_daemon *daemon);

/* Publishes a quota of that many CPUs, and wakes the clients. */
void fake_daemon_allow(struct fake_daemon *daemon, unsigned threads);

/* The same with no wake-up, as if another thread of each client had taken it. */
void fake_daemon_allow_silently(struct fake_daemon *daemon, unsigned threads);

unsigned fake_daemon_connections(const struct fake_daemon *daemon);

/* Sends any bytes as a greeting goes; `descriptor` may be -1. Returns what sendmsg() does. */
ssize_t send_with_descriptor(int fd, void *bytes, size_t size, int descriptor);

/* A handle that asks this daemon, and otherwise reads `root`. */
struct cachebudget_client *fake_daemon_client(const struct fake_daemon *daemon,
                                              const struct fake_root *root);
