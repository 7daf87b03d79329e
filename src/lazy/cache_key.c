#include "lazy/cache_key.h"

#include "base/canonical.h"
#include "mcp/era.h"

bool cache_key_is_opening(const struct cache_key *key) {
    return key->method == MCP_INITIALIZE || key->method == MCP_DISCOVER;
}

const char *cache_key_topic(const struct cache_key *key) {
    enum mcp_list list;
    if (mcp_list_of(key->method, &list))
        return mcp_lists[list].capability;
    if (cache_key_is_opening(key))
        return "opening";
    return key->method == MCP_SET_LOG_LEVEL ? "logging" : NULL;
}

static bool put_member(struct buf *text, struct span name, struct span value) {
    buf_add_span(text, name);
    return canonical_put(text, value, NULL) == 0;
}

/* Of `_meta`, only the protocol's own keys count. The others, such as progress tokens and trace
 * headers, differ from one request to the next. False if a value has no canonical form. */
static bool put_params(struct buf *text, struct span params) {
    struct span name;
    struct span value;
    for (struct json_cursor at = json_members(params); json_next_member(&at, &name, &value);)
        if (!json_string_is(name, "_meta") && !put_member(text, name, value))
            return false;
    buf_add_char(text, '\n');
    for (struct json_cursor at = json_members(json_get(params, "_meta"));
         json_next_member(&at, &name, &value);) {
        AUTO_BUF struct buf decoded = {0};
        json_string(name, &decoded);
        if (span_starts(buf_view(&decoded), MCP_META) && !put_member(text, name, value))
            return false;
    }
    return true;
}

bool cache_key_of(const struct mcp_message *message, const struct digest *handshake,
                  struct cache_key *key) {
    key->method = message->method;
    if (message->kind != MCP_REQUEST || cache_key_topic(key) == NULL ||
        message->line.len > CACHE_REQUEST_MAX_BYTES ||
        (message->params.ptr != NULL && json_type(message->params) != JSON_OBJECT))
        return false;
    AUTO_BUF struct buf text = {0};
    buf_printf(&text, "%s\n%s\n", handshake->hex, message->method_name);
    if (!put_params(&text, message->params))
        return false;
    key->digest = sha256_of(buf_view(&text));
    return true;
}

struct answer answer_of(const struct mcp_message *response) {
    bool is_error = response->error.ptr != NULL;
    return (struct answer){is_error, is_error ? response->error : response->result};
}

/* Servers refuse the other era's opening with any of several codes. */
bool answer_is_lasting(const struct cache_key *key, struct answer answer) {
    if (answer.value.len > CACHE_ANSWER_MAX_BYTES || json_type(answer.value) != JSON_OBJECT)
        return false;
    if (!answer.is_error) {
        struct span type = json_get(answer.value, "resultType");
        return type.ptr == NULL || json_string_is(type, "complete");
    }
    int64_t code = mcp_error_code(answer.value);
    bool refuses_era = code == MCP_INVALID_REQUEST || code == MCP_INVALID_PARAMS ||
                       code == MCP_UNSUPPORTED_VERSION;
    return code == MCP_METHOD_NOT_FOUND || (cache_key_is_opening(key) && refuses_era);
}
