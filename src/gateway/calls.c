#include "gateway/calls.h"

#include <inttypes.h>

#include "base/json_build.h"
#include "gateway/apps.h"
#include "gateway/names.h"
#include "gateway/send.h"
#include "gateway/server_requests.h"
#include "gateway/uris.h"
#include "mcp/era.h"
#include "mcp/write.h"

/* A modern request gives its own capabilities and log level. A legacy client gave them earlier. */
static void put_modern_meta(struct buf *out, const struct call *call, struct span meta) {
    const struct downstream *client = &call->server->peers->client;
    struct mcp_identity identity = client->identity;
    AUTO_BUF struct buf capabilities = {0};
    if (call->is_modern) {
        downstream_put_capabilities(&capabilities, json_get(meta, MCP_META "clientCapabilities"));
        identity.capabilities = buf_view(&capabilities);
    }
    mcp_put_identity(out, &identity);
    int rank = call->is_modern ? call->log_rank : client->log_rank;
    if (rank != 0)
        json_build_put_string(out, MCP_META "logLevel", span_of(mcp_log_level(rank)));
}

/* Appends the client's `_meta` as the server's era has it, unless that is empty. */
static void put_meta(struct buf *out, const struct call *call, struct span meta) {
    AUTO_BUF struct buf members = {0};
    json_build_copy_except(&members, meta,
                           KEYS("progressToken", MCP_META "protocolVersion",
                                MCP_META "clientCapabilities", MCP_META "clientInfo",
                                MCP_META "logLevel"));
    if (mcp_id_view(&call->progress).ptr != NULL)
        buf_printf(&members, "\"progressToken\":%" PRId64 ",", call->first_id);
    if (call->server->is_modern)
        put_modern_meta(&members, call, meta);
    if (members.len == 0)
        return;
    buf_printf(out, "\"_meta\":{%s", buf_str(&members));
    json_build_close(out, '}');
}

/* Appends the server's own name for SERVER__NAME. One that the server does not list still goes to
 * it: its own rules decide, and its log tells. */
static void put_name(struct buf *out, const struct listing *list, struct span string) {
    char name[MCP_NAME_MAX_BYTES + 1];
    struct span prefix;
    struct span rest = span_of("");
    if (mcp_read_name(string, name))
        names_split(span_of(name), &prefix, &rest);
    const struct listed_item *item = listing_find(list, name);
    if (item != NULL)
        json_build_put(out, "name", json_get(item->json, "name"));
    else
        json_build_put_string(out, "name", rest);
}

/* Appends the server's own URI. Returns whether the client's was qualified. */
static bool put_uri(struct buf *out, struct span uri) {
    AUTO_BUF struct buf own = {0};
    bool is_qualified = uris_unqualify(uri, &own);
    if (is_qualified)
        json_build_put_string(out, "uri", buf_view(&own));
    else
        json_build_put(out, "uri", uri);
    return is_qualified;
}

/* Appends the member that says what the call is about, in the server's terms. Returns its key. */
static const char *put_target(struct buf *out, struct call *call,
                              const struct client_request *request) {
    const struct upstream *server = call->server;
    if (call->method == MCP_RESOURCES_READ) {
        call->is_qualified = put_uri(out, request->uri);
        return "uri";
    }
    if (call->method == MCP_COMPLETE) {
        buf_add_str(out, "\"ref\":{");
        json_build_copy_except(out, request->ref, KEYS("name", "uri"));
        if (request->refers_to_prompt)
            put_name(out, &server->lists[MCP_LIST_PROMPTS], request->name);
        else
            put_uri(out, request->uri);
        json_build_close(out, '}');
        return "ref";
    }
    if (call->method == MCP_PROMPTS_GET)
        put_name(out, &server->lists[MCP_LIST_PROMPTS], request->name);
    else if (apps_is_bare_name(server->peers, request->name))
        json_build_put(out, "name", request->name);
    else
        put_name(out, &server->lists[MCP_LIST_TOOLS], request->name);
    return "name";
}

void calls_forward(struct upstream *server, const struct client_request *request) {
    struct peers *peers = server->peers;
    const struct mcp_message *message = request->message;
    struct call *call = NEW(struct call);
    *call = (struct call){
        .server = server,
        .method = message->method,
        .from_client = mcp_pending_find(&peers->client.requests, message->id),
        .is_modern = request->is_modern,
        .log_rank = mcp_log_rank(json_get(request->meta, MCP_META "logLevel")),
        .progress = mcp_id_keep(json_get(request->meta, "progressToken")),
        .first_id = ++peers->last_id,
    };
    AUTO_DRAFT struct mcp_draft draft = {0};
    struct buf *params = mcp_begin_request(&draft, call->first_id, call->method);
    size_t params_at = params->len;
    const char *key = put_target(params, call, request);
    json_build_copy_except(params, message->params,
                           call->is_modern == server->is_modern
                               ? KEYS(key, "_meta", "task")
                               : KEYS(key, "_meta", "task", "inputResponses", "requestState"));
    put_meta(params, call, request->meta);
    if (server->is_modern && !call->is_modern)
        buf_add_span(&call->params, span_skip(buf_view(params), params_at));
    server->kept_bytes += call->params.len;
    server->call_count++;
    call->to_server = upstream_send(server, mcp_end(&draft));
    call->to_server->data = call;
    call->from_client->data = call;
}

