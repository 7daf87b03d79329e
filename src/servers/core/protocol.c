#include "servers/core/protocol.h"

#include "base/json.h"
#include "base/lines.h"
#include "base/text.h"
#include "base/utf8.h"
#include "servers/core/arguments.h"

#define META "io.modelcontextprotocol/"
#define MODERN_VERSION "2026-07-28"
#define CAPABILITIES "\"capabilities\":{\"tools\":{}}"
/* An upgrade may change the list, and asking again costs next to nothing. */
#define CACHE_FIELDS "\"ttlMs\":0,\"cacheScope\":\"public\""
#define QUOTE_MAX_BYTES 130 /* of the caller's own text, in a message */

enum rpc_code {
    PARSE_ERROR = -32700,
    INVALID_REQUEST = -32600,
    NO_SUCH_METHOD = -32601,
    BAD_PARAMS = -32602,
    UNSUPPORTED_VERSION = -32022,
};

/* Newest first. */
static const char *const legacy_versions[] = {"2025-11-25", "2025-06-18", "2025-03-26",
                                              "2024-11-05"};

struct exchange {
    const struct mcp_server *server;
    struct mcp_request *request;
    struct span params;
    struct buf *reply;
};

static void open_reply(struct buf *reply, struct span id) {
    buf_add_str(reply, "{\"jsonrpc\":\"2.0\",");
    if (id.ptr == NULL)
        return;
    buf_add_str(reply, "\"id\":");
    buf_add_span(reply, id);
    buf_add_char(reply, ',');
}

PRINTF_LIKE(4, 5)
static enum mcp_action refuse(struct buf *reply, struct span id, enum rpc_code code,
                              const char *format, ...) {
    AUTO_BUF struct buf message = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&message, format, args);
    va_end(args);
    open_reply(reply, id);
    buf_printf(reply, "\"error\":{\"code\":%d,\"message\":", code);
    json_put_string(reply, buf_view(&message));
    buf_add_str(reply, "}}\n");
    return MCP_REPLY;
}

static void put_identity(struct buf *reply, const struct mcp_server *server) {
    buf_printf(reply, "{\"name\":\"%s\",\"version\":\"" MCP_BOX_VERSION "\"}", server->name);
}

/* In the modern era at least one member has to follow. */
static void open_result(struct buf *reply, const struct mcp_server *server,
                        const struct mcp_request *request) {
    open_reply(reply, request->id);
    buf_add_str(reply, "\"result\":{");
    if (!request->is_modern)
        return;
    buf_add_str(reply, "\"resultType\":\"complete\",\"_meta\":{\"" META "serverInfo\":");
    put_identity(reply, server);
    buf_add_str(reply, "},");
}

static enum mcp_action close_result(struct buf *reply) {
    buf_add_str(reply, "}}\n");
    return MCP_REPLY;
}

static enum mcp_action on_initialize(const struct exchange *ex) {
    struct span wanted = json_get(ex->params, "protocolVersion");
    if (json_type(wanted) != JSON_STRING)
        return refuse(ex->reply, ex->request->id, BAD_PARAMS, "protocolVersion must be a string");
    const char *version = legacy_versions[0];
    for (size_t i = 0; i < COUNT_OF(legacy_versions); i++)
        if (json_string_is(wanted, legacy_versions[i]))
            version = legacy_versions[i];
    open_result(ex->reply, ex->server, ex->request);
    buf_printf(ex->reply, "\"protocolVersion\":\"%s\"," CAPABILITIES ",\"serverInfo\":", version);
    put_identity(ex->reply, ex->server);
    return close_result(ex->reply);
}

static enum mcp_action on_ping(const struct exchange *ex) {
    open_result(ex->reply, ex->server, ex->request);
    return close_result(ex->reply);
}

static enum mcp_action on_discover(const struct exchange *ex) {
    if (!ex->request->is_modern)
        return refuse(ex->reply, ex->request->id, BAD_PARAMS,
                      "params._meta lacks " META "protocolVersion");
    open_result(ex->reply, ex->server, ex->request);
    buf_add_str(ex->reply,
                "\"supportedVersions\":[\"" MODERN_VERSION "\"]," CAPABILITIES "," CACHE_FIELDS);
    return close_result(ex->reply);
}

static void put_hint(struct buf *out, const char *name, bool value) {
    buf_printf(out, ",\"%sHint\":%s", name, value ? "true" : "false");
}

