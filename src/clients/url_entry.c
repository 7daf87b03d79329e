#include "clients/url_entry.h"

#include "base/json_build.h"

bool url_entry_takes_variable(const struct client *client) {
    return client->reference != NULL || client->remote.token_variable_key != NULL;
}

static void put_token(const struct client *client, const struct url_entry *entry,
                      struct buf *json) {
    const char *variable_key = client->remote.token_variable_key;
    if (entry->token_variable != NULL && variable_key != NULL) {
        json_build_put_string(json, variable_key, span_of(entry->token_variable));
        return;
    }
    AUTO_BUF struct buf value = {.secret = true};
    if (entry->token_variable != NULL)
        buf_printf(&value, "Bearer %s%s}", client->reference, entry->token_variable);
    else
        buf_printf(&value, "Bearer %.*s", SPAN_ARG(entry->token));
    struct keys headers = client_headers_keys(client);
    for (size_t i = 0; i < headers.len; i++)
        buf_printf(json, "\"%s\":{", headers.names[i]);
    json_build_put_string(json, "Authorization", buf_view(&value));
    for (size_t i = 0; i < headers.len; i++)
        json_build_close(json, '}');
}

static const char *url_key(const struct client *client) {
    return client->remote.url_key != NULL ? client->remote.url_key : "url";
}

bool url_entry_leads_to(const struct client *client, struct span entry_json, const char *url) {
    return json_string_is(json_get(entry_json, url_key(client)), url);
}

int url_entry_put(const struct client *client, const struct url_entry *entry, struct buf *json,
                  struct error *err) {
    const struct remote_form *form = &client->remote;
    if (form->is_refused)
        return error_set(err,
                         "%s's file takes no URL; drop --http, and it starts the server itself",
                         client->title);
    buf_add_char(json, '{');
    if (client->writes_name)
        json_build_put_string(json, "name", span_of(entry->name));
    if (form->fixed != NULL)
        buf_printf(json, "%s,", form->fixed);
    json_build_put_string(json, url_key(client), span_of(entry->url));
    if (entry->token_variable != NULL || entry->token.len > 0)
        put_token(client, entry, json);
    json_build_finish(json);
    return buf_check(json, err);
}

int url_entry_preview(const struct target *target, const struct url_entry *entry, struct buf *text,
                      struct error *err) {
    AUTO_BUF struct buf json = {.secret = true};
    if (url_entry_put(target->client, entry, &json, err) < 0)
        return -1;
    return edit_set(target->client->syntax, text,
                    keys_with(target_section(target, SPAN_NONE), entry->name), buf_view(&json),
                    err);
}
