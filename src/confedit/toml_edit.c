/* Adds, replaces and removes one member. A line is added or removed with the line end before it,
 * so a text that lacks a last one stays that way. */
#include "confedit/toml.h"

#define AUTO_STATEMENTS AUTO(toml_statements_free)

/* How many parts of a statement's path agree with `keys`. */
static size_t shared_len(const struct toml_statement *statement, struct keys keys) {
    size_t len = 0;
    while (len < keys.len && len < statement->path.len &&
           strcmp(statement->path.items[len], keys.names[len]) == 0)
        len++;
    return len;
}

static const struct toml_statement *find_pair(const struct toml_statements *statements,
                                              struct keys keys) {
    for (size_t i = 0; i < statements->len; i++) {
        const struct toml_statement *pair = &statements->items[i];
        if (pair->kind != TOML_HEADER && pair->path.len == keys.len &&
            shared_len(pair, keys) == keys.len)
            return pair;
    }
    return NULL;
}

int toml_spelling(struct span text, struct keys keys, struct span *spelling, struct error *err) {
    AUTO_STATEMENTS struct toml_statements statements = {0};
    if (toml_parse(text, &statements, NULL, err) < 0)
        return -1;
    const struct toml_statement *pair = find_pair(&statements, keys);
    *spelling = pair != NULL ? pair->value : SPAN_NONE;
    return 0;
}

/* JSON's way of quoting serves, except for DEL. */
static void put_string(struct buf *out, struct span text) {
    buf_add_char(out, '"');
    for (const char *del; (del = span_find(text, 0x7F)) != NULL;) {
        json_put_escaped(out, span_between(text.ptr, del));
        buf_add_str(out, "\\u007f");
        text = span_between(del + 1, span_end(text));
    }
    json_put_escaped(out, text);
    buf_add_char(out, '"');
}

static void put_key(struct buf *out, const char *name) {
    if (name[0] != '\0' && name[strspn(name, TOML_BARE_KEY)] == '\0')
        buf_add_str(out, name);
    else
        put_string(out, span_of(name));
}

static void put_keys(struct buf *out, struct keys keys, size_t first) {
    for (size_t i = first; i < keys.len; i++) {
        buf_add_str(out, i > first ? "." : "");
        put_key(out, keys.names[i]);
    }
}

/* Returns how many there were. */
static size_t put_pairs(struct buf *out, struct span object, const char *lead,
                        const char *between) {
    struct span key;
    struct span value;
    size_t count = 0;
    for (struct json_cursor at = json_members(object); json_next_member(&at, &key, &value);) {
        AUTO_BUF struct buf name = {0};
        json_string(key, &name);
        buf_add_str(out, count++ > 0 ? between : lead);
        put_key(out, buf_str(&name));
        buf_add_str(out, " = ");
        toml_put_value(out, value);
    }
    return count;
}

void toml_put_value(struct buf *out, struct span json) {
    AUTO_BUF struct buf text = {.secret = true};
    if (json_string(json, &text)) {
        put_string(out, buf_view(&text));
    } else if (json_type(json) == JSON_OBJECT) {
        buf_add_char(out, '{');
        buf_add_str(out, put_pairs(out, json, " ", ", ") > 0 ? " }" : "}");
    } else if (json_type(json) == JSON_ARRAY) {
        struct span item;
        size_t count = 0;
        buf_add_char(out, '[');
        for (struct json_cursor at = json_items(json); json_next_item(&at, &item);) {
            buf_add_str(out, count++ > 0 ? ", " : "");
            toml_put_value(out, item);
        }
        buf_add_char(out, ']');
    } else {
        buf_add_span(out, json);
    }
}

static void put_pair(struct buf *out, struct keys keys, size_t first, struct span json) {
    put_keys(out, keys, first);
    buf_add_str(out, " = ");
    toml_put_value(out, json);
}

/* Each add_ function writes what is to be added, and returns where it goes or NULL. */

static const char *add_in_braces(const struct toml_statements *statements, struct keys keys,
                                 struct span json, struct buf *added) {
    for (size_t depth = keys.len - 1; depth > 0; depth--) {
        struct keys above = keys;
        above.len = depth;
        const struct toml_statement *table = find_pair(statements, above);
        if (table == NULL || table->value.ptr[0] != '{')
            continue;
        const char *at = NULL;
        for (const struct toml_statement *pair = table + 1;
             pair < statements->items + statements->len && pair->whole.ptr < span_end(table->value);
             pair++)
            at = pair->table_depth == depth ? span_end(pair->value) : at;
        buf_add_str(added, at != NULL ? ", " : "");
        put_pair(added, keys, depth, json);
        return at != NULL ? at : table->value.ptr + 1;
    }
    return NULL;
}

