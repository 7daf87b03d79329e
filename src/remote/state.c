#include "remote/state.h"

#include <inttypes.h>

#include "base/lines.h"
#include "mcp/era.h"

void state_changed(struct remote *remote) {
    if (!remote->is_closing)
        uv_timer_start(&remote->timer, remote->advance, 0, 0);
}

struct exchange *state_new_exchange(struct remote *remote, const struct mcp_message *message) {
    struct exchange *exchange = NEW(struct exchange);
    exchange->remote = remote;
    exchange->message = mcp_message_copy(message);
    exchange->is_modern = message->kind == MCP_REQUEST && mcp_is_modern(message);
    exchange->attempts.session = remote->session.number;
    exchange->attempts.token.secret = true;
    exchange->attempts.events.max_bytes = MESSAGE_MAX_BYTES;
    return exchange;
}

struct exchange *state_add_own(struct remote *remote, enum mcp_method method, struct span params) {
    AUTO_BUF struct buf line = {0};
    struct mcp_message message;
    buf_printf(&line, "{\"jsonrpc\":\"2.0\",\"method\":\"%s\",", mcp_method_name(method));
    if (method != MCP_INITIALIZED)
        buf_printf(&line, "\"id\":\"%s%" PRIu64 "\",", remote->own_id_prefix, ++remote->own_count);
    json_build_put(&line, "params", params);
    json_build_finish(&line);
    if (mcp_parse(buf_view(&line), &message, NULL) != 0)
        abort(); /* the params are those of a message that has been parsed */
    struct exchange *exchange = state_new_exchange(remote, &message);
    exchange->is_own = true;
    exchange->next = remote->exchanges;
    remote->exchanges = exchange;
    if (remote->last == NULL)
        remote->last = exchange;
    state_changed(remote);
    return exchange;
}

struct exchange *state_find_request(const struct remote *remote, struct span id) {
    for (struct exchange *exchange = remote->exchanges; exchange != NULL; exchange = exchange->next)
        if (exchange->state != EXCHANGE_DONE && exchange->message->kind == MCP_REQUEST &&
            mcp_id_equal(exchange->message->id, id))
            return exchange;
    return NULL;
}

void state_finish(struct exchange *exchange) {
    exchange->state = EXCHANGE_DONE;
    transfer_let_end(&exchange->attempts.transfer);
    state_changed(exchange->remote);
}

void state_send_again(struct exchange *exchange) {
    exchange->state = EXCHANGE_WAITING;
    transfer_let_end(&exchange->attempts.transfer);
    state_changed(exchange->remote);
}

void state_warn(struct remote *remote, const char *format, ...) {
    AUTO_BUF struct buf text = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    remote->options.events->warn(remote->options.context, buf_str(&text));
    state_changed(remote);
}

static void fail_one(struct exchange *exchange, const struct error *why) {
    struct remote *remote = exchange->remote;
    const struct mcp_message *message = exchange->message;
    bool was_sent = exchange->state != EXCHANGE_WAITING;
    transfer_close(&exchange->attempts.transfer);
    state_finish(exchange);
    if (message->kind == MCP_REQUEST && !exchange->is_own)
        remote->options.events->failed(remote->options.context, message->id, why);
    else if (was_sent && message->method != MCP_INITIALIZE)
        state_warn(remote, "%s was not delivered: %s",
                   message->kind == MCP_RESPONSE ? "an answer" : message->method_name, why->text);
}

void state_fail_all(struct remote *remote, enum exchange_state state, const struct error *why) {
    for (struct exchange *exchange = remote->exchanges; exchange != NULL; exchange = exchange->next)
        if (exchange->state == state && !exchange->is_resuming)
            fail_one(exchange, why);
}

/* What waits for a session to be renewed fails with it. The next request tries again. */
void state_fail(struct exchange *exchange, const struct error *why) {
    struct session *session = &exchange->remote->session;
    fail_one(exchange, why);
    /* A redirect may have been for the moment, as to a page that says "back soon". */
    (void)url_parse(buf_view(&exchange->remote->given_url), NULL, &exchange->remote->url, NULL);
    if (exchange->message->method != MCP_INITIALIZE)
        return;
    session->state = session->opening != NULL ? SESSION_LOST : SESSION_NONE;
    if (exchange->is_own)
        state_fail_all(exchange->remote, EXCHANGE_WAITING, why);
}

void state_lose_session(struct remote *remote, unsigned number) {
    struct session *session = &remote->session;
    if (number == session->number && session->opening != NULL)
        session->state = SESSION_LOST;
    state_changed(remote);
}