struct call *calls_next(const struct upstream *server, const struct call *call) {
    const struct mcp_open_request *at = call != NULL ? call->to_server->newer : server->ours.oldest;
    while (at != NULL && at->data == NULL)
        at = at->newer;
    return at != NULL ? at->data : NULL;
}

void calls_take_progress(const struct upstream *server, const struct mcp_message *message) {
    int64_t token = 0;
    if (!json_int(json_get(message->params, "progressToken"), &token))
        return;
    for (struct call *call = NULL; (call = calls_next(server, call)) != NULL;)
        if (call->first_id == token && call->from_client != NULL)
            send_progress(&server->peers->client.sink, message, &call->progress);
}

/* A modern client gets log messages only during a call that asked for them. */
void calls_take_log(const struct upstream *server, const struct mcp_message *message) {
    const struct downstream *client = &server->peers->client;
    int rank = mcp_log_rank(json_get(message->params, "level"));
    bool is_wanted = client->is_legacy && rank != 0 && rank >= client->log_rank;
    for (struct call *call = NULL; !is_wanted && (call = calls_next(server, call)) != NULL;)
        is_wanted = call->from_client != NULL && call->log_rank != 0 && rank >= call->log_rank;
    if (is_wanted)
        mcp_send(&client->sink, message);
}

static void call_free(struct call *call) {
    struct upstream *server = call->server;
    server_requests_withdraw(server, call);
    free(mcp_pending_take(&server->ours, call->to_server->id));
    server->kept_bytes -= call->params.len;
    server->call_count--;
    buf_free(&call->params);
    buf_free(&call->state);
    buf_free(&call->answers);
    free(call->response);
    free(call);
}

void call_fail(struct call *call, const char *why) {
    if (call->from_client != NULL)
        downstream_fail(&call->server->peers->client, call->from_client->id, MCP_INTERNAL_ERROR,
                        why);
    call_free(call);
}

void call_cancel(struct call *call, struct span reason) {
    send_cancellation(&call->server->sink, call->to_server->id, reason);
    call_free(call);
}

/* Whether a member of a result means nothing, or something else, in the client's era. */
static bool is_of_other_era(const struct call *call, struct span key, struct span value) {
    if (call->is_modern == call->server->is_modern)
        return false;
    if (json_string_is(key, "structuredContent"))
        return !call->is_modern && json_type(value) != JSON_OBJECT;
    return json_build_key_is_among(key, KEYS("resultType", "ttlMs", "cacheScope"));
}

/* Appends a member of a result, with the URIs in it as the client is to see them. */
static int put_member(struct buf *out, const struct call *call, struct span key,
                      struct span value) {
    struct upstream *server = call->server;
    AUTO_SPLICE struct splice splice = {.original = span_between(key.ptr, span_end(value))};
    struct span text;
    if (mcp_key_resembles(key, "_meta"))
        apps_qualify_pages(&splice, server, value);
    if (server->has_list[MCP_LIST_RESOURCES] &&
        json_build_key_is_among(key, KEYS("content", "contents", "messages")))
        uris_edit_items(&splice, server, value, call->is_qualified);
    if (splice_finish(&splice, &text, NULL) < 0)
        return -1;
    buf_add_span(out, text);
    buf_add_char(out, ',');
    return 0;
}

/* Fails if qualifying its URIs has made the result too large to hold. */
static int put_result(struct buf *out, const struct call *call, struct span result) {
    struct span key;
    struct span value;
    for (struct json_cursor at = json_members(result); json_next_member(&at, &key, &value);)
        if (!is_of_other_era(call, key, value) && put_member(out, call, key, value) < 0)
            return -1;
    if (call->is_modern && !call->server->is_modern) {
        mcp_put_complete(out, NULL);
        if (mcp_method_is(call->method, MCP_CACHEABLE))
            buf_add_str(out, MCP_DO_NOT_CACHE);
    }
    return buf_check(out, NULL);
}

void call_finish(struct call *call, const struct mcp_message *response) {
    struct downstream *client = &call->server->peers->client;
    struct span id = call->from_client->id;
    AUTO_DRAFT struct mcp_draft draft = {0};
    if (response->result.ptr == NULL)
        downstream_respond(client, mcp_write_error(&draft, id, response->error));
    else if (put_result(mcp_begin_result(&draft, id), call, response->result) == 0)
        downstream_respond(client, mcp_end(&draft));
    else
        downstream_fail(client, id, MCP_INTERNAL_ERROR, "the result is too large to pass on");
    call_free(call);
}
