#include "gateway/server_requests.h"

#include "base/json_build.h"
#include "gateway/send.h"
#include "mcp/own_error.h"

#define OPEN_MAX 64                        /* of one server */
#define QUEUED_MAX_BYTES MESSAGE_MAX_BYTES /* the same */

void server_request_free(struct server_request *request) {
    buf_free(&request->queued);
    free(mcp_pending_take(&request->server->theirs, request->id));
}

void server_request_answer(struct server_request *request, struct span result, struct span error) {
    AUTO_DRAFT struct mcp_draft draft = {0};
    struct span id = mcp_id_view(&request->their_id);
    mcp_send(&request->server->sink, result.ptr != NULL ? mcp_write_result(&draft, id, result)
                                                        : mcp_write_error(&draft, id, error));
    server_request_free(request);
}

void server_request_refuse(struct server_request *request, const char *why) {
    mcp_send_own_error(&request->server->sink, mcp_id_view(&request->their_id), MCP_INTERNAL_ERROR,
                       why);
    server_request_free(request);
}

static int check_request(const struct upstream *server, const char *method, struct span their_id,
                         struct error *err) {
    size_t queued_bytes = 0;
    for (struct mcp_open_request *at = server->theirs.oldest; at != NULL; at = at->newer)
        queued_bytes += ((struct server_request *)at->data)->queued.len;
    if (!mcp_method_is(mcp_method_named(method), MCP_ASKS_CLIENT))
        return error_set(err, "a server cannot ask the client for %s", method);
    if (server->state != UPSTREAM_READY || server->peers->client.has_ended_input)
        return error_set(err, SERVER_REQUESTS_NO_CLIENT);
    if (server->theirs.count == OPEN_MAX || queued_bytes >= QUEUED_MAX_BYTES ||
        their_id.len > MCP_ID_MAX_BYTES)
        return error_set(err, "the server asks too much of the client at once");
    return 0;
}

static void send_to_client(struct server_request *request, int64_t id, enum mcp_method method,
                           struct span params) {
    const struct upstream *server = request->server;
    struct span meta = json_get(params, "_meta");
    AUTO_DRAFT struct mcp_draft draft = {0};
    struct buf *out = mcp_begin_request(&draft, id, method);
    json_build_copy_except(out, params, KEYS("_meta"));
    /* The legacy era requires an id of an elicitation by URL, and the modern one has none. */
    if (server->is_modern && json_string_is(json_get(params, "mode"), "url") &&
        json_get(params, "elicitationId").ptr == NULL)
        buf_printf(out, "\"elicitationId\":\"mcp-box-%.*s\",", SPAN_ARG(request->id));
    if (!server->is_modern)
        request->progress = mcp_id_keep(json_get(meta, "progressToken"));
    if (meta.ptr != NULL) {
        buf_add_str(out, "\"_meta\":{");
        json_build_copy_except(out, meta, KEYS("progressToken"));
        if (mcp_id_view(&request->progress).ptr != NULL)
            json_build_put(out, "progressToken", request->id);
        json_build_close(out, '}');
    }
    mcp_send(&server->peers->client.sink, mcp_end(&draft));
}

/* With a call, the request is a modern server's, and that call is of the legacy era. */
static int add_request(struct upstream *server, struct call *call, struct span their_id,
                       const char *method_name, struct span params, struct error *err) {
    if (check_request(server, method_name, their_id, err) < 0)
        return -1;
    enum mcp_method method = mcp_method_named(method_name);
    int64_t number = ++server->peers->last_id;
    struct mcp_id id = mcp_id_of(number);
    struct mcp_open_request *entry = mcp_pending_add(&server->theirs, mcp_id_view(&id), method,
                                                     sizeof(struct server_request), err);
    if (entry == NULL)
        return -1;
    struct server_request *request = entry->data;
    *request = (struct server_request){
        .server = server, .id = entry->id, .their_id = mcp_id_keep(their_id), .call = call};
    if (call != NULL || server->peers->client.is_legacy) {
        send_to_client(request, number, method, params);
        return 0;
    }
    buf_printf(&request->queued, "{\"method\":\"%s\",", method_name);
    json_build_put(&request->queued, "params", params);
    json_build_finish(&request->queued);
    return 0;
}

void server_requests_take(struct upstream *server, const struct mcp_message *message) {
    struct span id = message->id;
    AUTO_DRAFT struct mcp_draft draft = {0};
    struct error err;
    if (message->method == MCP_PING)
        mcp_send(&server->sink, mcp_write_result(&draft, id, span_of("{}")));
    else if (server->is_modern)
        mcp_send_own_error(&server->sink, id, MCP_METHOD_NOT_FOUND,
                           "a server of the modern era sends no requests");
    else if (add_request(server, NULL, id, message->method_name, message->params, &err) < 0)
        mcp_send_own_error(&server->sink, id, MCP_METHOD_NOT_FOUND, err.text);
}

int server_requests_take_input(struct upstream *server, struct call *call, struct span key,
                               struct span input, struct error *err) {
    char method[MCP_NAME_MAX_BYTES + 1];
    if (!mcp_read_name(json_get(input, "method"), method))
        return error_set(err, "it asks for input without a method");
    return add_request(server, call, key, method, json_get(input, "params"), err);
}

void server_requests_take_cancellation(struct upstream *server, const struct mcp_message *message) {
    const struct downstream *client = &server->peers->client;
    struct span their_id = mcp_cancelled_id(message);
    if (server->is_modern)
        return;
    for (struct mcp_open_request *at = server->theirs.oldest, *next; at != NULL; at = next) {
        struct server_request *request = at->data;
        next = at->newer;
        if (!mcp_id_equal(their_id, mcp_id_view(&request->their_id)))
            continue;
        if (client->is_legacy)
            send_cancellation(&client->sink, request->id, json_get(message->params, "reason"));
        server_request_free(request);
    }
}

/* The client was given the request's id as its progress token. */
void server_requests_take_progress(const struct peers *peers, const struct mcp_message *message) {
    const struct server_request *request =
        server_requests_find(peers, json_get(message->params, "progressToken"));
    if (request != NULL)
        send_progress(&request->server->sink, message, &request->progress);
}

struct server_request *server_requests_find(const struct peers *peers, struct span id) {
    for (size_t i = 0; i < peers->server_count; i++) {
        const struct mcp_open_request *entry = mcp_pending_find(&peers->servers[i].theirs, id);
        if (entry != NULL)
            return entry->data;
    }
    return NULL;
}

struct server_request *server_requests_of_call(const struct upstream *server,
                                               const struct call *call) {
    for (struct mcp_open_request *at = server->theirs.oldest; at != NULL; at = at->newer)
        if (call == NULL || ((struct server_request *)at->data)->call == call)
            return at->data;
    return NULL;
}

void server_requests_withdraw(struct upstream *server, const struct call *call) {
    const struct downstream *client = &server->peers->client;
    for (struct server_request *request;
         (request = server_requests_of_call(server, call)) != NULL;) {
        if (client->is_legacy && !client->has_ended_input)
            send_cancellation(&client->sink, request->id, SPAN_NONE);
        if (server->state == UPSTREAM_READY && !server->is_modern)
            server_request_refuse(request, "the client did not answer");
        else
            server_request_free(request);
    }
}
