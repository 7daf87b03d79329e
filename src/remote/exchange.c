#include "remote/exchange.h"

#include "base/lines.h"
#include "base/text.h"
#include "mcp/era.h"
#include "remote/attempts.h"
#include "remote/inbound.h"

#define DELIVERY_LIMIT_S 30   /* for what needs no answer */
#define OPENING_LIMIT_S 120   /* for what other messages wait behind */
#define RESUME_FAILURES_MAX 7 /* about a minute, in which a network can come back */
#define QUOTED_MAX_BYTES 300
#define MAY_HAVE_BEEN_MADE "the call may have been made, so check before you repeat it"

static bool is_request(const struct exchange *exchange) {
    return exchange->message->kind == MCP_REQUEST;
}

static bool is_streamable(const struct exchange *exchange) {
    return exchange->remote->transport == TRANSPORT_STREAMABLE;
}

/* A response with an error status. */

/* A body is quoted whole or not at all, since a cut could leave a secret unmasked. */
static void fail_with_status(struct exchange *exchange, int status) {
    AUTO_BUF struct buf said = {0};
    struct span body = text_trim(buf_view(&exchange->body));
    struct error why;
    if (body.len > 0 && body.len <= QUOTED_MAX_BYTES && body.ptr[0] != '<')
        buf_printf(&said, ": %.*s", SPAN_ARG(body));
    error_format(&why, "%s answered HTTP %d%s", exchange->remote->url.origin, status,
                 buf_str(&said));
    if (status == 404 || status == 405) {
        error_format_fix(&why, "check the URL's path, which often ends in /mcp");
        error_mark(&why, ERROR_NOT_FOUND);
    }
    state_fail(exchange, &why);
}

/* How servers refuse a request of an era or a transport that they do not speak. */
static bool means_not_spoken(int status) {
    return status == 400 || status == 404 || status == 405;
}

/* A legacy server refuses the modern probe in its own way, and the client has to hear an error that
 * makes it try `initialize`. */
static void end_with_refusal(struct exchange *exchange, int status) {
    struct span error = inbound_find_error(&exchange->body);
    bool is_probe = exchange->message->method == MCP_DISCOVER;
    if (error.ptr == NULL && is_probe && means_not_spoken(status))
        error = span_of("{\"code\":-32601,\"message\":\"Method not found\"}");
    if (error.ptr != NULL && is_request(exchange))
        inbound_take_error(exchange, error);
    else
        fail_with_status(exchange, status);
}

void exchange_give_up_on_sse(struct exchange *opening) {
    end_with_refusal(opening, opening->refused_with);
}

/* The specification says 404, but servers that are made from the SDKs' examples say 400. */
static bool has_lost_session(const struct exchange *exchange, int status) {
    const struct remote *remote = exchange->remote;
    const char *body = buf_str(&exchange->body);
    bool had_session = exchange->attempts.session != remote->session.number ||
                       remote->session.id.len > 0 || remote->transport == TRANSPORT_SSE;
    if (exchange->is_modern || exchange->message->method == MCP_INITIALIZE || !had_session ||
        remote->session.opening == NULL)
        return false;
    return status == 404 || (status == 400 && (strcasestr(body, "session") != NULL ||
                                               strcasestr(body, "not initialized") != NULL));
}

static void take_lost_session(struct exchange *exchange) {
    struct error why;
    state_lose_session(exchange->remote, exchange->attempts.session);
    if (!is_request(exchange)) {
        state_finish(exchange); /* it meant something only in that session */
    } else if (exchange->is_resuming || exchange->is_own) {
        error_format(&why, "the server ended the session before it answered; check what was done, "
                           "and ask again");
        state_fail(exchange, &why);
    } else {
        state_send_again(exchange);
    }
}

static bool is_modern_error(struct span error) {
    int64_t code = mcp_error_code(error);
    return (code >= MCP_UNSUPPORTED_VERSION && code <= MCP_HEADER_MISMATCH) ||
           code == MCP_METHOD_NOT_FOUND || code == MCP_INVALID_PARAMS;
}

static bool may_be_older_transport(struct exchange *exchange, int status) {
    return exchange->message->method == MCP_INITIALIZE && is_streamable(exchange) &&
           !exchange->is_own && means_not_spoken(status) &&
           !is_modern_error(inbound_find_error(&exchange->body));
}

/* A stream that ends before the answer. */

static bool can_go_on(const struct exchange *exchange) {
    if (exchange->is_modern)
        return exchange->is_acknowledged;
    return is_streamable(exchange) && exchange->attempts.events.last_id.len > 0 &&
           exchange->attempts.failures < RESUME_FAILURES_MAX;
}

