#include "lazy/listeners.h"

#define ACKNOWLEDGED "notifications/subscriptions/acknowledged"

static bool read_request(const struct listeners *listeners, size_t at, struct message *request) {
    struct error ignored;
    return listeners->requests[at].len > 0 &&
           message_parse(buf_view(&listeners->requests[at]), request, &ignored) == 0;
}

static bool wants(const struct message *request, enum topic topic) {
    return json_is_true(json_get(json_get(request->params, "notifications"), topics[topic].filter));
}

/* Leaves `params` open. */
static void begin_notification(struct buf *out, const char *method, const struct message *request) {
    buf_printf(out,
               "{\"jsonrpc\":\"2.0\",\"method\":\"%s\",\"params\":{\"_meta\":{\"" META_PREFIX
               "subscriptionId\":%.*s}",
               method, SPAN_ARG(request->id));
}

static void acknowledge(const struct message *request, struct buf *out) {
    const char *comma = "";
    begin_notification(out, ACKNOWLEDGED, request);
    buf_add_str(out, ",\"notifications\":{");
    for (enum topic topic = 0; topic < LIST_TOPICS; topic++) {
        if (!wants(request, topic))
            continue;
        buf_printf(out, "%s\"%s\":true", comma, topics[topic].filter);
        comma = ",";
    }
    buf_add_str(out, "}}}\n");
}

static bool is_only_about_lists(struct span filter) {
    struct span key;
    struct span value;
    for (struct json_cursor at = json_members(filter); json_next_member(&at, &key, &value);) {
        struct span item;
        struct json_cursor items = json_items(value);
        bool is_known =
            json_string_is(key, "resourceSubscriptions") && !json_next_item(&items, &item);
        for (enum topic topic = 0; topic < LIST_TOPICS; topic++)
            is_known |= json_string_is(key, topics[topic].filter);
        if (!is_known)
            return false;
    }
    return json_type(filter) == JSON_OBJECT;
}

/* False if there is no room. */
static bool store(struct listeners *listeners, const struct message *request) {
    size_t at = 0;
    while (at < LISTENERS_HELD_MAX && listeners->requests[at].len > 0)
        at++;
    if (at == LISTENERS_HELD_MAX || request->line.len > ASK_MAX_BYTES)
        return false;
    buf_add_span(&listeners->requests[at], request->line);
    return !listeners->requests[at].failed;
}

bool listeners_add(struct listeners *listeners, const struct message *request, struct buf *out) {
    if (!is_only_about_lists(json_get(request->params, "notifications")) ||
        !store(listeners, request))
        return false;
    acknowledge(request, out);
    return true;
}

void listeners_keep(struct listeners *listeners, const struct message *request) {
    (void)store(listeners, request);
}

bool listeners_is_end(const struct listeners *listeners, const struct message *message,
                      struct span *id) {
    if (message->kind == MESSAGE_RESPONSE)
        *id = message->id;
    else if (strcmp(message->method, "notifications/cancelled") == 0)
        *id = json_get(message->params, "requestId");
    else
        return false;
    struct message request;
    for (size_t at = 0; at < LISTENERS_HELD_MAX; at++)
        if (read_request(listeners, at, &request) && span_equals(request.id, *id))
            return true;
    return false;
}

bool listeners_has_any(const struct listeners *listeners) {
    for (size_t at = 0; at < LISTENERS_HELD_MAX; at++)
        if (listeners->requests[at].len > 0)
            return true;
    return false;
}

void listeners_cancel(struct listeners *listeners, struct span id) {
    struct message request;
    for (size_t at = 0; at < LISTENERS_HELD_MAX; at++)
        if (read_request(listeners, at, &request) && span_equals(request.id, id))
            buf_clear(&listeners->requests[at]);
}

void listeners_announce(const struct listeners *listeners, enum topic topic, struct buf *out) {
    struct message request;
    for (size_t at = 0; at < LISTENERS_HELD_MAX; at++) {
        if (!read_request(listeners, at, &request) || !wants(&request, topic))
            continue;
        begin_notification(out, topics[topic].changed, &request);
        buf_add_str(out, "}}\n");
    }
}

void listeners_hand_over(struct listeners *listeners, struct buf *out) {
    struct message request;
    listeners->awaited = 0;
    for (size_t at = 0; at < LISTENERS_HELD_MAX; at++) {
        buf_free(&listeners->handed_over[at]);
        if (!read_request(listeners, at, &request))
            continue;
        buf_add_span(out, request.line);
        buf_add_char(out, '\n');
        buf_add_span(&listeners->handed_over[at], request.id);
        listeners->awaited++;
        buf_free(&listeners->requests[at]);
    }
}

static bool stop_awaiting(struct listeners *listeners, struct span id) {
    for (size_t at = 0; id.len > 0 && at < LISTENERS_HELD_MAX; at++) {
        if (!span_equals(buf_view(&listeners->handed_over[at]), id))
            continue;
        buf_free(&listeners->handed_over[at]);
        listeners->awaited--;
        return true;
    }
    return false;
}

/* It was we who promised news of the lists. A server without subscriptions just has none. */
bool listeners_have_heard(struct listeners *listeners, struct span line) {
    struct message message;
    struct error ignored;
    int64_t code = 0;
    if (listeners->awaited == 0 || line.len > ASK_MAX_BYTES ||
        message_parse(line, &message, &ignored) != 0)
        return false;
    if (message.kind == MESSAGE_RESPONSE)
        return stop_awaiting(listeners, message.id) &&
               json_int(json_get(message.error, "code"), &code) && code == RPC_METHOD_NOT_FOUND;
    return strcmp(message.method, ACKNOWLEDGED) == 0 &&
           stop_awaiting(listeners,
                         json_get(json_get(message.params, "_meta"), META_PREFIX "subscriptionId"));
}

void listeners_free(struct listeners *listeners) {
    for (size_t at = 0; at < LISTENERS_HELD_MAX; at++) {
        buf_free(&listeners->requests[at]);
        buf_free(&listeners->handed_over[at]);
    }
}
