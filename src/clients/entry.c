/* Entries as JSON. */
#include "clients/entry.h"

#include "base/text.h"
#include "base/utf8.h"
#include "os/platform.h"

void client_entry_free(struct client_entry *entry) {
    free(entry->name);
    texts_wipe(&entry->argv);
    texts_wipe(&entry->env);
    strv_free(&entry->forwarded);
    *entry = (struct client_entry){0};
}

void client_entries_free(struct client_entries *entries) {
    for (size_t i = 0; i < entries->len; i++)
        client_entry_free(&entries->items[i]);
    free(entries->items);
    *entries = (struct client_entries){0};
}

static void put_list(struct buf *json, const char *key, const struct strv *list, size_t first) {
    buf_printf(json, "\"%s\":[", key);
    for (size_t i = first; i < list->len; i++) {
        buf_add_str(json, i > first ? "," : "");
        json_put_str(json, list->items[i]);
    }
    buf_add_char(json, ']');
}

static void put_env(const struct client_entry *entry, const struct client *client,
                    struct buf *json) {
    size_t references = client->reference != NULL ? entry->forwarded.len : 0;
    for (size_t i = 0; i < entry->env.len + references; i++) {
        bool is_set = i < entry->env.len;
        const char *text =
            is_set ? entry->env.items[i] : entry->forwarded.items[i - entry->env.len];
        size_t name_len = strcspn(text, "=");
        if (i == 0)
            buf_printf(json, ",\"%s\":", client_env_key(client));
        buf_add_char(json, i == 0 ? '{' : ',');
        json_put_string(json, (struct span){text, name_len});
        buf_add_str(json, ":\"");
        buf_add_str(json, is_set ? "" : client->reference);
        json_put_escaped(json, span_of(is_set ? text + name_len + 1 : text));
        buf_add_str(json, is_set ? "\"" : "}\"");
    }
    buf_add_str(json, entry->env.len + references > 0 ? "}" : "");
}

static int check_texts(const struct strv *texts, struct error *err) {
    for (size_t i = 0; i < texts->len; i++)
        if (!utf8_is_valid(span_of(texts->items[i])))
            return error_set(err, "'%.*s' is not UTF-8, so a client's settings cannot hold it",
                             (int)strcspn(texts->items[i], "="), texts->items[i]);
    return 0;
}

int client_entry_put(const struct client_entry *entry, const struct client *client,
                     struct buf *json, struct error *err) {
    if (check_texts(&entry->argv, err) < 0)
        return -1;
    if (check_texts(&entry->env, err) < 0)
        return -1;
    buf_add_char(json, '{');
    if (client->command_holds_args) {
        put_list(json, "command", &entry->argv, 0);
    } else {
        buf_add_str(json, "\"command\":");
        json_put_str(json, entry->argv.items[0]);
        buf_add_char(json, ',');
        put_list(json, "args", &entry->argv, 1);
    }
    put_env(entry, client, json);
    if (client->forward_key != NULL && entry->forwarded.len > 0) {
        buf_add_char(json, ',');
        put_list(json, client->forward_key, &entry->forwarded, 0);
    }
    if (client->fixed != NULL)
        buf_printf(json, ",%s", client->fixed);
    buf_add_char(json, '}');
    return buf_check(json, err);
}

/* Appends a string, or a number or truth value as it is spelled. */
static bool read_text(struct span value, struct buf *text) {
    if (json_type(value) == JSON_NUMBER || json_type(value) == JSON_BOOL)
        buf_add_span(text, value);
    else if (!json_string(value, text))
        return false;
    return !text->failed && strlen(buf_str(text)) == text->len;
}

/* One text, or an array of them. */
static bool read_texts(struct span value, struct strv *list) {
    struct json_cursor at = json_items(value);
    bool is_list = json_type(value) == JSON_ARRAY;
    while (is_list ? json_next_item(&at, &value) : value.ptr != NULL) {
        AUTO_BUF struct buf text = {.secret = true};
        if (!read_text(value, &text))
            return false;
        strv_add(list, buf_str(&text));
        value = SPAN_NONE;
    }
    return true;
}

static bool read_env(struct span object, struct strv *env) {
    struct span key;
    struct span value;
    for (struct json_cursor at = json_members(object); json_next_member(&at, &key, &value);) {
        AUTO_BUF struct buf text = {.secret = true};
        if (json_type(value) == JSON_NULL)
            continue;
        json_string(key, &text);
        buf_add_char(&text, '=');
        if (!read_text(value, &text))
            return false;
        strv_add(env, buf_str(&text));
    }
    return true;
}

static bool read_members(struct client_entry *entry, const struct client *client,
                         struct span entry_json) {
    struct span command = json_get(entry_json, "command");
    if (json_type(command) != (client->command_holds_args ? JSON_ARRAY : JSON_STRING))
        return false;
    if (!read_texts(command, &entry->argv) || entry->argv.len == 0)
        return false;
    if (!read_texts(json_get(entry_json, "args"), &entry->argv))
        return false;
    if (!read_env(json_get(entry_json, client_env_key(client)), &entry->env))
        return false;
    return client->forward_key == NULL ||
           read_texts(json_get(entry_json, client->forward_key), &entry->forwarded);
}

int client_entry_read(struct client_entry *entry, const struct client *client, struct span key,
                      struct span entry_json, struct error *err) {
    AUTO_BUF struct buf name = {0};
    json_string(key, &name);
    entry->name = buf_take(&name);
    if (json_get(entry_json, "command").ptr == NULL)
        return error_set(err, "it starts no program here");
    if (!read_members(entry, client, entry_json))
        return error_set(err, "its entry has an old or unknown form");
    return 0;
}

bool client_entry_is_ours(const struct client_entry *entry) {
    if (entry->argv.len == 0)
        return false;
    const char *command = entry->argv.items[0];
    AUTO_FREE char *own = platform_own_path(NULL);
    return strcmp(command, "mcp-box") == 0 || text_ends(command, "/mcp-box") ||
           (own != NULL && strcmp(command, own) == 0);
}

bool entry_is_ours(const struct client *client, struct span entry_json) {
    AUTO_CLIENT_ENTRY struct client_entry entry = {0};
    client_entry_read(&entry, client, SPAN_NONE, entry_json, NULL);
    return client_entry_is_ours(&entry);
}
