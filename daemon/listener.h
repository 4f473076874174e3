/* The listening socket: systemd's, or one of our own. */
#pragma once

#include <sys/stat.h>

struct listener {
    int fd;
    const char *path; /* NULL if the socket is systemd's */
    struct stat file;
};

/* Logs why it fails. */
int listener_open(struct listener *listener, const char *path);

/*
 * Removes a socket of our own, but never its directory, which containers may have mounted. Closing
 * is left to the exit, which does not linger over what waiting clients have sent.
 */
void listener_remove(const struct listener *listener);
