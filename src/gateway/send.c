#include "gateway/state.h"

#include <inttypes.h>

static int send_made(const struct gateway *gateway, size_t peer, const struct buf *message) {
    if (message->failed)
        return -1;
    gateway->hooks->send(gateway->context, peer, buf_view(message));
    return 0;
}

void send_notice(const struct gateway *gateway, const char *format, ...) {
    AUTO_BUF struct buf text = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    gateway->hooks->notice(gateway->context, buf_str(&text));
}

void send_error(const struct gateway *gateway, size_t peer, struct span id, enum rpc_code code,
                const char *text) {
    AUTO_BUF struct buf message = {0};
    message_put_error(&message, id, code, text);
    (void)send_made(gateway, peer, &message);
}

void send_response(const struct gateway *gateway, size_t peer, struct span id, const char *name,
                   struct span value) {
    AUTO_BUF struct buf message = {0};
    buf_add_str(&message, "{\"jsonrpc\":\"2.0\",");
    json_build_put(&message, "id", id);
    json_build_put(&message, name, value);
    json_build_finish(&message);
    if (send_made(gateway, peer, &message) < 0)
        send_error(gateway, peer, id, RPC_INTERNAL_ERROR, "out of memory");
}

int send_call(const struct gateway *gateway, size_t peer, int64_t id, const char *method,
              const struct buf *members) {
    AUTO_BUF struct buf message = {.failed = members != NULL && members->failed};
    buf_add_str(&message, "{\"jsonrpc\":\"2.0\",");
    if (id != 0)
        buf_printf(&message, "\"id\":%" PRId64 ",", id);
    json_build_put_string(&message, "method", span_of(method));
    if (members != NULL && members->len > 0) {
        buf_add_str(&message, "\"params\":{");
        buf_add_span(&message, buf_view(members));
        json_build_close(&message, '}');
    }
    json_build_finish(&message);
    return send_made(gateway, peer, &message);
}

void send_cancellation(const struct gateway *gateway, size_t peer, int64_t id, struct span reason) {
    AUTO_BUF struct buf members = {0};
    buf_printf(&members, "\"requestId\":%" PRId64 ",", id);
    json_build_put(&members, "reason", reason);
    (void)send_call(gateway, peer, 0, "notifications/cancelled", &members);
}

void send_progress(const struct gateway *gateway, size_t peer, const struct message *message,
                   const struct token *token) {
    static const char *const names[] = {"progressToken"};
    struct span theirs;
    struct error ignored;
    /* A second token, spelled another way, could pass for that of somebody else's call. */
    if (token->text[0] == '\0' || message_pick(message->params, names, &theirs, 1, &ignored) < 0)
        return;
    AUTO_BUF struct buf members = {0};
    json_build_put(&members, names[0], span_of(token->text));
    json_build_copy_except(&members, message->params, KEYS(names[0]));
    (void)send_call(gateway, peer, 0, message->method, &members);
}

struct token token_of(struct span value) {
    struct token token = {0};
    enum json_type type = json_type(value);
    if ((type == JSON_STRING || type == JSON_NUMBER) && value.len < sizeof token.text)
        memcpy(token.text, value.ptr, value.len);
    return token;
}
