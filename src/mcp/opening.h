/* How a client opens a conversation with a server whose era it does not know. It offers
 * `initialize` first, because some legacy servers exit on `server/discover` and others ignore it.
 * If the server refuses, it sends `server/discover`. After a legacy opening, the client still has
 * to send notifications/initialized. */
#pragma once

#include "mcp/message.h"

/* What a client says about itself. The spans are JSON objects. */
struct mcp_identity {
    const char *legacy_revision; /* to offer in `initialize` */
    struct span capabilities;
    struct span info;
};

/* Appends the members of the params of `initialize`. */
void mcp_put_offer(struct buf *params, const struct mcp_identity *client);
/* Appends the members that the `_meta` of every modern request has. */
void mcp_put_identity(struct buf *meta, const struct mcp_identity *client);
/* Appends a whole `_meta` with only those. It is all that `server/discover` needs. */
void mcp_put_modern_meta(struct buf *params, const struct mcp_identity *client);

enum mcp_opening_step {
    MCP_OPENED,
    MCP_TRY_MODERN,     /* the server refused `initialize` */
    MCP_OPENING_FAILED, /* it refused `server/discover` too, or the error is mcp-box's own */
};

/* What follows from the response to the opening request of this era. */
enum mcp_opening_step mcp_opening_step(const struct mcp_message *response, bool is_modern);
