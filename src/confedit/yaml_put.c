#include "confedit/yaml_put.h"

#include <strings.h>

#include "base/utf8.h"
#include "confedit/layout.h"

/* Whether every reader, of YAML 1.1 too, takes it for this very text without quotes. */
static bool can_be_plain(const struct buf *text) {
    static const char *const keywords[] = {"y",   "n",    "yes",   "no",  "on",
                                           "off", "true", "false", "null"};
    const char *word = buf_str(text);
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (strcasecmp(word, keywords[i]) == 0)
            return false;
    return strspn(word + min_size(strspn(word, "-"), 2), LETTERS "/") > 0 &&
           strspn(word, ALNUM "_-./@=") == text->len;
}

bool yaml_needs_escape(uint32_t code) {
    return (code >= 0x7F && code <= 0x9F) || code == 0x2028 || code == 0x2029 || code == 0xFEFF ||
           code == 0xFFFE || code == 0xFFFF;
}

/* JSON's way of quoting serves, but YAML allows fewer characters as they are. */
static void put_quoted(struct buf *out, struct span text) {
    buf_add_char(out, '"');
    while (text.len > 0) {
        uint32_t code = UTF8_REPLACEMENT;
        size_t len = utf8_decode(text, &code);
        if (yaml_needs_escape(code))
            buf_printf(out, "\\u%04x", (unsigned)code);
        else
            layout_put_code(out, code);
        text = span_skip(text, len > 0 ? len : 1);
    }
    buf_add_char(out, '"');
}

static void put_scalar(struct buf *out, struct span json) {
    AUTO_BUF struct buf text = {.secret = true};
    if (!json_string(json, &text))
        buf_add_span(out, json);
    else if (can_be_plain(&text))
        buf_add_span(out, buf_view(&text));
    else
        put_quoted(out, buf_view(&text));
}

void yaml_put_flow(struct buf *out, struct span json) {
    struct span key;
    struct span part;
    size_t count = 0;
    if (json_type(json) != JSON_ARRAY && json_type(json) != JSON_OBJECT) {
        put_scalar(out, json);
        return;
    }
    buf_add_char(out, json.ptr[0]);
    for (struct json_cursor at = json_items(json); json_next_item(&at, &part);) {
        buf_add_str(out, count++ > 0 ? ", " : "");
        yaml_put_flow(out, part);
    }
    for (struct json_cursor at = json_members(json); json_next_member(&at, &key, &part);) {
        buf_add_str(out, count++ > 0 ? ", " : "");
        put_scalar(out, key);
        buf_add_str(out, ": ");
        yaml_put_flow(out, part);
    }
    buf_add_char(out, span_end(json)[-1]);
}

static bool has_members(struct span json) {
    struct span key;
    struct span value;
    struct json_cursor at = json_members(json);
    return json_next_member(&at, &key, &value);
}

static void put_break(struct buf *out, struct yaml_lines lines) {
    buf_printf(out, "%s%*s", lines.newline, (int)lines.column, "");
}

void yaml_put_after_key(struct buf *out, struct span json, struct yaml_lines lines) {
    struct span first;
    struct json_cursor items = json_items(json);
    if (has_members(json) || (json_next_item(&items, &first) && has_members(first))) {
        lines.column += lines.step;
        yaml_put_lines(out, json, lines);
    } else {
        buf_add_char(out, ' ');
        yaml_put_flow(out, json);
    }
}

/* Starts where the first key goes. */
static void put_members(struct buf *out, struct span object, struct yaml_lines lines) {
    struct span key;
    struct span value;
    size_t count = 0;
    for (struct json_cursor at = json_members(object); json_next_member(&at, &key, &value);) {
        if (count++ > 0)
            put_break(out, lines);
        put_scalar(out, key);
        buf_add_char(out, ':');
        yaml_put_after_key(out, value, lines);
    }
}

void yaml_put_lines(struct buf *out, struct span json, struct yaml_lines lines) {
    struct span item;
    if (has_members(json)) {
        put_break(out, lines);
        put_members(out, json, lines);
    }
    struct yaml_lines inside = {lines.newline, lines.column + strlen("- "), lines.step};
    for (struct json_cursor at = json_items(json); json_next_item(&at, &item);) {
        put_break(out, lines);
        buf_add_str(out, "- ");
        if (has_members(item))
            put_members(out, item, inside);
        else
            yaml_put_flow(out, item);
    }
}
