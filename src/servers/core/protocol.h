/* MCP messages in and out, with no I/O and no state: each request shows its own era.
 * Every reply is appended as one line, newline included. */
#pragma once

#include "servers/core/mcp.h"

#define MCP_RESULT_MAX_BYTES (8 * MIB) /* the official clients hang up on a line of 10 MiB */

/* Its spans point into the message. */
struct mcp_request {
    struct span id; /* as JSON */
    bool is_modern;
    const struct mcp_tool *tool;
    struct span arguments;
};

enum mcp_action {
    MCP_IGNORE,
    MCP_REPLY,  /* send `reply` */
    MCP_CALL,   /* run request->tool */
    MCP_CANCEL, /* stop the call that has request->id */
};

enum mcp_action mcp_decide(const struct mcp_server *server, struct span line,
                           struct mcp_request *request, struct buf *reply);
/* Fails the request whose outline (see lines.h) is all that was kept. */
void mcp_put_too_long(struct buf *reply, struct span outline);

void mcp_put_answer(struct buf *reply, const struct mcp_server *server,
                    const struct mcp_request *request, const struct mcp_call *call);
/* A tool result with isError, which the model gets to read. */
void mcp_put_failure(struct buf *reply, const struct mcp_server *server,
                     const struct mcp_request *request, const char *message);

bool mcp_same_id(struct span a, struct span b);
