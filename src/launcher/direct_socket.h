/* A private Unix socket over which a box's init connects straight to us, so that the engine need
 * not copy the channel. It takes one connection, before the server starts, and is then removed. */
#pragma once

#include "wire/frame.h"

struct direct_socket {
    char *folder; /* to be mounted at SOCKET_DIR */
    int listener;
    char token[SOCKET_TOKEN_BYTES]; /* the init is sent this through the engine, and repeats it */
};

/* NULL if there can be none, as when the cache folder is read-only. */
struct direct_socket *direct_socket_open(void);
/* The waiting connection that has sent the token, or -1. It does not wait. */
int direct_socket_accept(const struct direct_socket *direct);
/* Removes the socket and its folder. Takes NULL, and leaves it. */
void direct_socket_close(struct direct_socket **direct);