/* Behind the last line that belongs to the member's parent. */
static const char *add_line(struct span text, const struct toml_statements *statements,
                            struct keys keys, struct span json, struct buf *added) {
    for (size_t i = statements->len; i-- > 0;) {
        const struct toml_statement *line = &statements->items[i];
        size_t depth = line->kind == TOML_HEADER ? line->path.len : line->table_depth;
        if (line->kind == TOML_INLINE_PAIR || depth >= keys.len ||
            shared_len(line, keys) < keys.len - 1)
            continue;
        buf_add_str(added, layout_newline(text));
        buf_add_span(added, layout_indent(text, line->whole.ptr));
        put_pair(added, keys, depth, json);
        return span_end(line->whole);
    }
    return NULL;
}

const char *toml_add_table(struct span text, struct keys keys, struct span json,
                           struct buf *added) {
    const char *newline = layout_newline(text);
    bool is_empty = scan_begin(text).at == span_end(text);
    bool is_table = json_type(json) == JSON_OBJECT;
    struct keys header = keys;
    header.len -= !is_table || keys.starts_with_list;
    buf_printf(added, "%s%s%s", is_empty ? "" : newline, is_empty ? "" : newline,
               keys.starts_with_list ? "[[" : "[");
    put_keys(added, header, 0);
    buf_printf(added, "%s%s", keys.starts_with_list ? "]]" : "]", is_table ? "" : newline);
    if (is_table)
        put_pairs(added, json, newline, newline);
    else
        put_pair(added, keys, header.len, json);
    buf_add_str(added, is_empty ? newline : "");
    return layout_before_newline(text, span_end(text));
}

int toml_set(struct span text, struct keys keys, struct span json, struct buf *out,
             struct error *err) {
    AUTO_STATEMENTS struct toml_statements statements = {0};
    AUTO_BUF struct buf added = {.secret = true};
    if (toml_parse(text, &statements, NULL, err) < 0)
        return -1;
    const struct toml_statement *pair = find_pair(&statements, keys);
    if (pair != NULL) {
        toml_put_value(&added, json);
        layout_splice(text, pair->value, buf_view(&added), out);
        return buf_check(&added, err);
    }
    /* A server gets a table of its own; what is inside one gets a line. */
    bool wants_table = json_type(json) == JSON_OBJECT && keys.len <= 2;
    const char *at = add_in_braces(&statements, keys, json, &added);
    if (at == NULL && !wants_table)
        at = add_line(text, &statements, keys, json, &added);
    if (at == NULL)
        at = toml_add_table(text, keys, json, &added);
    layout_splice(text, span_between(at, at), buf_view(&added), out);
    return buf_check(&added, err);
}

struct span toml_lines_extent(struct span text, struct span lines, bool is_table) {
    const char *start = layout_line_start(text, lines.ptr);
    struct scan rest = {span_end(lines), span_end(text), NULL};
    const char *before = layout_before_newline(text, start);
    if (before == start && !scan_accept(&rest, "\r\n"))
        scan_accept(&rest, "\n");
    return span_between(is_table ? layout_before_newline(text, before) : before, rest.at);
}

/* A table goes with its pairs and the comments among them. */
static struct span line_extent(struct span text, const struct toml_statement *line,
                               const struct toml_statement *end) {
    struct span lines = line->whole;
    bool is_header = line->kind == TOML_HEADER;
    while (is_header && ++line < end && line->kind != TOML_HEADER)
        if (line->kind == TOML_PAIR)
            lines = span_between(lines.ptr, span_end(line->whole));
    return toml_lines_extent(text, lines, is_header);
}

int toml_remove(struct span text, struct keys keys, struct buf *out, struct error *err) {
    AUTO_STATEMENTS struct toml_statements statements = {0};
    if (toml_parse(text, &statements, NULL, err) < 0)
        return -1;
    const char *kept = text.ptr;
    for (size_t i = 0; i < statements.len; i++) {
        const struct toml_statement *statement = &statements.items[i];
        if (statement->whole.ptr < kept || shared_len(statement, keys) < keys.len)
            continue;
        struct span extent = statement->kind == TOML_INLINE_PAIR
                                 ? layout_with_comma(text, statement->whole)
                                 : line_extent(text, statement, statements.items + statements.len);
        if (extent.ptr > kept)
            buf_add_span(out, span_between(kept, extent.ptr));
        kept = span_end(extent);
    }
    buf_add_span(out, span_between(kept, span_end(text)));
    return 0;
}
