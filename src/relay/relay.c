#include "relay/relay.h"

#include "base/text.h"
#include "relay/message.h"
#include "relay/roots.h"

#define BATCH_REFUSALS_MAX 1024

static const char *const side_names[] = {[CLIENT] = "client", [SERVER] = "server"};

static enum side other(enum side side) {
    return side == CLIENT ? SERVER : CLIENT;
}

void relay_init(struct relay *relay, const struct mounts *mounts, const struct relay_hooks *hooks,
                void *context) {
    *relay = (struct relay){.mounts = mounts, .hooks = hooks, .context = context};
    relay->lines[CLIENT].max_bytes = relay->lines[SERVER].max_bytes = MESSAGE_MAX_BYTES;
}

static void send_made(struct relay *relay, enum side to, const struct buf *message) {
    if (!message->failed)
        relay->hooks->send(relay->context, to, buf_view(message));
}

static void send_error(struct relay *relay, enum side to, struct span id, enum rpc_code code,
                       const char *text) {
    AUTO_BUF struct buf reply = {0};
    message_put_error(&reply, id, code, text);
    send_made(relay, to, &reply);
}

/* Whoever waits on a refused message is told, so that it fails alone. */
static void refuse(struct relay *relay, enum side from, const struct message *message,
                   enum rpc_code code, struct error *why) {
    error_format_context(why, "refused a message from the %s", side_names[from]);
    relay->hooks->notice(relay->context, why->text);
    if (message->kind == MESSAGE_REQUEST) {
        send_error(relay, from, message->id, code, why->text);
    } else if (message->kind == MESSAGE_RESPONSE) {
        AUTO_FREE struct request *request = pending_take(&relay->pending[other(from)], message->id);
        if (request != NULL)
            send_error(relay, other(from), request->id, RPC_INTERNAL_ERROR, why->text);
    }
}

/* A batch is answered by a batch. False if it holds no request. */
static bool refuse_batch(struct relay *relay, struct span line, const struct error *why) {
    AUTO_BUF struct buf replies = {0};
    struct span batch;
    struct span item;
    struct error ignored;
    size_t count = 0;
    if (json_parse(line, &batch, &ignored) < 0)
        return false;
    for (struct json_cursor at = json_items(batch);
         count < BATCH_REFUSALS_MAX && json_next_item(&at, &item);) {
        struct message message;
        if (message_parse(item, &message, &ignored) != 0 || message.kind != MESSAGE_REQUEST)
            continue;
        buf_add_char(&replies, count++ == 0 ? '[' : ',');
        message_put_error(&replies, message.id, RPC_INVALID_REQUEST, why->text);
    }
    buf_add_char(&replies, ']');
    if (count > 0)
        send_made(relay, CLIENT, &replies);
    return count > 0;
}

/* `line` is an outline if it was too long. */
static void take_unreadable(struct relay *relay, enum side from, struct span line, bool is_whole,
                            enum rpc_code code, struct error *why) {
    AUTO_BUF struct buf storage = {0};
    struct message message = {.kind = from == CLIENT ? MESSAGE_REQUEST : MESSAGE_NOTIFICATION};
    bool is_message = message_salvage(line, &storage, &message);
    if (!is_message && is_whole && from == SERVER)
        relay->hooks->stray(relay->context, line);
    else if (is_message || !is_whole || !refuse_batch(relay, line, why))
        refuse(relay, from, &message, code, why);
}

static enum request_kind kind_of(const char *method) {
    if (strcmp(method, "roots/list") == 0)
        return REQUEST_ROOTS;
    return strcmp(method, "subscriptions/listen") == 0 ? REQUEST_LISTEN : REQUEST_OTHER;
}

/* In the modern era the client gives its roots by repeating a request with the answers added. */
static void translate_input_responses(struct relay *relay, struct splice *splice,
                                      struct span params) {
    struct span key;
    struct span answer;
    struct json_cursor at = json_members(json_get(params, "inputResponses"));
    while (json_next_member(&at, &key, &answer))
        roots_translate(splice, answer, relay->mounts);
}

static void take_call(struct relay *relay, enum side from, const struct message *message) {
    struct error err;
    struct span text;
    AUTO_SPLICE struct splice splice = {.original = message->line};
    if (from == CLIENT)
        translate_input_responses(relay, &splice, message->params);
    if (splice_finish(&splice, &text, &err) < 0 ||
        (message->kind == MESSAGE_REQUEST &&
         pending_add(&relay->pending[from], message->id, kind_of(message->method), &err) == NULL)) {
        refuse(relay, from, message, RPC_INVALID_REQUEST, &err);
        return;
    }
    if (strcmp(message->method, "notifications/cancelled") == 0)
        free(pending_take(&relay->pending[from], json_get(message->params, "requestId")));
    relay->hooks->send(relay->context, other(from), text);
}

/* An answer to no request is dropped: a lenient client would match "1" to its request 1, and take
 * for the answer something that we had not looked at. */
static void take_response(struct relay *relay, enum side from, const struct message *message) {
    AUTO_FREE struct request *request = pending_take(&relay->pending[other(from)], message->id);
    if (request == NULL && message->id.ptr != NULL)
        return;
    struct error err;
    struct span text;
    AUTO_SPLICE struct splice splice = {.original = message->line};
    if (request != NULL && request->kind == REQUEST_ROOTS && from == CLIENT)
        roots_translate(&splice, message->result, relay->mounts);
    if (splice_finish(&splice, &text, &err) < 0)
        send_error(relay, other(from), message->id, RPC_INTERNAL_ERROR, err.text);
    else
        relay->hooks->send(relay->context, other(from), text);
}

static void take_line(struct relay *relay, enum side from, struct span line) {
    struct message message;
    struct error err;
    if (text_trim(line).len == 0)
        return;
    int code = message_parse(line, &message, &err);
    if (code != 0)
        take_unreadable(relay, from, line, true, (enum rpc_code)code, &err);
    else if (message.kind == MESSAGE_RESPONSE)
        take_response(relay, from, &message);
    else
        take_call(relay, from, &message);
}

void relay_feed(struct relay *relay, enum side from, struct span bytes) {
    struct span line;
    for (enum line_kind kind;
         (kind = lines_next(&relay->lines[from], &bytes, &line)) != LINE_NONE;) {
        if (kind == LINE_WHOLE) {
            take_line(relay, from, line);
            continue;
        }
        struct error err;
        error_format(&err, "it is over the limit of %zu MiB; send or ask for less at a time",
                     MESSAGE_MAX_BYTES / MIB);
        take_unreadable(relay, from, line, false, RPC_INVALID_REQUEST, &err);
    }
}

void relay_finish(struct relay *relay, enum side from) {
    relay_feed(relay, from, span_of("\n"));
}

bool relay_owes_answers(const struct relay *relay) {
    return relay->pending[CLIENT].count > relay->pending[CLIENT].listening;
}

void relay_fail_all(struct relay *relay, const char *why) {
    for (struct request *request; (request = pending_take_any(&relay->pending[CLIENT])) != NULL;) {
        if (request->kind != REQUEST_LISTEN)
            send_error(relay, CLIENT, request->id, RPC_INTERNAL_ERROR, why);
        free(request);
    }
}

void relay_free(struct relay *relay) {
    for (size_t side = 0; side < COUNT_OF(relay->lines); side++) {
        lines_free(&relay->lines[side]);
        pending_free(&relay->pending[side]);
    }
}
