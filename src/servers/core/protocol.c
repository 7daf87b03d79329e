#include "servers/core/protocol.h"

#include "base/text.h"
#include "base/utf8.h"
#include "mcp/era.h"
#include "servers/core/arguments.h"

#define CAPABILITIES "\"capabilities\":{\"tools\":{}},"
/* An upgrade may change the list of tools, and asking again costs next to nothing. */
#define CACHE_FIELDS "\"ttlMs\":0,\"cacheScope\":\"public\","
#define QUOTE_MAX_BYTES 130 /* of the caller's own text, in a message */

/* One message, on its way to an answer. */
struct exchange {
    const struct builtin_server *server;
    const struct mcp_message *message;
    struct builtin_request *request;
    struct mcp_draft *reply;
};

static struct buf *begin_error(const struct exchange *ex, enum mcp_code code, const char *text) {
    struct buf *out = mcp_begin_error(ex->reply, ex->request->id);
    buf_printf(out, "\"code\":%d,", (int)code);
    json_build_put_string(out, "message", span_of(text));
    return out;
}

static enum builtin_action end_reply(const struct exchange *ex) {
    mcp_end(ex->reply);
    return ACTION_REPLY;
}

PRINTF_LIKE(3, 4)
static enum builtin_action refuse(const struct exchange *ex, enum mcp_code code, const char *format,
                                  ...) {
    AUTO_BUF struct buf text = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    begin_error(ex, code, buf_str(&text));
    return end_reply(ex);
}

/* The server's serverInfo, for the caller to free. */
static char *info_of(const struct builtin_server *server) {
    return text_format("{\"name\":\"%s\",\"version\":\"" MCP_BOX_VERSION "\"}", server->name);
}

static struct buf *begin_result(struct mcp_draft *reply, const struct builtin_server *server,
                                const struct builtin_request *request) {
    struct buf *out = mcp_begin_result(reply, request->id);
    if (request->is_modern) {
        AUTO_FREE char *info = info_of(server);
        mcp_put_complete(out, info);
    }
    return out;
}

static enum builtin_action on_initialize(const struct exchange *ex) {
    struct span offered = json_get(ex->message->params, "protocolVersion");
    if (json_type(offered) != JSON_STRING)
        return refuse(ex, MCP_INVALID_PARAMS, "protocolVersion must be a string");
    AUTO_FREE char *info = info_of(ex->server);
    buf_printf(begin_result(ex->reply, ex->server, ex->request),
               "\"protocolVersion\":\"%s\"," CAPABILITIES "\"serverInfo\":%s",
               mcp_legacy_revision(offered), info);
    return end_reply(ex);
}

static enum builtin_action on_ping(const struct exchange *ex) {
    begin_result(ex->reply, ex->server, ex->request);
    return end_reply(ex);
}

static enum builtin_action on_discover(const struct exchange *ex) {
    if (!ex->request->is_modern)
        return refuse(ex, MCP_INVALID_PARAMS, "params._meta lacks " MCP_META "protocolVersion");
    buf_add_str(begin_result(ex->reply, ex->server, ex->request),
                MCP_SUPPORTED_REVISIONS CAPABILITIES CACHE_FIELDS);
    return end_reply(ex);
}

static void put_hint(struct buf *out, const char *name, bool value) {
    buf_printf(out, ",\"%sHint\":%s", name, value ? "true" : "false");
}

static void put_tool(struct buf *out, const struct builtin_tool *tool) {
    buf_printf(out, "{\"name\":\"%s\",\"title\":\"%s\",\"description\":", tool->name, tool->title);
    json_put_str(out, tool->description);
    buf_add_str(out, ",\"inputSchema\":");
    arguments_put_schema(out, tool);
    if (tool->output_schema != NULL)
        buf_printf(out, ",\"outputSchema\":%s", tool->output_schema);
    buf_printf(out, ",\"annotations\":{\"title\":\"%s\"", tool->title);
    put_hint(out, "readOnly", tool->read_only);
    put_hint(out, "destructive", tool->destructive);
    put_hint(out, "idempotent", tool->idempotent);
    put_hint(out, "openWorld", tool->open_world);
    buf_add_str(out, "}}");
}

static enum builtin_action on_list(const struct exchange *ex) {
    enum json_type cursor = json_type(json_get(ex->message->params, "cursor"));
    if (cursor != JSON_ABSENT && cursor != JSON_NULL)
        return refuse(ex, MCP_INVALID_PARAMS, "unknown cursor: the list has one page");
    struct buf *out = begin_result(ex->reply, ex->server, ex->request);
    buf_add_str(out, "\"tools\":[");
    for (size_t i = 0; i < ex->server->tool_count; i++) {
        put_tool(out, &ex->server->tools[i]);
        buf_add_char(out, ',');
    }
    json_build_close(out, ']');
    if (ex->request->is_modern)
        buf_add_str(out, CACHE_FIELDS);
    return end_reply(ex);
}

