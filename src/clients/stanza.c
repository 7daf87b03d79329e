/* Stanzas as JSON. */
#include "clients/stanza.h"

#include "base/text.h"
#include "base/utf8.h"
#include "host/platform.h"

void texts_wipe(struct strv *texts) {
    for (size_t i = 0; i < texts->len; i++)
        wipe(texts->items[i], strlen(texts->items[i]));
    strv_free(texts);
}

void stanza_free(struct stanza *stanza) {
    free(stanza->name);
    texts_wipe(&stanza->argv);
    texts_wipe(&stanza->env);
    strv_free(&stanza->forwarded);
    *stanza = (struct stanza){0};
}

void stanzas_free(struct stanzas *stanzas) {
    for (size_t i = 0; i < stanzas->len; i++)
        stanza_free(&stanzas->items[i]);
    free(stanzas->items);
    *stanzas = (struct stanzas){0};
}

struct stanza *stanzas_add(struct stanzas *stanzas, struct error *err) {
    struct stanza *items = realloc(stanzas->items, (stanzas->len + 1) * sizeof *items);
    if (items == NULL) {
        error_format(err, "out of memory");
        return NULL;
    }
    stanzas->items = items;
    items[stanzas->len] = (struct stanza){0};
    return &items[stanzas->len++];
}

static void put_list(struct buf *json, const char *key, const struct strv *list, size_t first) {
    buf_printf(json, "\"%s\":[", key);
    for (size_t i = first; i < list->len; i++) {
        buf_add_str(json, i > first ? "," : "");
        json_put_str(json, list->items[i]);
    }
    buf_add_char(json, ']');
}

static void put_env(const struct stanza *stanza, const struct app *app, struct buf *json) {
    size_t references = app->reference != NULL ? stanza->forwarded.len : 0;
    for (size_t i = 0; i < stanza->env.len + references; i++) {
        bool is_set = i < stanza->env.len;
        const char *text =
            is_set ? stanza->env.items[i] : stanza->forwarded.items[i - stanza->env.len];
        size_t name_len = strcspn(text, "=");
        if (i == 0)
            buf_printf(json, ",\"%s\":", app_env_key(app));
        buf_add_char(json, i == 0 ? '{' : ',');
        json_put_string(json, (struct span){text, name_len});
        buf_add_str(json, ":\"");
        buf_add_str(json, is_set ? "" : app->reference);
        json_put_escaped(json, span_of(is_set ? text + name_len + 1 : text));
        buf_add_str(json, is_set ? "\"" : "}\"");
    }
    buf_add_str(json, stanza->env.len + references > 0 ? "}" : "");
}

static int check_texts(const struct strv *texts, struct error *err) {
    for (size_t i = 0; i < texts->len; i++)
        if (!utf8_is_valid(span_of(texts->items[i])))
            return error_set(err, "'%.*s' is not UTF-8, so a client's settings cannot hold it",
                             (int)strcspn(texts->items[i], "="), texts->items[i]);
    return strv_check(texts, err);
}

int stanza_put(const struct stanza *stanza, const struct app *app, struct buf *json,
               struct error *err) {
    if (check_texts(&stanza->argv, err) < 0 || check_texts(&stanza->env, err) < 0)
        return -1;
    buf_add_char(json, '{');
    if (app->command_holds_args) {
        put_list(json, "command", &stanza->argv, 0);
    } else {
        buf_add_str(json, "\"command\":");
        json_put_str(json, stanza->argv.items[0]);
        buf_add_char(json, ',');
        put_list(json, "args", &stanza->argv, 1);
    }
    put_env(stanza, app, json);
    if (app->forward_key != NULL && stanza->forwarded.len > 0) {
        buf_add_char(json, ',');
        put_list(json, app->forward_key, &stanza->forwarded, 0);
    }
    if (app->fixed != NULL)
        buf_printf(json, ",%s", app->fixed);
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

int stanza_read(struct stanza *stanza, const struct app *app, struct span key, struct span entry,
                struct error *err) {
    AUTO_BUF struct buf name = {0};
    json_string(key, &name);
    if ((stanza->name = text_format("%s", buf_str(&name))) == NULL)
        return error_no_memory(err);
    struct span command = json_get(entry, "command");
    if (command.ptr == NULL)
        return error_set(err, "it starts no program here");
    if (json_type(command) != (app->command_holds_args ? JSON_ARRAY : JSON_STRING) ||
        !read_texts(command, &stanza->argv) || stanza->argv.len == 0 ||
        !read_texts(json_get(entry, "args"), &stanza->argv) ||
        !read_env(json_get(entry, app_env_key(app)), &stanza->env) ||
        (app->forward_key != NULL &&
         !read_texts(json_get(entry, app->forward_key), &stanza->forwarded)))
        return error_set(err, "its entry has an old or unknown form");
    return strv_check(&stanza->argv, err) < 0 ? -1 : strv_check(&stanza->env, err);
}

bool stanza_is_ours(const struct stanza *stanza) {
    if (stanza->argv.len == 0)
        return false;
    const char *command = stanza->argv.items[0];
    struct error ignored;
    AUTO_FREE char *own = platform_own_path(&ignored);
    return strcmp(command, "mcp-box") == 0 || text_ends(command, "/mcp-box") ||
           (own != NULL && strcmp(command, own) == 0);
}

bool entry_is_ours(const struct app *app, struct span entry) {
    AUTO_STANZA struct stanza stanza = {0};
    struct error ignored;
    stanza_read(&stanza, app, SPAN_NONE, entry, &ignored);
    return stanza_is_ours(&stanza);
}