static void put_tool(struct buf *out, const struct mcp_tool *tool) {
    buf_printf(out, "{\"name\":\"%s\",\"title\":\"%s\",\"description\":", tool->name, tool->title);
    json_put_str(out, tool->description);
    buf_add_str(out, ",\"inputSchema\":");
    mcp_put_input_schema(out, tool);
    if (tool->output_schema != NULL)
        buf_printf(out, ",\"outputSchema\":%s", tool->output_schema);
    buf_printf(out, ",\"annotations\":{\"title\":\"%s\"", tool->title);
    put_hint(out, "readOnly", tool->read_only);
    put_hint(out, "destructive", tool->destructive);
    put_hint(out, "idempotent", tool->idempotent);
    put_hint(out, "openWorld", tool->open_world);
    buf_add_str(out, "}}");
}

static enum mcp_action on_list(const struct exchange *ex) {
    enum json_type cursor = json_type(json_get(ex->params, "cursor"));
    if (cursor != JSON_ABSENT && cursor != JSON_NULL)
        return refuse(ex->reply, ex->request->id, BAD_PARAMS,
                      "unknown cursor: the list has one page");
    open_result(ex->reply, ex->server, ex->request);
    buf_add_str(ex->reply, "\"tools\":[");
    for (size_t i = 0; i < ex->server->tool_count; i++) {
        buf_add_str(ex->reply, i > 0 ? "," : "");
        put_tool(ex->reply, &ex->server->tools[i]);
    }
    buf_add_str(ex->reply, ex->request->is_modern ? "]," CACHE_FIELDS : "]");
    return close_result(ex->reply);
}

static enum mcp_action on_call(const struct exchange *ex) {
    struct mcp_request *request = ex->request;
    struct span name = json_get(ex->params, "name");
    if (json_type(name) != JSON_STRING)
        return refuse(ex->reply, request->id, BAD_PARAMS, "params.name must be a tool's name");
    request->arguments = json_get(ex->params, "arguments");
    enum json_type type = json_type(request->arguments);
    if (type != JSON_OBJECT && type != JSON_ABSENT && type != JSON_NULL)
        return refuse(ex->reply, request->id, BAD_PARAMS, "params.arguments must be an object");
    for (size_t i = 0; i < ex->server->tool_count; i++) {
        request->tool = &ex->server->tools[i];
        if (json_string_is(name, request->tool->name))
            return MCP_CALL;
    }
    return refuse(ex->reply, request->id, BAD_PARAMS, "unknown tool %.*s; tools/list names them",
                  SPAN_ARG(utf8_head(name, QUOTE_MAX_BYTES)));
}

static const struct {
    const char *method;
    enum mcp_action (*handle)(const struct exchange *ex);
    bool in_modern_era;
} routes[] = {
    {.method = "tools/call", .handle = on_call, .in_modern_era = true},
    {.method = "tools/list", .handle = on_list, .in_modern_era = true},
    {.method = "server/discover", .handle = on_discover, .in_modern_era = true},
    {.method = "initialize", .handle = on_initialize},
    {.method = "ping", .handle = on_ping},
};

static enum mcp_action refuse_version(struct buf *reply, struct span id, struct span version) {
    open_reply(reply, id);
    buf_printf(reply,
               "\"error\":{\"code\":%d,\"message\":\"unsupported protocol version\","
               "\"data\":{\"supported\":[\"" MODERN_VERSION "\"],\"requested\":%.*s}}}\n",
               UNSUPPORTED_VERSION, SPAN_ARG(version));
    return MCP_REPLY;
}

static enum mcp_action on_request(const struct exchange *ex, struct span method) {
    struct span id = ex->request->id;
    struct span meta = json_get(ex->params, "_meta");
    struct span version = json_get(meta, META "protocolVersion");
    ex->request->is_modern = version.ptr != NULL;
    if (ex->request->is_modern) {
        if (json_type(version) != JSON_STRING)
            return refuse(ex->reply, id, BAD_PARAMS, META "protocolVersion must be a string");
        if (!json_string_is(version, MODERN_VERSION))
            return refuse_version(ex->reply, id, version);
        if (json_type(json_get(meta, META "clientCapabilities")) != JSON_OBJECT)
            return refuse(ex->reply, id, BAD_PARAMS,
                          "params._meta lacks " META "clientCapabilities");
    }
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        if (json_string_is(method, routes[i].method) &&
            (routes[i].in_modern_era || !ex->request->is_modern))
            return routes[i].handle(ex);
    return refuse(ex->reply, id, NO_SUCH_METHOD, "no method %.*s",
                  SPAN_ARG(utf8_head(method, QUOTE_MAX_BYTES)));
}

