#include "clients/remote_entry.h"

#include "convert/variables.h"

bool remote_entry_owns(const struct client *client, const char *member) {
    for (const char *const *key = client_remote_keys(client); *key != NULL; key++)
        if (strcmp(*key, member) == 0)
            return true;
    return is_among(member, " env_http_headers oauth auth type transport transportType ");
}

/* Codex names the variable of its own that has a header's value. */
static int add_from_variable(struct client_entry *entry, const char *start, struct span name,
                             struct error *err) {
    AUTO_BUF struct buf variable = {0};
    if (!json_string(name, &variable) || !variables_is_name(buf_view(&variable)))
        return error_set(err, "its headers have an unknown form");
    strv_add(&entry->argv, "--header");
    strv_addf(&entry->argv, "%s${%s}", start, buf_str(&variable));
    strv_add(&entry->forwarded, buf_str(&variable));
    return 0;
}

static int add_headers(struct client_entry *entry, const struct client *client,
                       struct span entry_json, struct error *err) {
    for (size_t i = 0; i < entry->headers.len; i++) {
        strv_add(&entry->argv, "--header");
        strv_add(&entry->argv, entry->headers.items[i]);
    }
    struct span key;
    struct span value;
    struct json_cursor at = json_members(json_get(entry_json, "env_http_headers"));
    while (json_next_member(&at, &key, &value)) {
        AUTO_BUF struct buf start = {0};
        json_string(key, &start);
        buf_add_str(&start, ": ");
        if (add_from_variable(entry, buf_str(&start), value, err) < 0)
            return -1;
    }
    const char *token_key = client->remote.token_variable_key;
    struct span token = token_key != NULL ? json_get(entry_json, token_key) : SPAN_NONE;
    return token.ptr != NULL ? add_from_variable(entry, "Authorization: Bearer ", token, err) : 0;
}

/* Whether Continue's entry has certificates, a proxy or the like. */
static bool has_request_options(struct span entry_json) {
    struct span key;
    struct span value;
    struct json_cursor at = json_members(json_get(entry_json, "requestOptions"));
    while (json_next_member(&at, &key, &value))
        if (!json_string_is(key, "headers") && !json_string_is(key, "timeout"))
            return true;
    return false;
}

int remote_entry_to_line(struct client_entry *entry, const struct client *client,
                         struct span entry_json, struct error *err) {
    if (json_get(entry_json, "authProviderType").ptr != NULL ||
        json_get(entry_json, "headersHelper").ptr != NULL ||
        json_get(entry_json, "apiKey").ptr != NULL ||
        json_get(entry_json, "api_key_env").ptr != NULL ||
        json_get(json_get(entry_json, "auth"), "api_key_env").len > strlen("\"\""))
        return error_set(err, "its client gets its credentials in a way that mcp-box cannot");
    if (has_request_options(entry_json))
        return error_set(err, "it has requestOptions that mcp-box cannot take over");
    if (entry->url[0] == '\0' || entry->url[0] == '-')
        return error_set(err, "it has no URL that starts with https://");
    strv_add(&entry->argv, "mcp-remote");
    strv_add(&entry->argv, entry->url);
    return add_headers(entry, client, entry_json, err);
}
