#include "clients/url_entry.h"

#include "base/json_build.h"

/* How a client writes such an entry. */
struct url_form {
    const char *client;
    const char *fixed; /* further members, as JSON with a comma after each */
    const char *url_key;
    const char *headers_key;
    const char *variable_key; /* names the token's variable, in place of a header */
};

static const struct url_form usual_form = {NULL, "", "url", "headers", NULL};
static const struct url_form forms[] = {
    {"", "\"type\":\"http\",", "url", "headers", NULL},
    {"claude-code", "\"type\":\"http\",", "url", "headers", NULL},
    {"vscode", "\"type\":\"http\",", "url", "headers", NULL},
    {"windsurf", "", "serverUrl", "headers", NULL},
    {"codex", "", "url", "http_headers", "bearer_token_env_var"},
    {"gemini", "", "httpUrl", "headers", NULL},
    {"opencode", "\"type\":\"remote\",", "url", "headers", NULL},
    {"openclaw", "\"transport\":\"streamable-http\",", "url", "headers", NULL},
};

static const struct url_form *form_of(const struct client *client) {
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (strcmp(forms[i].client, client->name) == 0)
            return &forms[i];
    return &usual_form;
}

bool url_entry_takes_variable(const struct client *client) {
    return client->reference != NULL || form_of(client)->variable_key != NULL;
}

static void put_token(const struct client *client, const struct url_entry *entry,
                      struct buf *json) {
    const struct url_form *form = form_of(client);
    if (entry->token_variable != NULL && form->variable_key != NULL) {
        json_build_put_string(json, form->variable_key, span_of(entry->token_variable));
        return;
    }
    AUTO_BUF struct buf value = {.secret = true};
    if (entry->token_variable != NULL)
        buf_printf(&value, "Bearer %s%s}", client->reference, entry->token_variable);
    else
        buf_printf(&value, "Bearer %.*s", SPAN_ARG(entry->token));
    buf_printf(json, "\"%s\":{", form->headers_key);
    json_build_put_string(json, "Authorization", buf_view(&value));
    json_build_close(json, '}');
}

int url_entry_preview(const struct target *target, const struct url_entry *entry, struct buf *text,
                      struct error *err) {
    const struct client *client = target->client;
    AUTO_BUF struct buf json = {.secret = true};
    if (strcmp(client->name, "claude-desktop") == 0)
        return error_set(err, "Claude Desktop's file takes no URL; drop --http, and it starts the "
                              "server itself");
    buf_printf(&json, "{%s", form_of(client)->fixed);
    json_build_put_string(&json, form_of(client)->url_key, span_of(entry->url));
    if (entry->token_variable != NULL || entry->token.len > 0)
        put_token(client, entry, &json);
    json_build_finish(&json);
    return edit_set(client->syntax, text, keys_with(target_section(target, SPAN_NONE), entry->name),
                    buf_view(&json), err);
}
