#include "endpoint/modern.h"

#include "base/clock.h"
#include "endpoint/post.h"
#include "mcp/era.h"
#include "mcp/listen.h"
#include "mcp/own_error.h"

#define CANCELLED_WORK_MS 60000 /* how long a cancelled request is taken to go on logging */

/* Writes the line with `value` in place of up to two of its parts. Either may be absent. */
static struct span with_replaced(struct splice *splice, struct span one, struct span other,
                                 struct span value) {
    bool is_in_order = one.ptr == NULL || other.ptr == NULL || one.ptr < other.ptr;
    const struct span parts[] = {is_in_order ? one : other, is_in_order ? other : one};
    struct span line = SPAN_NONE;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i].ptr != NULL)
            buf_add_span(splice_cut(splice, parts[i]), value);
    (void)splice_finish(splice, &line, NULL); /* a message is far smaller than a buffer can be */
    return line;
}

void modern_post(struct session *session, struct http_connection *connection,
                 const struct mcp_message *request) {
    struct error why;
    if (post_check_mirrored(&session->mirror, &connection->parser.head, request, &why) < 0) {
        AUTO_DRAFT struct mcp_draft error = {0};
        mcp_write_own_error(&error, request->id, MCP_HEADER_MISMATCH, why.text);
        reply_with_json(connection, 400, "", error.message.line);
        return;
    }
    struct mcp_id id = mcp_id_of(++session->last_id);
    struct call *call = session_open_call(session, connection, request, mcp_id_view(&id));
    if (call == NULL)
        return;
    struct span meta = json_get(request->params, "_meta");
    call->wants_logs = json_get(meta, MCP_META "logLevel").ptr != NULL;
    AUTO_SPLICE struct splice splice = {.original = request->line};
    struct span line =
        with_replaced(&splice, request->id, json_get(meta, "progressToken"), mcp_id_view(&id));
    child_send(&session->child, &(struct mcp_message){.line = line});
}

static int status_of(const struct mcp_message *response) {
    int64_t code = mcp_error_code(response->error);
    if (code == MCP_METHOD_NOT_FOUND)
        return 404;
    bool is_bad_request = code == MCP_HEADER_MISMATCH || code == MCP_MISSING_CAPABILITY ||
                          code == MCP_UNSUPPORTED_VERSION;
    return is_bad_request ? 400 : 200;
}

/* The client gets the list whole, and leaves out a faulty tool itself. */
static void learn_tools(struct session *session, const struct mcp_message *response) {
    AUTO_DRAFT struct mcp_draft copy = {.message = *response};
    AUTO_STRV struct strv faulty = {0};
    mirror_learn(&session->mirror, &copy, &faulty);
}

/* A server that refuses server/discover is a legacy one. Over HTTP such a server answers with 400,
 * upon which the client opens a session, so the box that was started here will not be used. */
static void answer(struct call *call, const struct mcp_message *response) {
    struct session *session = call->session;
    bool is_legacy = call->request->method == MCP_DISCOVER && response->error.ptr != NULL;
    struct span listener = json_get(json_get(response->result, "_meta"), MCP_LISTENER_KEY);
    AUTO_SPLICE struct splice splice = {.original = response->line};
    struct span line =
        with_replaced(&splice, response->id, listener, mcp_id_view(&call->client_id));
    if (call->request->method == MCP_TOOLS_LIST)
        learn_tools(session, response);
    session_finish_call(call, is_legacy ? 400 : status_of(response), line);
    if (is_legacy && session->calls.count == 0)
        session_end(session, "the server refused server/discover");
}

/* A log line does not say which request it is about, so it is passed on only while there is just
 * one that it can be about. */
static struct call *only_call_at_work(const struct session *session) {
    struct call *found = NULL;
    for (struct mcp_open_request *one = session->calls.oldest; one != NULL; one = one->newer) {
        if (one->method == MCP_LISTEN)
            continue;
        if (found != NULL)
            return NULL;
        found = one->data;
    }
    return clock_ms() >= session->logs_withheld_until ? found : NULL;
}

static void pass_log(struct session *session, const struct mcp_message *message) {
    struct call *call = only_call_at_work(session);
    if (call != NULL && call->wants_logs)
        session_send(session, &call->reply, message->line);
}

static void pass_progress(struct session *session, const struct mcp_message *message) {
    struct span token = json_get(message->params, "progressToken");
    struct call *call = session_find_call(session, token);
    if (call == NULL || mcp_id_view(&call->progress_token).ptr == NULL)
        return;
    AUTO_SPLICE struct splice splice = {.original = message->line};
    session_send(session, &call->reply,
                 with_replaced(&splice, token, SPAN_NONE, mcp_id_view(&call->progress_token)));
}

/* A server may end a subscription by cancelling it. */
static void pass_to_listener(struct session *session, const struct mcp_message *message) {
    struct span cancelled = mcp_cancelled_id(message);
    struct span listener = mcp_listener_id(message);
    struct call *call = session_find_call(session, cancelled.ptr != NULL ? cancelled : listener);
    if (call == NULL || call->request->method != MCP_LISTEN)
        return;
    AUTO_SPLICE struct splice splice = {.original = message->line};
    session_send(session, &call->reply,
                 with_replaced(&splice, cancelled, listener, mcp_id_view(&call->client_id)));
    if (cancelled.ptr != NULL)
        session_finish_call(call, 200, SPAN_NONE);
}

static void route(struct session *session, const struct mcp_message *message) {
    if (message->kind == MCP_RESPONSE) {
        struct call *call = session_find_call(session, message->id);
        if (call != NULL)
            answer(call, message);
    } else if (message->kind == MCP_REQUEST) {
        session_refuse_request(session, message, MCP_METHOD_NOT_FOUND,
                               "a client of revision " MCP_MODERN_REVISION " takes no requests");
    } else if (message->method == MCP_PROGRESS) {
        pass_progress(session, message);
    } else if (message->method == MCP_LOG_MESSAGE && mcp_listener_id(message).ptr == NULL) {
        pass_log(session, message);
    } else {
        pass_to_listener(session, message);
    }
}

/* In this era, to hang up is to cancel. */
static void cancel(struct call *call) {
    AUTO_DRAFT struct mcp_draft notice = {0};
    json_build_put(mcp_begin_notification(&notice, MCP_CANCELLED), "requestId", call->request->id);
    child_send(&call->session->child, mcp_end(&notice));
    if (call->wants_logs)
        call->session->logs_withheld_until = clock_ms() + CANCELLED_WORK_MS;
}

const struct session_era modern_era = {.route = route, .abandoned = cancel};
