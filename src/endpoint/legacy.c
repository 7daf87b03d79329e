#include "endpoint/legacy.h"

#include "base/clock.h"
#include "base/text.h"
#include "mcp/era.h"

#define HELD_MAX_BYTES MIB

bool legacy_takes_revision(const struct session *session, struct span revision) {
    AUTO_BUF struct buf string = {0};
    json_put_string(&string, revision);
    if (span_is(revision, mcp_legacy_revision(buf_view(&string))))
        return true;
    if (session == NULL)
        return span_is(revision, MCP_MODERN_REVISION); /* a client that falls back may keep it */
    return mcp_id_equal(mcp_id_view(&session->revision), buf_view(&string));
}

static void send_held(struct session *session, struct reply *reply) {
    struct span lines = queue_view(&session->held);
    if (!reply->takes_events)
        return;
    for (struct span line; text_split(&lines, '\n', &line);)
        session_send(session, reply, line);
    queue_free(&session->held);
}

static void hold(struct session *session, const struct mcp_message *message) {
    if (queue_len(&session->held) + message->line.len < HELD_MAX_BYTES) {
        (void)queue_add(&session->held, message->line);
        (void)queue_add(&session->held, span_of("\n"));
    } else if (message->kind == MCP_REQUEST) {
        session_refuse_request(session, message, MCP_INTERNAL_ERROR,
                               "the client has no stream open to take a request on");
    }
}

static struct reply *reply_with_token(const struct session *session, struct span token) {
    for (struct mcp_open_request *one = session->calls.oldest; one != NULL; one = one->newer) {
        struct call *call = one->data;
        if (mcp_id_equal(mcp_id_view(&call->progress_token), token))
            return &call->reply;
    }
    return NULL;
}

/* Nothing goes before the answer to `initialize`, which has to be able to withhold the session. */
static struct reply *newest_open_stream(const struct session *session) {
    struct reply *newest = NULL;
    for (struct mcp_open_request *one = session->calls.oldest; one != NULL; one = one->newer) {
        struct call *call = one->data;
        if (call->reply.takes_events && one->method != MCP_INITIALIZE)
            newest = &call->reply;
    }
    return newest;
}

/* On stdio only progress says which request it is about. A question or a log line is most likely
 * about the latest, and on that one's stream it keeps its place before the answer. */
static struct reply *stream_for(struct session *session, const struct mcp_message *message) {
    struct reply *listener = session->listener.connection != NULL ? &session->listener : NULL;
    if (message->method == MCP_PROGRESS) {
        struct reply *own = reply_with_token(session, json_get(message->params, "progressToken"));
        return own != NULL && own->takes_events ? own : listener;
    }
    bool is_about_call = message->kind == MCP_REQUEST || message->method == MCP_LOG_MESSAGE;
    if (listener != NULL && !is_about_call)
        return listener;
    struct reply *newest = newest_open_stream(session);
    return newest != NULL ? newest : listener;
}

static void answer_opening(struct call *call, const struct mcp_message *response) {
    struct session *session = call->session;
    bool has_failed = response->error.ptr != NULL;
    session->revision = mcp_id_keep(json_get(response->result, "protocolVersion"));
    if (has_failed)
        call->reply.session_id = NULL;
    session_finish_call(call, 200, response->line);
    if (has_failed)
        session_end(session, "the server refused `initialize`");
}

static void answer(struct session *session, const struct mcp_message *response) {
    struct call *call = session_find_call(session, response->id);
    if (call != NULL && call->request->method == MCP_INITIALIZE)
        answer_opening(call, response);
    else if (call != NULL)
        session_finish_call(call, 200, response->line);
}

static void route(struct session *session, const struct mcp_message *message) {
    if (message->kind == MCP_RESPONSE) {
        answer(session, message);
        return;
    }
    struct reply *reply = stream_for(session, message);
    if (reply != NULL)
        session_send(session, reply, message->line);
    else if (message->method != MCP_PROGRESS)
        hold(session, message);
}

/* In this era, a client that hangs up has not cancelled its request. */
const struct session_era legacy_era = {.route = route};

static void post_request(struct session *session, struct http_connection *connection,
                         const struct mcp_message *request) {
    struct call *call = session_open_call(session, connection, request, request->id);
    if (call == NULL && request->method == MCP_INITIALIZE)
        session_end(session, "`initialize` was malformed");
    if (call == NULL)
        return;
    if (request->method == MCP_INITIALIZE)
        call->reply.session_id = session->id;
    else
        send_held(session, &call->reply);
    child_send(&session->child, request);
}

void legacy_post(struct session *session, struct http_connection *connection,
                 const struct mcp_message *message) {
    session->used_at = clock_ms();
    if (message->kind == MCP_REQUEST) {
        post_request(session, connection, message);
        return;
    }
    child_send(&session->child, message);
    http_respond(connection, 202, "", SPAN_NONE);
    struct call *cancelled = session_find_call(session, mcp_cancelled_id(message));
    if (cancelled != NULL)
        session_finish_call(cancelled, 200, SPAN_NONE); /* no answer will come to end its stream */
}

void legacy_listen(struct session *session, struct http_connection *connection) {
    session_open_listener(session, connection);
    send_held(session, &session->listener);
}
