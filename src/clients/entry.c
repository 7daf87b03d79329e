/* Stanzas as JSON. */
#include "clients/entry.h"

#include "base/text.h"
#include "base/utf8.h"
#include "os/platform.h"

void texts_wipe(struct strv *texts) {
    for (size_t i = 0; i < texts->len; i++)
        wipe(texts->items[i], strlen(texts->items[i]));
    strv_free(texts);
}

void client_entry_free(struct client_entry *client_entry) {
    free(client_entry->name);
    texts_wipe(&client_entry->argv);
    texts_wipe(&client_entry->env);
    strv_free(&client_entry->forwarded);
    *client_entry = (struct client_entry){0};
}

void client_entries_free(struct client_entries *client_entries) {
    for (size_t i = 0; i < client_entries->len; i++)
        client_entry_free(&client_entries->items[i]);
    free(client_entries->items);
    *client_entries = (struct client_entries){0};
}

struct client_entry *client_entries_add(struct client_entries *client_entries, struct error *err) {
    struct client_entry *items =
        realloc(client_entries->items, (client_entries->len + 1) * sizeof *items);
    if (items == NULL) {
        error_format(err, "out of memory");
        return NULL;
    }
    client_entries->items = items;
    items[client_entries->len] = (struct client_entry){0};
    return &items[client_entries->len++];
}

static void put_list(struct buf *json, const char *key, const struct strv *list, size_t first) {
    buf_printf(json, "\"%s\":[", key);
    for (size_t i = first; i < list->len; i++) {
        buf_add_str(json, i > first ? "," : "");
        json_put_str(json, list->items[i]);
    }
    buf_add_char(json, ']');
}

static void put_env(const struct client_entry *client_entry, const struct client *client,
                    struct buf *json) {
    size_t references = client->reference != NULL ? client_entry->forwarded.len : 0;
    for (size_t i = 0; i < client_entry->env.len + references; i++) {
        bool is_set = i < client_entry->env.len;
        const char *text = is_set ? client_entry->env.items[i]
                                  : client_entry->forwarded.items[i - client_entry->env.len];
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
    buf_add_str(json, client_entry->env.len + references > 0 ? "}" : "");
}

static int check_texts(const struct strv *texts, struct error *err) {
    for (size_t i = 0; i < texts->len; i++)
        if (!utf8_is_valid(span_of(texts->items[i])))
            return error_set(err, "'%.*s' is not UTF-8, so a client's settings cannot hold it",
                             (int)strcspn(texts->items[i], "="), texts->items[i]);
    return strv_check(texts, err);
}

int client_entry_put(const struct client_entry *client_entry, const struct client *client,
                     struct buf *json, struct error *err) {
    if (check_texts(&client_entry->argv, err) < 0 || check_texts(&client_entry->env, err) < 0)
        return -1;
    buf_add_char(json, '{');
    if (client->command_holds_args) {
        put_list(json, "command", &client_entry->argv, 0);
    } else {
        buf_add_str(json, "\"command\":");
        json_put_str(json, client_entry->argv.items[0]);
        buf_add_char(json, ',');
        put_list(json, "args", &client_entry->argv, 1);
    }
    put_env(client_entry, client, json);
    if (client->forward_key != NULL && client_entry->forwarded.len > 0) {
        buf_add_char(json, ',');
        put_list(json, client->forward_key, &client_entry->forwarded, 0);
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

int client_entry_read(struct client_entry *client_entry, const struct client *client,
                      struct span key, struct span entry, struct error *err) {
    AUTO_BUF struct buf name = {0};
    json_string(key, &name);
    if ((client_entry->name = text_format("%s", buf_str(&name))) == NULL)
        return error_no_memory(err);
    struct span command = json_get(entry, "command");
    if (command.ptr == NULL)
        return error_set(err, "it starts no program here");
    if (json_type(command) != (client->command_holds_args ? JSON_ARRAY : JSON_STRING) ||
        !read_texts(command, &client_entry->argv) || client_entry->argv.len == 0 ||
        !read_texts(json_get(entry, "args"), &client_entry->argv) ||
        !read_env(json_get(entry, client_env_key(client)), &client_entry->env) ||
        (client->forward_key != NULL &&
         !read_texts(json_get(entry, client->forward_key), &client_entry->forwarded)))
        return error_set(err, "its entry has an old or unknown form");
    return strv_check(&client_entry->argv, err) < 0 ? -1 : strv_check(&client_entry->env, err);
}

bool client_entry_is_ours(const struct client_entry *client_entry) {
    if (client_entry->argv.len == 0)
        return false;
    const char *command = client_entry->argv.items[0];
    struct error ignored;
    AUTO_FREE char *own = platform_own_path(&ignored);
    return strcmp(command, "mcp-box") == 0 || text_ends(command, "/mcp-box") ||
           (own != NULL && strcmp(command, own) == 0);
}

bool entry_is_ours(const struct client *client, struct span entry) {
    AUTO_CLIENT_ENTRY struct client_entry client_entry = {0};
    struct error ignored;
    client_entry_read(&client_entry, client, SPAN_NONE, entry, &ignored);
    return client_entry_is_ours(&client_entry);
}