/* The member, if it can be echoed as an id. */
static struct span get_id(struct span object, const char *name) {
    struct span id = json_get(object, name);
    bool is_id = json_type(id) == JSON_NUMBER || json_type(id) == JSON_STRING;
    return is_id && utf8_is_valid(id) ? id : SPAN_NONE;
}

static struct span id_in_outline(struct span outline) {
    struct error ignored;
    struct span message;
    return json_parse(outline, &message, &ignored) == 0 ? get_id(message, "id") : SPAN_NONE;
}

static enum mcp_action refuse_unreadable(struct buf *reply, struct span line, const char *why) {
    struct json_skeleton outline = {0};
    json_skeleton_feed(&outline, line);
    return refuse(reply, id_in_outline(json_skeleton_view(&outline)), PARSE_ERROR, "%s", why);
}

void mcp_put_too_long(struct buf *reply, struct span outline) {
    refuse(reply, id_in_outline(outline), INVALID_REQUEST,
           "the message is over the limit of %zu MiB", MESSAGE_MAX_BYTES / MIB);
}

enum mcp_action mcp_decide(const struct mcp_server *server, struct span line,
                           struct mcp_request *request, struct buf *reply) {
    struct error err;
    struct span message;
    *request = (struct mcp_request){0};
    if (text_trim(line).len == 0)
        return MCP_IGNORE;
    if (json_parse(line, &message, &err) < 0)
        return refuse_unreadable(reply, line, err.text);
    if (!utf8_is_valid(message))
        return refuse_unreadable(reply, line, "the message is not UTF-8");
    if (json_type(message) != JSON_OBJECT)
        return refuse(reply, SPAN_NONE, INVALID_REQUEST, "send one JSON object a line, no batch");

    struct span method = json_get(message, "method");
    if (method.ptr == NULL &&
        (json_get(message, "result").ptr != NULL || json_get(message, "error").ptr != NULL))
        return MCP_IGNORE; /* a response, though we ask nothing */
    request->id = get_id(message, "id");
    if (json_type(method) != JSON_STRING || !json_string_is(json_get(message, "jsonrpc"), "2.0"))
        return refuse(reply, request->id, INVALID_REQUEST,
                      "a request needs \"jsonrpc\":\"2.0\" and a method");
    struct exchange ex = {server, request, json_get(message, "params"), reply};
    if (request->id.ptr != NULL)
        return on_request(&ex, method);
    if (json_get(message, "id").ptr != NULL)
        return refuse(reply, SPAN_NONE, INVALID_REQUEST, "an id must be a string or a number");
    request->id = get_id(ex.params, "requestId");
    bool cancels = json_string_is(method, "notifications/cancelled") && request->id.ptr != NULL;
    return cancels ? MCP_CANCEL : MCP_IGNORE;
}

static void open_content(struct buf *reply, const struct mcp_server *server,
                         const struct mcp_request *request, struct span text, bool is_error) {
    open_result(reply, server, request);
    buf_add_str(reply, "\"content\":[{\"type\":\"text\",\"text\":");
    json_put_string(reply, text);
    buf_add_str(reply, is_error ? "}],\"isError\":true" : "}],\"isError\":false");
}

void mcp_put_failure(struct buf *reply, const struct mcp_server *server,
                     const struct mcp_request *request, const char *message) {
    open_content(reply, server, request, span_of(message), true);
    close_result(reply);
}

void mcp_put_answer(struct buf *reply, const struct mcp_server *server,
                    const struct mcp_request *request, const struct mcp_call *call) {
    const struct buf *text = call->text.len > 0 ? &call->text : &call->structured;
    open_content(reply, server, request, buf_view(text), call->is_error);
    if (call->structured.len > 0) {
        buf_add_str(reply, ",\"structuredContent\":");
        buf_add_span(reply, buf_view(&call->structured));
    }
    close_result(reply);
    if (reply->failed || call->text.failed || call->structured.failed ||
        reply->len > MCP_RESULT_MAX_BYTES) {
        buf_clear(reply);
        mcp_put_failure(reply, server, request,
                        "the call ran, but its result is too large to send; ask for less");
    }
}

bool mcp_same_id(struct span a, struct span b) {
    AUTO_BUF struct buf first = {0};
    AUTO_BUF struct buf second = {0};
    if (!json_string(a, &first) || !json_string(b, &second) || first.failed || second.failed)
        return span_equals(a, b);
    return span_equals(buf_view(&first), buf_view(&second));
}