static void go_on_later(struct exchange *exchange) {
    attempts_retry_later(&exchange->attempts);
    exchange->is_resuming = !exchange->is_modern;
    state_send_again(exchange);
}

void exchange_reconnect(struct exchange *exchange) {
    exchange->attempts.failures = 0;
    if (exchange->state == EXCHANGE_ACTIVE && can_go_on(exchange))
        go_on_later(exchange);
}

/* `failure` is NULL if the server has ended its response in good order. */
static void take_break(struct exchange *exchange, const struct error *failure) {
    struct error why;
    if (can_go_on(exchange)) {
        go_on_later(exchange);
        return;
    }
    if (failure != NULL)
        why = *failure;
    else
        error_format(&why, "%s ended its response without an answer", exchange->remote->url.origin);
    if (exchange->message->method == MCP_TOOLS_CALL &&
        (exchange->is_resuming || transfer_was_sent(exchange->attempts.transfer)))
        error_format_fix(&why, MAY_HAVE_BEEN_MADE);
    state_fail(exchange, &why);
}

static void take_error_status(struct exchange *exchange, int status) {
    if (has_lost_session(exchange, status)) {
        take_lost_session(exchange);
    } else if (may_be_older_transport(exchange, status)) {
        exchange->remote->transport = TRANSPORT_TRYING_SSE;
        exchange->refused_with = status;
        state_send_again(exchange);
    } else if (status >= 500 && can_go_on(exchange)) {
        go_on_later(exchange);
    } else if (exchange->is_resuming) {
        struct error why;
        error_format(&why, "the connection broke, and %s answered HTTP %d when asked to resume",
                     exchange->remote->url.origin, status);
        exchange->attempts.failures = RESUME_FAILURES_MAX;
        take_break(exchange, &why);
    } else {
        end_with_refusal(exchange, status);
    }
}

/* The transfer's events. */

static void take_session_id(struct exchange *opening) {
    AUTO_BUF struct buf id = {.secret = true};
    struct error why;
    if (!transfer_header(opening->attempts.transfer, "Mcp-Session-Id", &id) ||
        session_take_id(&opening->remote->session, buf_view(&id)))
        return;
    error_format(&why, "the server's Mcp-Session-Id is too long, or is not visible ASCII");
    state_fail(opening, &why);
}

static void take_success(struct exchange *exchange) {
    struct remote *remote = exchange->remote;
    remote->listener.is_waiting_for_login = false;
    if (exchange->is_resuming)
        exchange->attempts.failures = 0;
    if (!is_request(exchange)) {
        state_finish(exchange);
    } else if (!is_streamable(exchange)) {
        exchange->state = EXCHANGE_ACCEPTED;
        transfer_let_end(&exchange->attempts.transfer);
    } else if (exchange->message->method == MCP_INITIALIZE) {
        take_session_id(exchange);
    }
    state_changed(remote);
}

static struct url *target_of(struct exchange *exchange) {
    return is_streamable(exchange) ? &exchange->remote->url : &exchange->remote->listener.endpoint;
}

/* "See Other" says that a POST has been acted on, so to follow it could make a call twice. */
static bool is_sent_to_see_other(const struct exchange *exchange) {
    return transfer_status(exchange->attempts.transfer) == 303 && !exchange->is_resuming &&
           exchange->message->method == MCP_TOOLS_CALL;
}

static void on_head(void *context) {
    struct exchange *exchange = context;
    struct error why;
    if (is_sent_to_see_other(exchange)) {
        error_format(&why, "%s answered HTTP 303; " MAY_HAVE_BEEN_MADE,
                     exchange->remote->url.origin);
        state_fail(exchange, &why);
        return;
    }
    enum detour detour =
        attempts_take_detour(exchange->remote, &exchange->attempts, target_of(exchange), &why);
    if (detour == DETOUR_SEND_AGAIN)
        state_send_again(exchange);
    else if (detour == DETOUR_FAILED)
        state_fail(exchange, &why);
    else if (attempts_has_succeeded(&exchange->attempts))
        take_success(exchange);
}

/* False if an event is too long. What follows the answer in these bytes is still passed on. */
static bool take_events(struct exchange *exchange, struct span bytes) {
    struct sse *events = &exchange->attempts.events;
    enum sse_result result;
    while ((result = sse_next(events, &bytes)) == SSE_EVENT)
        if (sse_is_type(events, "message"))
            inbound_take_json(exchange->remote, exchange, &events->data);
    return result != SSE_TOO_LONG;
}

