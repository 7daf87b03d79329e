#include "mcp/message.h"

enum {
    VERSION,
    ID,
    METHOD,
    PARAMS,
    RESULT,
    ERROR,
    MEMBER_COUNT
};
static const char *const member_names[] = {"jsonrpc", "id", "method", "params", "result", "error"};

bool mcp_is_routing_key(struct span key) {
    return json_string_is(key, member_names[VERSION]) || json_string_is(key, member_names[ID]) ||
           json_string_is(key, member_names[METHOD]);
}

static int read_call(const struct span *members, struct mcp_message *message, struct error *err) {
    if (members[RESULT].ptr != NULL || members[ERROR].ptr != NULL)
        return error_set(err, "it is both a request and a response");
    if (!mcp_read_name(members[METHOD], message->method_name))
        return error_set(err, "its method is not a name");
    if (json_type(members[ID]) == JSON_NULL)
        return error_set(err, "a request's id cannot be null");
    message->kind = message->id.ptr != NULL ? MCP_REQUEST : MCP_NOTIFICATION;
    message->method = mcp_method_named(message->method_name);
    return 0;
}

static int read_response(struct mcp_message *message, struct error *err) {
    if ((message->result.ptr == NULL) == (message->error.ptr == NULL))
        return error_set(err, "it has to have exactly one of method, result and error");
    if (message->result.ptr != NULL && message->id.ptr == NULL)
        return error_set(err, "its result has no id");
    message->kind = MCP_RESPONSE;
    return 0;
}

static int read_envelope(struct span object, struct mcp_message *message, struct error *err) {
    struct span members[MEMBER_COUNT];
    /* JSON calls it white space, but Python and Node end a line there, and would see two. */
    if (span_find(object, '\r') != NULL)
        return error_set(err, "it has a carriage return inside it");
    if (json_type(object) == JSON_ARRAY)
        return error_set(err, "batches are not supported; send one message a line");
    struct json_cursor cursor = json_knowing(json_members(object), message->longest_string);
    if (mcp_pick_from(cursor, member_names, members, MEMBER_COUNT, err) < 0)
        return -1;
    if (!json_string_is(members[VERSION], "2.0"))
        return error_set(err, "it is not a JSON-RPC 2.0 message");
    if (mcp_id_is_valid(members[ID]))
        message->id = members[ID];
    else if (members[ID].ptr != NULL && json_type(members[ID]) != JSON_NULL)
        return error_set(err, "its id is not an integer or a string of at most %d bytes",
                         MCP_ID_MAX_BYTES);
    message->params = members[PARAMS];
    message->result = members[RESULT];
    message->error = members[ERROR];
    if (members[METHOD].ptr != NULL)
        return read_call(members, message, err);
    return read_response(message, err);
}

int mcp_parse(struct span line, struct mcp_message *message, struct error *err) {
    struct span object;
    *message = (struct mcp_message){.line = line};
    if (json_parse_noting(line, &object, &message->longest_string, err) < 0)
        return MCP_PARSE_ERROR;
    if (read_envelope(object, message, err) == 0)
        return 0;
    *message = (struct mcp_message){.line = line};
    return MCP_INVALID_REQUEST;
}

/* Copies the bytes to *room, and moves that past them. */
static struct span place(char **room, struct span bytes) {
    if (bytes.ptr == NULL)
        return SPAN_NONE;
    struct span placed = {memcpy(*room, bytes.ptr, bytes.len), bytes.len};
    *room += bytes.len;
    return placed;
}

/* The part of `copy` that `part` is of `original`. */
static struct span same_part(struct span part, struct span original, struct span copy) {
    if (part.ptr == NULL)
        return SPAN_NONE;
    return (struct span){copy.ptr + (part.ptr - original.ptr), part.len};
}

struct mcp_message *mcp_message_copy(const struct mcp_message *message) {
    struct span why = span_of(message->fault.why);
    size_t size = sizeof *message + message->line.len + message->fault.id.len + why.len + 1;
    struct mcp_message *copy = memory_check(malloc(size));
    char *room = (char *)(copy + 1);
    *copy = *message;
    copy->line = place(&room, message->line);
    copy->id = same_part(message->id, message->line, copy->line);
    copy->params = same_part(message->params, message->line, copy->line);
    copy->result = same_part(message->result, message->line, copy->line);
    copy->error = same_part(message->error, message->line, copy->line);
    copy->longest_string = same_part(message->longest_string, message->line, copy->line);
    copy->fault.id = place(&room, message->fault.id);
    copy->fault.why = place(&room, why).ptr;
    *room = '\0';
    return copy;
}

bool mcp_awaits_answer(const struct mcp_message *message, struct span *id) {
    *id = SPAN_NONE;
    if (message->kind == MCP_REQUEST)
        *id = message->id;
    else if (message->fault.meant != MCP_REQUEST)
        return false;
    else if (mcp_id_is_valid(message->fault.id))
        *id = message->fault.id;
    return true;
}

struct span mcp_cancelled_id(const struct mcp_message *message) {
    return message->method == MCP_CANCELLED ? json_get(message->params, "requestId") : SPAN_NONE;
}

/* Servers whose language has no absent string end a list with an empty cursor. */
struct span mcp_next_cursor(struct span result) {
    struct span cursor = json_get(result, "nextCursor");
    return json_type(cursor) == JSON_STRING && !json_string_is(cursor, "") ? cursor : SPAN_NONE;
}

int64_t mcp_error_code(struct span error) {
    int64_t code = 0;
    return json_int(json_get(error, "code"), &code) ? code : 0;
}
