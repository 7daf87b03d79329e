/* Text for a person, on its way to our stderr. Escapes are defused. If nobody reads our stderr the
 * excess is dropped, so that it never stalls the protocol. */
#pragma once

#include "base/buf.h"
#include "host/port.h"

/* Start with {.port = ...}. */
struct chatter {
    struct port *port;
    size_t dropped_bytes;
    bool is_mid_line;
};

void chatter_put(struct chatter *chatter, struct span text);
/* A line of our own. */
void chatter_line(struct chatter *chatter, const char *prefix, struct span line);
