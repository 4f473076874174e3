/*
 * The plugin's side of NRI, for one connection. An error reply would fail a container, so a request
 * that is unknown or malformed gets an empty reply, which changes nothing.
 */
#pragma once

#include "kubernetes/plugin/framing.h"
#include "kubernetes/plugin/plugin.h"

struct session {
    struct plugin *plugin;
    message_handler *send;
    void *send_context;

    struct decoder decoder;
    uint8_t *state; /* the parts of a Synchronize request so far */
    size_t state_size;
};

/* A `send`, whose context points to the descriptor. */
int session_send_to_socket(void *fd, const struct message *message);

/* After either of these fails, the connection must be closed and the session reset. */
int session_start(struct session *session);
int session_receive(struct session *session, const uint8_t *bytes, size_t size);

void session_reset(struct session *session);
