/* What a built-in server does with each message. It has no I/O and no state: each request shows its
 * own era. */
#pragma once

#include "mcp/reader.h"
#include "mcp/write.h"
#include "servers/core/builtin.h"

#define RESULT_MAX_BYTES (8 * MIB) /* the official clients hang up on a line of 10 MiB */

/* Initialises the reader of a server's input. Tools rely on their arguments being UTF-8. */
#define PROTOCOL_READER                                                                            \
    { .bad_utf8 = MCP_UTF8_REFUSE }

/* Its spans point into the message. */
struct builtin_request {
    struct span id;
    bool is_modern;
    const struct builtin_tool *tool;
    struct span arguments;
};

enum builtin_action {
    ACTION_IGNORE,
    ACTION_REPLY,  /* send `reply` */
    ACTION_CALL,   /* run request->tool */
    ACTION_CANCEL, /* stop the call that has request->id */
};

enum builtin_action protocol_decide(const struct builtin_server *server,
                                    const struct mcp_message *message,
                                    struct builtin_request *request, struct mcp_draft *reply);

void protocol_write_answer(struct mcp_draft *reply, const struct builtin_server *server,
                           const struct builtin_request *request, const struct builtin_call *call);
/* A tool result with isError, which the model gets to read. */
void protocol_write_failure(struct mcp_draft *reply, const struct builtin_server *server,
                            const struct builtin_request *request, const char *text);
