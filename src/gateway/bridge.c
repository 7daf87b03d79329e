#include "gateway/bridge.h"

#include "base/json_build.h"
#include "base/text.h"
#include "gateway/server_requests.h"
#include "mcp/write.h"

#define ROUNDS_MAX 32
#define PARKED_MAX_MS ((int64_t)30 * 60 * 1000) /* a person may be filling in a form */
#define ANSWERS_MAX_BYTES MESSAGE_MAX_BYTES     /* a server takes no larger repeat */

/* A modern server and a legacy client. */

/* Sends the call again under a new id, once the client has given every answer. */
static void repeat_if_answered(struct call *call) {
    struct upstream *server = call->server;
    if (server_requests_of_call(server, call) != NULL)
        return;
    AUTO_DRAFT struct mcp_draft draft = {0};
    struct buf *params = mcp_begin_request(&draft, ++server->peers->last_id, call->method);
    buf_add_span(params, buf_view(&call->params));
    buf_add_span(params, buf_view(&call->state));
    if (call->answers.len > 0) {
        buf_printf(params, "\"inputResponses\":{%s", buf_str(&call->answers));
        json_build_close(params, '}');
    }
    buf_clear(&call->answers);
    free(mcp_pending_take(&server->ours, call->to_server->id));
    call->to_server = upstream_send(server, mcp_end(&draft));
    call->to_server->data = call;
}

static int ask_client(struct call *call, struct span inputs, struct error *err) {
    struct span key;
    struct span input;
    if (!mcp_method_is(call->method, MCP_MAY_ASK))
        return error_set(err, "it asks for input, which the protocol does not allow for %s",
                         mcp_method_name(call->method));
    if (++call->rounds > ROUNDS_MAX)
        return error_set(err, "it keeps asking for input");
    for (struct json_cursor at = json_members(inputs); json_next_member(&at, &key, &input);)
        if (server_requests_take_input(call->server, call, key, input, err) < 0)
            return -1;
    return 0;
}

static void take_input_required(struct call *call, struct span result) {
    struct error err;
    buf_clear(&call->state);
    json_build_put(&call->state, "requestState", json_get(result, "requestState"));
    if (ask_client(call, json_get(result, "inputRequests"), &err) == 0) {
        repeat_if_answered(call);
        return;
    }
    error_format_context(&err, "%s", call->server->name);
    call_fail(call, err.text);
}

void bridge_take_response(struct call *call, const struct mcp_message *response) {
    if (call->from_client == NULL) {
        if (call->response == NULL)
            call->response = mcp_message_copy(response);
    } else if (call->server->is_modern && !call->is_modern &&
               json_string_is(json_get(response->result, "resultType"), "input_required")) {
        take_input_required(call, response->result);
    } else {
        call_finish(call, response);
    }
}

void bridge_take_answer(struct peers *peers, const struct mcp_message *response) {
    struct server_request *request = server_requests_find(peers, response->id);
    if (request == NULL)
        return;
    if (!request->server->is_modern) {
        server_request_answer(request, response->result, response->error);
        return;
    }
    struct call *call = request->call;
    struct mcp_id key = request->their_id;
    server_request_free(request);
    if (response->result.ptr == NULL) {
        call_finish(call, response); /* the modern era has no way to give the server an error */
    } else if (call->answers.len + response->result.len > ANSWERS_MAX_BYTES) {
        call_fail(call, "the client's answers are too large to pass on");
    } else {
        buf_printf(&call->answers, "%s:%.*s,", key.text, SPAN_ARG(response->result));
        repeat_if_answered(call);
    }
}

/* A legacy server and a modern client. */

static struct server_request *next_queued(const struct upstream *server) {
    for (struct mcp_open_request *at = server->theirs.oldest; at != NULL; at = at->newer)
        if (((struct server_request *)at->data)->queued.len > 0)
            return at->data;
    return NULL;
}

