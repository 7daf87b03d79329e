/* The messages of `subscriptions/listen`. A modern client sends that request with a filter, which
 * says what it wants to hear of. The server acknowledges the part that it accepts, and then marks
 * each notification with the request's id. */
#pragma once

#include "mcp/era.h"
#include "mcp/write.h"

#define MCP_LISTENER_KEY MCP_META "subscriptionId" /* that mark, in `_meta` */

struct mcp_filter {
    bool lists[MCP_LIST_COUNT]; /* changes to these */
    struct span uris;           /* updates of these resources: a JSON array, or absent */
    bool has_unknown;           /* it is no object, or has a member that we do not know */
};

/* `uris` lies in the request's params. */
struct mcp_filter mcp_filter_read(struct span params);
bool mcp_filter_has_uris(const struct mcp_filter *filter);
/* Appends it as the member of the params of a request or an acknowledgement. */
void mcp_filter_put(struct buf *params, const struct mcp_filter *filter);

/* Begins a notification for the listener whose request has this id; for a legacy client if the id
 * is absent. Returns the buffer for further params. */
struct buf *mcp_begin_for_listener(struct mcp_draft *draft, struct span id, enum mcp_method method);
const struct mcp_message *mcp_write_acknowledgement(struct mcp_draft *draft, struct span id,
                                                    const struct mcp_filter *accepted);
/* The id of the request that a notification is marked with, or SPAN_NONE. */
struct span mcp_listener_id(const struct mcp_message *notification);
