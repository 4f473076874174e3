/*
 * Ends clients' connections without waiting for what they sent.
 *
 * A message can carry descriptors, and whoever discards it may be the last to close them. That
 * takes as long as the sender likes, as with a socket that has SO_LINGER. So the event loop takes
 * no such message and closes no connection that has one unread: threads do, and only while there
 * are some.
 */
#pragma once

#include <stdbool.h>

/* Takes SIGALRM, for the calling thread and those that it starts. */
void closer_init(void);

/* From Linux 6.16, makes it an error to send descriptors over the listener's later connections. */
void closer_forbid_descriptors(int listener);

enum next_message {
    NO_MESSAGE,
    PLAIN_MESSAGE,
    MESSAGE_WITH_DESCRIPTORS,
};

/* Leaves the message where it is. */
enum next_message closer_peek(int fd);

/* Shuts the connection down and discards its messages. Returns the job if a thread has to. */
struct closer_job *closer_empty(int fd);

/* `job` may be NULL. */
bool closer_is_done(const struct closer_job *job);

/* Closes `fd` now or soon. `job` is what closer_empty() gave for it, and is freed. */
void closer_close(int fd, struct closer_job *job);

/* How many descriptors that closer_close() was given are still open. */
unsigned closer_backlog(void);
