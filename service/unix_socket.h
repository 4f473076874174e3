#pragma once

/* Returns a blocking socket on which no call waits longer than a second, or a negative errno. */
int unix_socket_connect(const char *path, int type);

/* Connects to a daemon. Gives 0 if it sends a segment, 1 if it refuses, and -EAGAIN if it is
 * silent. */
int unix_socket_ping(const char *path);