/* Answers the client with the queued requests. The call stays open at the server. */
static void park(struct call *call) {
    struct peers *peers = call->server->peers;
    AUTO_DRAFT struct mcp_draft draft = {0};
    struct buf *result = mcp_begin_result(&draft, call->from_client->id);
    buf_add_str(result, "\"resultType\":\"input_required\",");
    json_build_put_string(result, "requestState", call->to_server->id);
    buf_add_str(result, "\"inputRequests\":{");
    for (struct server_request *request; (request = next_queued(call->server)) != NULL;) {
        buf_printf(result, "\"%.*s\":%s,", SPAN_ARG(request->id), buf_str(&request->queued));
        buf_free(&request->queued);
        request->call = call;
    }
    json_build_close(result, '}');
    downstream_respond(&peers->client, mcp_end(&draft));
    call->from_client = NULL;
    call->parked_at = peers->now;
}

/* A request does not say which call it is for, and any will do: the newest is the likeliest. */
void bridge_send_queued(struct upstream *server) {
    if (next_queued(server) == NULL)
        return;
    struct call *newest = NULL;
    bool has_parked = false;
    for (struct call *call = NULL; (call = calls_next(server, call)) != NULL;) {
        if (call->from_client == NULL)
            has_parked = true;
        else if (call->is_modern && mcp_method_is(call->method, MCP_MAY_ASK))
            newest = call;
    }
    if (newest != NULL)
        park(newest);
    /* A parked call can take the requests when the client repeats it. */
    for (struct server_request *request; !has_parked && (request = next_queued(server)) != NULL;)
        server_request_refuse(request, "this client can be asked only during a call");
}

/* NULL if there is none. */
static struct call *find_parked(const struct upstream *server, enum mcp_method method,
                                struct span state) {
    uint64_t number;
    if (json_type(state) != JSON_STRING ||
        !text_to_uint(json_string_inside(state), INT64_MAX, &number))
        return NULL;
    struct mcp_id id = mcp_id_of((int64_t)number);
    const struct mcp_open_request *entry = mcp_pending_find(&server->ours, mcp_id_view(&id));
    struct call *call = entry != NULL ? entry->data : NULL;
    return call != NULL && call->from_client == NULL && call->method == method ? call : NULL;
}

static void deliver_answers(const struct call *call, struct span answers) {
    for (struct server_request *request;
         (request = server_requests_of_call(call->server, call)) != NULL;) {
        struct span answer = json_get(answers, mcp_id_keep(request->id).text);
        if (answer.ptr != NULL)
            server_request_answer(request, answer, SPAN_NONE);
        else
            server_request_refuse(request, "the client gave no answer");
    }
}

bool bridge_resume(struct upstream *server, const struct client_request *request) {
    struct downstream *client = &server->peers->client;
    const struct mcp_message *message = request->message;
    if (!request->is_modern || server->is_modern)
        return false;
    struct span state = json_get(message->params, "requestState");
    if (state.ptr == NULL)
        return false;
    struct call *call = find_parked(server, message->method, state);
    if (call == NULL) {
        downstream_fail(client, message->id, MCP_INVALID_PARAMS,
                        "the call that this requestState belongs to has ended; make it anew");
        return true;
    }
    call->from_client = mcp_pending_find(&client->requests, message->id);
    call->from_client->data = call;
    call->progress = mcp_id_keep(json_get(request->meta, "progressToken"));
    deliver_answers(call, json_get(message->params, "inputResponses"));
    if (call->response != NULL)
        call_finish(call, call->response);
    bridge_send_queued(server);
    return true;
}

void bridge_tick(struct upstream *server) {
    const struct peers *peers = server->peers;
    bool client_is_done = peers->client.has_ended_input;
    for (struct call *call = calls_next(server, NULL), *next; call != NULL; call = next) {
        next = calls_next(server, call);
        if (call->from_client == NULL && peers->now - call->parked_at >= PARKED_MAX_MS)
            call_cancel(call, SPAN_NONE);
        else if (client_is_done && server_requests_of_call(server, call) != NULL)
            call_fail(call, SERVER_REQUESTS_NO_CLIENT);
    }
    if (client_is_done)
        server_requests_withdraw(server, NULL);
    bridge_send_queued(server);
}
