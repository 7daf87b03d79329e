/* The client's messages that wait for a server, in order. {0} holds none. */
#pragma once

#include "mcp/pending.h"

struct held {
    struct mcp_message **messages; /* NULL where one was cancelled */
    size_t len;
    size_t bytes;
    struct mcp_pending requests; /* each one's data is its place in `messages` */
};

/* Keeps a copy. The caller stops reading the client once it is full. */
void held_add(struct held *held, const struct mcp_message *message);
bool held_is_full(const struct held *held);
/* Drops the request with this id. False if there is none. */
bool held_cancel(struct held *held, struct span id);
void held_free(struct held *held);