static void on_data(void *context, struct span bytes) {
    struct exchange *exchange = context;
    bool fits = bytes.len <= MESSAGE_MAX_BYTES - exchange->body.len;
    struct error why;
    if (attempts_has_stream(&exchange->attempts))
        fits = take_events(exchange, bytes);
    else if (fits)
        buf_add_span(&exchange->body, bytes);
    if (fits || exchange->state != EXCHANGE_ACTIVE)
        return;
    inbound_refuse_size(&why);
    state_fail(exchange, &why);
}

static void take_body(struct exchange *exchange) {
    struct span body = text_trim(buf_view(&exchange->body));
    struct error why;
    if (transfer_has_type(exchange->attempts.transfer, TYPE_JSON) || span_starts(body, "{")) {
        inbound_take_json(exchange->remote, exchange, &exchange->body);
        return;
    }
    error_format(&why,
                 "%s answered with neither JSON nor an event stream; check that the URL is "
                 "that of an MCP server",
                 exchange->remote->url.origin);
    state_fail(exchange, &why);
}

static void on_ended(void *context, const struct error *failure) {
    struct exchange *exchange = context;
    if (failure == NULL && !attempts_has_succeeded(&exchange->attempts))
        take_error_status(exchange, transfer_status(exchange->attempts.transfer));
    else if (failure == NULL && exchange->body.len > 0)
        take_body(exchange);
    if (exchange->state == EXCHANGE_ACTIVE)
        take_break(exchange, failure);
}

/* Starting. */

static void put_modern_headers(const struct exchange *exchange, struct buf *headers) {
    AUTO_BUF struct buf revision = {0};
    if (!json_string(mcp_named_revision(exchange->message), &revision))
        buf_add_str(&revision, MCP_MODERN_REVISION);
    buf_add_str(headers, "MCP-Protocol-Version: ");
    mirror_put_value(headers, buf_view(&revision));
    buf_add_char(headers, '\n');
    if (exchange->message->kind != MCP_RESPONSE)
        mirror_put_headers(&exchange->remote->mirror, exchange->message, headers);
}

static int limit_of(const struct exchange *exchange) {
    if (!is_request(exchange))
        return DELIVERY_LIMIT_S;
    return exchange->is_own || exchange->message->method == MCP_INITIALIZE ? OPENING_LIMIT_S : 0;
}

static struct transfer_request make_request(struct exchange *exchange, struct buf *headers) {
    struct remote *remote = exchange->remote;
    const struct mcp_message *message = exchange->message;
    if (exchange->is_resuming) {
        attempts_put_stream_headers(remote, &exchange->attempts, headers);
        return (struct transfer_request){
            .method = "GET", .url = &remote->url, .headers = buf_view(headers)};
    }
    buf_add_str(headers, "Content-Type: " TYPE_JSON "\nAccept: " TYPE_JSON ", " TYPE_EVENTS "\n");
    if (exchange->is_modern)
        put_modern_headers(exchange, headers);
    else
        session_put_headers(&remote->session, headers);
    return (struct transfer_request){.method = "POST",
                                     .url = target_of(exchange),
                                     .headers = buf_view(headers),
                                     .body = message->line,
                                     .limit_s = limit_of(exchange),
                                     .is_sent_once = message->method == MCP_TOOLS_CALL};
}

void exchange_start(struct exchange *exchange) {
    static const struct transfer_events events = {
        .head = on_head, .data = on_data, .ended = on_ended};
    struct remote *remote = exchange->remote;
    AUTO_BUF struct buf headers = {.secret = true};
    struct error why;
    exchange->state = EXCHANGE_ACTIVE;
    buf_clear(&exchange->body);
    /* Only a request names its era. By now, any `initialize` before this has been answered. */
    if (!is_request(exchange))
        exchange->is_modern = remote->session.state == SESSION_NONE;
    if (exchange->is_resuming && exchange->attempts.session != remote->session.number) {
        take_lost_session(exchange);
        return;
    }
    if (exchange->message->method == MCP_INITIALIZE && !exchange->is_resuming)
        session_begin(&remote->session);
    struct transfer_request request = make_request(exchange, &headers);
    if (attempts_start(remote, &exchange->attempts, request, &events, exchange, &why) < 0)
        state_fail(exchange, &why);
}

void exchange_free(struct exchange *exchange) {
    attempts_free(&exchange->attempts);
    buf_free(&exchange->body);
    free(exchange->message);
    free(exchange);
}