static enum builtin_action on_call(const struct exchange *ex) {
    struct builtin_request *request = ex->request;
    struct span name = json_get(ex->message->params, "name");
    if (json_type(name) != JSON_STRING)
        return refuse(ex, MCP_INVALID_PARAMS, "params.name must be a tool's name");
    request->arguments = json_get(ex->message->params, "arguments");
    enum json_type type = json_type(request->arguments);
    if (type != JSON_OBJECT && type != JSON_ABSENT && type != JSON_NULL)
        return refuse(ex, MCP_INVALID_PARAMS, "params.arguments must be an object");
    for (size_t i = 0; i < ex->server->tool_count; i++) {
        request->tool = &ex->server->tools[i];
        if (json_string_is(name, request->tool->name))
            return ACTION_CALL;
    }
    return refuse(ex, MCP_INVALID_PARAMS, "unknown tool %.*s; tools/list names them",
                  SPAN_ARG(utf8_head(name, QUOTE_MAX_BYTES)));
}

static enum builtin_action (*const handlers[MCP_METHOD_COUNT])(const struct exchange *ex) = {
    [MCP_TOOLS_CALL] = on_call,       [MCP_TOOLS_LIST] = on_list, [MCP_DISCOVER] = on_discover,
    [MCP_INITIALIZE] = on_initialize, [MCP_PING] = on_ping,
};

static enum builtin_action refuse_revision(const struct exchange *ex) {
    struct buf *out = begin_error(ex, MCP_UNSUPPORTED_VERSION, MCP_UNSUPPORTED_TEXT);
    buf_add_str(out, "\"data\":{");
    mcp_put_unsupported(out, ex->message);
    json_build_close(out, '}');
    return end_reply(ex);
}

static enum builtin_action route(const struct exchange *ex) {
    enum mcp_method method = ex->message->method;
    bool is_obsolete = ex->request->is_modern && mcp_method_is(method, MCP_LEGACY_ONLY);
    if (handlers[method] != NULL && !is_obsolete)
        return handlers[method](ex);
    return refuse(ex, MCP_METHOD_NOT_FOUND, "no method \"%.*s\"",
                  SPAN_ARG(utf8_head(span_of(ex->message->method_name), QUOTE_MAX_BYTES)));
}

static enum builtin_action on_request(const struct exchange *ex) {
    struct span revision = mcp_named_revision(ex->message);
    ex->request->id = ex->message->id;
    ex->request->is_modern = revision.ptr != NULL;
    if (!ex->request->is_modern)
        return route(ex);
    if (json_type(revision) != JSON_STRING)
        return refuse(ex, MCP_INVALID_PARAMS, MCP_META "protocolVersion must be a string");
    if (!json_string_is(revision, MCP_MODERN_REVISION))
        return refuse_revision(ex);
    struct span meta = json_get(ex->message->params, "_meta");
    if (json_type(json_get(meta, MCP_META "clientCapabilities")) != JSON_OBJECT)
        return refuse(ex, MCP_INVALID_PARAMS, "params._meta lacks " MCP_META "clientCapabilities");
    return route(ex);
}

/* A broken response gets no reply, which its sender could take for the answer to a request. */
static enum builtin_action on_unreadable(const struct exchange *ex) {
    const struct mcp_fault *fault = &ex->message->fault;
    if (fault->meant == MCP_RESPONSE)
        return ACTION_IGNORE;
    if (mcp_id_is_valid(fault->id))
        ex->request->id = fault->id;
    return refuse(ex, fault->code, "refused the message: %s", fault->why);
}

enum builtin_action protocol_decide(const struct builtin_server *server,
                                    const struct mcp_message *message,
                                    struct builtin_request *request, struct mcp_draft *reply) {
    struct exchange ex = {.server = server, .message = message, .request = request, .reply = reply};
    *request = (struct builtin_request){0};
    if (message->kind == MCP_UNREADABLE)
        return on_unreadable(&ex);
    if (message->kind == MCP_REQUEST)
        return on_request(&ex);
    request->id = mcp_cancelled_id(message);
    return request->id.ptr != NULL ? ACTION_CANCEL : ACTION_IGNORE;
}

static void put_content(struct buf *out, struct span text, bool is_error) {
    buf_add_str(out, "\"content\":[{\"type\":\"text\",\"text\":");
    json_put_string(out, text);
    buf_printf(out, "}],\"isError\":%s,", is_error ? "true" : "false");
}

void protocol_write_failure(struct mcp_draft *reply, const struct builtin_server *server,
                            const struct builtin_request *request, const char *text) {
    put_content(begin_result(reply, server, request), span_of(text), true);
    mcp_end(reply);
}

void protocol_write_answer(struct mcp_draft *reply, const struct builtin_server *server,
                           const struct builtin_request *request, const struct builtin_call *call) {
    const struct buf *text = call->text.len > 0 ? &call->text : &call->structured;
    struct buf *out = begin_result(reply, server, request);
    put_content(out, buf_view(text), call->is_error);
    if (call->structured.len > 0)
        json_build_put(out, "structuredContent", buf_view(&call->structured));
    mcp_end(reply);
    bool is_cut = reply->text.failed || call->text.failed || call->structured.failed;
    if (is_cut || reply->text.len >= RESULT_MAX_BYTES)
        protocol_write_failure(reply, server, request,
                               "the call ran, but its result is too large to send; ask for less");
}
