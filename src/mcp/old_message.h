/* One JSON-RPC message, read so strictly that no peer can read it differently: whatever we decide
 * about it has to be true of what the other side acts on. */
#pragma once

#include "base/json.h"

#define MESSAGE_ID_MAX_BYTES 256
#define MESSAGE_NAME_MAX_BYTES 256     /* of a method or a tool */
#define MESSAGE_OWN_PREFIX "mcp-box: " /* begins our errors, and never a server's */
#define META_PREFIX "io.modelcontextprotocol/"

enum rpc_code {
    RPC_PARSE_ERROR = -32700,
    RPC_INVALID_REQUEST = -32600,
    RPC_METHOD_NOT_FOUND = -32601,
    RPC_INVALID_PARAMS = -32602,
    RPC_INTERNAL_ERROR = -32603,
    RPC_UNSUPPORTED_VERSION = -32022,
};

enum message_kind {
    MESSAGE_REQUEST,
    MESSAGE_NOTIFICATION,
    MESSAGE_RESPONSE,
};

/* The spans lie in the line, and are SPAN_NONE for members that are absent. */
struct message {
    enum message_kind kind;
    struct span line;
    struct span id;         /* a string or an integer; absent for a null one */
    struct span written_id; /* whatever stood there, from message_salvage alone */
    struct span params;
    struct span result;
    struct span error;
    char method[MESSAGE_NAME_MAX_BYTES + 1];
};

/* Returns 0, or the rpc_code to refuse the line with. */
int message_parse(struct span line, struct message *message, struct error *err);

/* For a line that cannot be passed on: finds its kind and id, so that the request it belongs to
 * can be failed. `storage` holds what the result points to. False if it is no message at all. */
bool message_salvage(struct span line, struct buf *storage, struct message *message);

/* Finds the members called `names`, each SPAN_NONE if absent. Fails if one is repeated, or if
 * another key could pass for it in a parser that ignores case or stops at NUL. */
int message_pick(struct span object, const char *const *names, struct span *values, size_t count,
                 struct error *err);

/* Whether such a parser could take the key for `name`, which has no hyphen. */
bool message_key_resembles(struct span key, const char *name);

/* The whole number that an id is, or that a careless peer meant by it, as by "2" or 2.0. */
bool message_id_number(struct span id, int64_t *number);

/* The nextCursor of a list's result, or SPAN_NONE on the last page. Servers whose language has no
 * absent string end with an empty one. */
struct span message_next_cursor(struct span result);

/* Decodes a method's or a tool's name. False unless it is short, valid UTF-8 with no controls. */
bool message_read_name(struct span string, char name[MESSAGE_NAME_MAX_BYTES + 1]);

/* Appends an error response. An absent id is left out, as MCP allows no null there. */
void message_put_error(struct buf *out, struct span id, enum rpc_code code, const char *text);

enum side {
    CLIENT,
    SERVER,
};
