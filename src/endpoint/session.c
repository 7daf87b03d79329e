#include "endpoint/session.h"

#include "base/clock.h"
#include "base/text.h"
#include "endpoint/post.h"
#include "front/front.h"
#include "mcp/own_error.h"
#include "wire/status.h"

static bool has_client_behind(const struct session *session) {
    for (const struct mcp_open_request *one = session->calls.oldest; one != NULL; one = one->newer)
        if (reply_backlog(&((struct call *)one->data)->reply) >= BACKLOG_HIGH_BYTES)
            return true;
    return reply_backlog(&session->listener) >= BACKLOG_HIGH_BYTES;
}

static void set_paused(struct session *session, bool is_paused) {
    session->is_paused = is_paused;
    child_set_reading(&session->child, !is_paused);
}

static void resume_if_caught_up(struct session *session) {
    if (session->is_paused && !has_client_behind(session))
        set_paused(session, false);
}

void session_send(struct session *session, struct reply *reply, struct span line) {
    reply_send(reply, line);
    if (reply_backlog(reply) >= BACKLOG_HIGH_BYTES)
        set_paused(session, true);
}

void session_refuse_request(struct session *session, const struct mcp_message *request,
                            enum mcp_code code, const char *why) {
    AUTO_DRAFT struct mcp_draft error = {0};
    if (child_backlog(&session->child) < MESSAGE_MAX_BYTES)
        child_send(&session->child, mcp_write_own_error(&error, request->id, code, why));
}

static void free_call(struct call *call) {
    struct session *session = call->session;
    free(mcp_pending_take(&session->calls, call->request->id));
    session->used_at = clock_ms();
    resume_if_caught_up(session);
}

void session_finish_call(struct call *call, int status, struct span line) {
    reply_finish(&call->reply, status, line);
    free_call(call);
}

static void on_call_gone(void *context) {
    struct call *call = context;
    struct session *session = call->session;
    bool was_opening = call->request->method == MCP_INITIALIZE;
    call->reply = (struct reply){0};
    if (session->era->abandoned != NULL)
        session->era->abandoned(call);
    free_call(call);
    if (was_opening)
        session_end(session, "the client left before the server had answered `initialize`");
}

static void on_call_drained(void *context) {
    resume_if_caught_up(((struct call *)context)->session);
}

struct call *session_open_call(struct session *session, struct http_connection *connection,
                               const struct mcp_message *request, struct span id) {
    struct error why;
    struct span token;
    struct mcp_open_request *open = NULL;
    if (post_progress_token(request, &token, &why) == 0)
        open = mcp_pending_add(&session->calls, id, request->method, sizeof(struct call), &why);
    if (open == NULL) {
        reply_with_error(connection, 400, "", request->id, why.text);
        return NULL;
    }
    struct call *call = open->data;
    *call = (struct call){.session = session,
                          .request = open,
                          .client_id = mcp_id_keep(request->id),
                          .progress_token = mcp_id_keep(token)};
    reply_open(&call->reply, connection,
               (struct http_watcher){on_call_gone, on_call_drained, call});
    return call;
}

struct call *session_find_call(const struct session *session, struct span id) {
    struct mcp_open_request *open = mcp_pending_find(&session->calls, id);
    return open != NULL ? open->data : NULL;
}

static void on_listener_gone(void *context) {
    struct session *session = context;
    session->listener = (struct reply){0};
    session->used_at = clock_ms();
    resume_if_caught_up(session);
}

static void on_listener_drained(void *session) {
    resume_if_caught_up(session);
}

/* The newer wins, as the older may be what is left of a connection from before a laptop slept. */
void session_open_listener(struct session *session, struct http_connection *connection) {
    reply_finish(&session->listener, 200, SPAN_NONE);
    reply_open(&session->listener, connection,
               (struct http_watcher){on_listener_gone, on_listener_drained, session});
    reply_begin_stream(&session->listener);
    resume_if_caught_up(session);
}

void session_end(struct session *session, const char *why) {
    AUTO_DRAFT struct mcp_draft error = {0};
    session->has_ended = true;
    while (session->calls.oldest != NULL) {
        struct call *call = session->calls.oldest->data;
        mcp_write_own_error(&error, mcp_id_view(&call->client_id), MCP_INTERNAL_ERROR, why);
        call->reply.session_id = NULL;
        session_finish_call(call, 200, error.message.line);
    }
    reply_finish(&session->listener, 200, SPAN_NONE);
    child_stop(&session->child);
}

void session_tick(struct session *session, int64_t idle_ms) {
    for (struct mcp_open_request *one = session->calls.oldest; one != NULL; one = one->newer)
        reply_tick(&((struct call *)one->data)->reply);
    reply_tick(&session->listener);
    bool is_in_use = session->calls.count > 0 || session->listener.connection != NULL;
    if (!is_in_use && clock_ms() - session->used_at > idle_ms)
        session_end(session, "the session was idle");
}

static void on_child_message(struct child *child, const struct mcp_message *message) {
    struct session *session = child->context;
    if (message->kind != MCP_UNREADABLE)
        session->era->route(session, message);
}

static void on_child_said(struct child *child, struct span line) {
    struct session *session = child->context;
    stderr_writer_line(session->errors, session->label, line);
    if (span_starts(line, MCP_OWN_PREFIX)) /* the child marks a server's line that begins so */
        error_format(&session->last_said, "%.*s",
                     SPAN_ARG(span_skip(line, strlen(MCP_OWN_PREFIX))));
}

/* A child that fails by itself may not have read a request to answer, but says why as it ends. */
static void on_child_ended(struct child *child, const char *why) {
    struct session *session = child->context;
    AUTO_FREE char *text =
        text_format("the server is gone (%s); the endpoint's stderr has what it said", why);
    bool has_said_why = child->status == STATUS_OWN_FAILURE && session->last_said.text[0] != '\0';
    session_end(session, has_said_why ? session->last_said.text : text);
}

int session_start(struct session *session, uv_loop_t *loop, struct self_request request,
                  struct error *err) {
    static const struct child_events events = {
        .message = on_child_message, .said = on_child_said, .ended = on_child_ended};
    session->child = (struct child){.events = &events, .context = session};
    session->used_at = clock_ms();
    return child_start(&session->child, loop, request, err);
}

void session_destroy(struct session *session) {
    mcp_pending_free(&session->calls);
    queue_free(&session->held);
    mirror_free(&session->mirror);
    free(session->id);
    free(session->label);
    free(session);
}
