/* One JSON-RPC message, parsed, with the bytes that it came as. Only a transport parses; the
 * stages of a pipe hand each other messages through sinks. */
#pragma once

#include "mcp/id.h"
#include "mcp/methods.h"
#include "mcp/strict.h"

enum mcp_code {
    MCP_PARSE_ERROR = -32700,
    MCP_INVALID_REQUEST = -32600,
    MCP_METHOD_NOT_FOUND = -32601,
    MCP_INVALID_PARAMS = -32602,
    MCP_INTERNAL_ERROR = -32603,
    MCP_HEADER_MISMATCH = -32020,
    MCP_MISSING_CAPABILITY = -32021,
    MCP_UNSUPPORTED_VERSION = -32022,
};

enum mcp_kind {
    MCP_UNREADABLE, /* a line that must not be passed on; see `fault` */
    MCP_REQUEST,
    MCP_NOTIFICATION,
    MCP_RESPONSE,
};

/* What is known of an unreadable line, so that the request that it belongs to can be failed. */
struct mcp_fault {
    enum mcp_code code;  /* to refuse it with */
    const char *why;     /* such as "it is not a JSON-RPC 2.0 message" */
    enum mcp_kind meant; /* MCP_UNREADABLE if it was not meant as a message, as a log line is not */
    struct span id;      /* any JSON value; absent if there was none */
    bool is_too_long;    /* the message's `line` is then only an outline */
};

/* The spans lie in `line`, and are SPAN_NONE for members that are absent. An unreadable message
 * has only `line` and `fault`. */
struct mcp_message {
    enum mcp_kind kind;
    enum mcp_method method;
    struct span line; /* without its newline */
    struct span id;   /* absent for a null one */
    struct span params;
    struct span result;
    struct span error;
    struct span longest_string; /* for json_knowing */
    struct mcp_fault fault;
    char method_name[MCP_NAME_MAX_BYTES + 1];
};

/* Whether the key, a JSON string, is "jsonrpc", "id" or "method", by which peers route a message.
 */
bool mcp_is_routing_key(struct span key);

/* Returns 0, or the mcp_code to refuse the line with; the message is then unreadable, with an empty
 * `fault`. A stream is read with mcp/reader.h. */
int mcp_parse(struct span line, struct mcp_message *message, struct error *err);

/* A copy that owns its bytes, in one block for the caller to free. Nothing is parsed again. */
struct mcp_message *mcp_message_copy(const struct mcp_message *message);

/* Whether the sender waits for an answer, and under which id: that of a request, or of an
 * unreadable line that was meant as one. *id is absent if it cannot be repeated. */
bool mcp_awaits_answer(const struct mcp_message *message, struct span *id);
/* The id that a notifications/cancelled names; SPAN_NONE for any other message. */
struct span mcp_cancelled_id(const struct mcp_message *message);
/* The nextCursor of a list's result, or SPAN_NONE on the last page. */
struct span mcp_next_cursor(struct span result);
/* The code in a response's error; 0 if there is none. */
int64_t mcp_error_code(struct span error);

/* Where a stage or a transport takes messages. A message is borrowed until `send` returns. */
struct mcp_sink {
    void (*send)(void *self, const struct mcp_message *message);
    /* How many bytes that were sent are not yet read. NULL where nobody asks. */
    size_t (*backlog)(void *self);
    void *self;
};

static inline void mcp_send(const struct mcp_sink *sink, const struct mcp_message *message) {
    sink->send(sink->self, message);
}
