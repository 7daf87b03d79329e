#include "lazy/ask.h"

#include "base/canonical.h"

const struct topic_words topics[] = {
    [TOPIC_TOOLS] = {"tools", "notifications/tools/list_changed", "toolsListChanged"},
    [TOPIC_PROMPTS] = {"prompts", "notifications/prompts/list_changed", "promptsListChanged"},
    [TOPIC_RESOURCES] = {"resources", "notifications/resources/list_changed",
                         "resourcesListChanged"},
    [TOPIC_OPENING] = {"opening", NULL, NULL},
    [TOPIC_LOGGING] = {"logging", NULL, NULL},
    [TOPIC_SUBSCRIPTION] = {"subscription", NULL, NULL},
};

static bool find_topic(const char *method, enum topic *topic) {
    static const struct {
        const char *method;
        enum topic topic;
    } methods[] = {
        {"initialize", TOPIC_OPENING},       {"server/discover", TOPIC_OPENING},
        {"tools/list", TOPIC_TOOLS},         {"prompts/list", TOPIC_PROMPTS},
        {"resources/list", TOPIC_RESOURCES}, {"resources/templates/list", TOPIC_RESOURCES},
        {"logging/setLevel", TOPIC_LOGGING},
    };
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        *topic = methods[i].topic;
        if (strcmp(method, methods[i].method) == 0)
            return true;
    }
    return false;
}

static void put_member(struct buf *text, struct span key, struct span value) {
    struct error ignored;
    buf_add_span(text, key);
    text->failed |= canonical_put(text, value, &ignored) < 0;
}

/* Of `_meta`, only the protocol's own keys count. The others, such as progress tokens and trace
 * headers, differ from one request to the next. */
static void put_params(struct buf *text, struct span params) {
    struct span key;
    struct span value;
    for (struct json_cursor at = json_members(params); json_next_member(&at, &key, &value);)
        if (!json_string_is(key, "_meta"))
            put_member(text, key, value);
    buf_add_char(text, '\n');
    for (struct json_cursor at = json_members(json_get(params, "_meta"));
         json_next_member(&at, &key, &value);) {
        AUTO_BUF struct buf name = {0};
        if (json_string(key, &name) && span_starts(buf_view(&name), META_PREFIX))
            put_member(text, key, value);
    }
}

bool ask_read(const struct message *message, const struct digest *handshake, struct ask *ask) {
    if (message->kind != MESSAGE_REQUEST || message->line.len > ASK_MAX_BYTES ||
        !find_topic(message->method, &ask->topic) ||
        (message->params.ptr != NULL && json_type(message->params) != JSON_OBJECT))
        return false;
    AUTO_BUF struct buf text = {0};
    buf_printf(&text, "%s\n%s\n", handshake->hex, message->method);
    put_params(&text, message->params);
    ask->name = sha256_of(buf_view(&text));
    return !text.failed;
}

void ask_note_handshake(const struct message *message, const struct ask *ask,
                        struct digest *handshake) {
    if (strcmp(message->method, "initialize") == 0)
        *handshake = ask->name;
}

struct answer answer_of(const struct message *response) {
    bool is_error = response->error.ptr != NULL;
    return (struct answer){is_error, is_error ? response->error : response->result};
}

/* Servers refuse the other era's opening with any of several codes. */
bool answer_is_lasting(const struct ask *ask, struct answer answer) {
    if (answer.value.len > ANSWER_MAX_BYTES || json_type(answer.value) != JSON_OBJECT)
        return false;
    if (!answer.is_error) {
        struct span type = json_get(answer.value, "resultType");
        return type.ptr == NULL || json_string_is(type, "complete");
    }
    int64_t code = 0;
    (void)json_int(json_get(answer.value, "code"), &code);
    return code == RPC_METHOD_NOT_FOUND ||
           (ask->topic == TOPIC_OPENING &&
            (code == RPC_INVALID_REQUEST || code == RPC_INVALID_PARAMS ||
             code == RPC_UNSUPPORTED_VERSION));
}

void answer_put(struct buf *out, struct answer answer) {
    buf_add_str(out, answer.is_error ? "\"error\":" : "\"result\":");
    buf_add_span(out, answer.value);
}
