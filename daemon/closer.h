/*
 * Closes clients' connections without waiting for what they sent.
 *
 * A message can carry descriptors, and whoever discards it may be the last to close them. That
 * takes as long as the sender likes, as with a socket that has SO_LINGER. So the event loop takes
 * no such message and closes no connection that has any unread: threads do, and only while there
 * are some.
 */
#pragma once

/* From Linux 6.16, makes it an error to send descriptors over the listener's later connections. */
void closer_forbid_descriptors(int listener);

/* Shuts the connection down, and closes `fd` now or soon. */
void closer_close(int fd);

/* How many descriptors are still to be closed. */
unsigned closer_backlog(void);
