/* The subscriptions of a 2026-07-28 client, which each newly started server has to take over.
 * Pure. */
#pragma once

#include "lazy/ask.h"

#define LISTENERS_HELD_MAX 16

/* {0} holds none. */
struct listeners {
    struct buf requests[LISTENERS_HELD_MAX];    /* lines for the server; empty for a free place */
    struct buf handed_over[LISTENERS_HELD_MAX]; /* ids that the server has yet to acknowledge */
    size_t awaited;                             /* how many of those */
};

/* Takes a `subscriptions/listen`, and appends the line that acknowledges it. False if it needs the
 * server. */
bool listeners_add(struct listeners *listeners, const struct message *request, struct buf *out);
/* Takes one that has gone to a running server. One that there is no room for is not kept. */
void listeners_keep(struct listeners *listeners, const struct message *request);
/* Whether a server's message ends one that is kept, whose id is then in *id. */
bool listeners_is_end(const struct listeners *listeners, const struct message *message,
                      struct span *id);
bool listeners_has_any(const struct listeners *listeners);
void listeners_cancel(struct listeners *listeners, struct span id);
/* Appends a line for each that wants to hear of a change in this list. */
void listeners_announce(const struct listeners *listeners, enum topic topic, struct buf *out);
/* Appends the requests as they came, for the server to take over. */
void listeners_hand_over(struct listeners *listeners, struct buf *out);
/* Whether the line is the server's acknowledgement, or its "no such method", for one that we
 * acknowledged already. */
bool listeners_have_heard(struct listeners *listeners, struct span line);
void listeners_free(struct listeners *listeners);
