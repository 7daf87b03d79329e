/* What an MCP server says beside the protocol, on its way to our stderr. Escapes are defused.
 * If nobody reads our stderr the excess is dropped, so that it never stalls the protocol. */
#pragma once

#include "base/buf.h"
#include "host/port.h"

/* Start with {.port = ...}. */
struct chatter {
    struct port *port;
    struct buf held; /* the start of a character that a read cut in two */
    size_t dropped_bytes;
};

/* Bytes of the server's stderr. */
void chatter_feed(struct chatter *chatter, struct span bytes);
/* A whole line, from elsewhere. */
void chatter_line(struct chatter *chatter, const char *prefix, struct span line);
/* Writes what is held, and frees. */
void chatter_finish(struct chatter *chatter);
