#include "confedit/edit.h"

#include "confedit/jsonc.h"
#include "confedit/toml.h"

struct keys keys_with(struct keys keys, const char *name) {
    if (keys.len == KEYS_MAX)
        abort();
    keys.names[keys.len++] = name;
    return keys;
}

struct span keys_follow(struct span json, struct keys keys) {
    for (size_t i = 0; i < keys.len; i++)
        json = json_get(json, keys.names[i]);
    return json;
}

static bool is_within(struct span a, struct span b) {
    struct span key;
    struct span value;
    for (struct json_cursor at = json_members(a); json_next_member(&at, &key, &value);) {
        AUTO_BUF struct buf name = {0};
        json_string(key, &name);
        if (!edit_same(value, json_get(b, buf_str(&name))))
            return false;
    }
    return true;
}

static size_t count_parts(struct json_cursor at) {
    size_t count = 0;
    for (struct span part; json_next_item(&at, &part);)
        count++;
    return count;
}

bool edit_same(struct span a, struct span b) {
    if (span_equals(a, b))
        return true;
    if (json_type(a) != json_type(b))
        return false;
    if (json_type(a) == JSON_OBJECT)
        return count_parts(json_members(a)) == count_parts(json_members(b)) && is_within(a, b);
    if (json_type(a) == JSON_ARRAY) {
        struct json_cursor rest = json_items(b);
        struct span item;
        struct span other;
        for (struct json_cursor at = json_items(a); json_next_item(&at, &item);)
            if (!json_next_item(&rest, &other) || !edit_same(item, other))
                return false;
        return !json_next_item(&rest, &other);
    }
    AUTO_BUF struct buf first = {.secret = true};
    AUTO_BUF struct buf second = {.secret = true};
    return json_string(a, &first) && json_string(b, &second) && !first.failed && !second.failed &&
           span_equals(buf_view(&first), buf_view(&second));
}

int edit_read(enum syntax syntax, struct span text, struct buf *json, struct error *err) {
    if (span_starts(text, "\xFF\xFE") || span_starts(text, "\xFE\xFF"))
        return error_set(err, "it is UTF-16, not UTF-8");
    if (text.ptr == NULL)
        text = span_of("");
    int result =
        syntax == SYNTAX_TOML ? toml_read(text, json, err) : jsonc_read(syntax, text, json, err);
    return result < 0 ? -1 : buf_check(json, err);
}

int edit_spelling(enum syntax syntax, struct span text, struct keys keys, struct span *spelling,
                  struct error *err) {
    *spelling = SPAN_NONE;
    return syntax == SYNTAX_TOML ? toml_spelling(text, keys, spelling, err)
                                 : jsonc_spelling(syntax, text, keys, spelling, err);
}

/* Takes the draft if it parses and, given `expected`, has that at `keys`. */
static int accept_draft(enum syntax syntax, struct buf *text, struct buf *draft, struct keys keys,
                        const struct span *expected, struct error *err) {
    AUTO_BUF struct buf json = {.secret = true};
    if (buf_check(draft, err) < 0)
        return -1;
    if (edit_read(syntax, buf_view(draft), &json, err) < 0 ||
        (expected != NULL && !edit_same(keys_follow(buf_view(&json), keys), *expected)))
        return error_set(err, "'%s' cannot be changed safely in a file of this layout",
                         keys.names[keys.len - 1]);
    struct buf old = *text;
    *text = *draft;
    *draft = old;
    return 0;
}

int edit_set(enum syntax syntax, struct buf *text, struct keys keys, struct span json,
             struct error *err) {
    AUTO_BUF struct buf draft = {.secret = true};
    int result = syntax == SYNTAX_TOML ? toml_set(buf_view(text), keys, json, &draft, err)
                                       : jsonc_set(syntax, buf_view(text), keys, json, &draft, err);
    return result < 0 ? -1 : accept_draft(syntax, text, &draft, keys, &json, err);
}

int edit_respell(enum syntax syntax, struct buf *text, struct keys keys, struct span spelling,
                 struct error *err) {
    struct span old;
    if (edit_spelling(syntax, buf_view(text), keys, &old, err) < 0)
        return -1;
    if (old.ptr == NULL)
        return error_set(err, "'%s' is missing", keys.names[keys.len - 1]);
    AUTO_BUF struct buf draft = {.secret = true};
    layout_splice(buf_view(text), old, spelling, &draft);
    return accept_draft(syntax, text, &draft, keys, NULL, err);
}

int edit_remove(enum syntax syntax, struct buf *text, struct keys keys, struct error *err) {
    AUTO_BUF struct buf draft = {.secret = true};
    int result = syntax == SYNTAX_TOML ? toml_remove(buf_view(text), keys, &draft, err)
                                       : jsonc_remove(syntax, buf_view(text), keys, &draft, err);
    return result < 0 ? -1 : accept_draft(syntax, text, &draft, keys, &SPAN_NONE, err);
}
