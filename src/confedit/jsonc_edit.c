/* Adds, replaces and removes one member, in the layout of the text around it. */
#include "confedit/jsonc.h"

#include "base/text.h"

struct style {
    const char *newline; /* NULL writes all on one line */
    struct span indent;  /* of the member's own line */
    struct span step;
};

static void put_break(struct buf *out, const struct style *style, size_t level) {
    if (style->newline == NULL)
        return;
    buf_add_str(out, style->newline);
    buf_add_span(out, style->indent);
    while (level-- > 0)
        buf_add_span(out, style->step);
}

/* An object has a line for each member; an array has one line. */
static void put_value(struct buf *out, struct span json, const struct style *style, size_t level) {
    struct span key;
    struct span part;
    size_t count = 0;
    if (json_type(json) != JSON_ARRAY && json_type(json) != JSON_OBJECT) {
        buf_add_span(out, json);
        return;
    }
    buf_add_char(out, json.ptr[0]);
    for (struct json_cursor at = json_items(json); json_next_item(&at, &part);) {
        buf_add_str(out, count++ > 0 ? ", " : "");
        put_value(out, part, &(struct style){0}, 0);
    }
    for (struct json_cursor at = json_members(json); json_next_member(&at, &key, &part);) {
        buf_add_str(out, count++ == 0 ? "" : style->newline != NULL ? "," : ", ");
        put_break(out, style, level + 1);
        buf_printf(out, "%.*s: ", SPAN_ARG(key));
        put_value(out, part, style, level + 1);
    }
    if (count > 0 && json_type(json) == JSON_OBJECT)
        put_break(out, style, level);
    buf_add_char(out, span_end(json)[-1]);
}

/* Writes keys.names[depth], with the objects that lead from it to the value. */
static void put_member(struct buf *out, struct keys keys, size_t depth, struct span json,
                       const struct style *style) {
    for (size_t i = depth; i < keys.len; i++) {
        json_put_str(out, keys.names[i]);
        buf_add_str(out, i + 1 < keys.len ? ": {" : ": ");
        if (i + 1 < keys.len)
            put_break(out, style, i - depth + 1);
    }
    put_value(out, json, style, keys.len - 1 - depth);
    for (size_t level = keys.len - 1 - depth; level > 0; level--) {
        put_break(out, style, level - 1);
        buf_add_char(out, '}');
    }
}

/* The indent of the first indented line that is not the inside of a comment. */
static struct span step_of(struct span text) {
    for (struct span line; text_split(&text, '\n', &line);) {
        struct span words = text_trim(line);
        struct span indent = layout_indent(line, span_end(line));
        if (words.len > 0 && indent.len > 0 && words.ptr[0] != '*')
            return indent;
    }
    return span_of("  ");
}

/* The first or last line end among blanks and comments, but not inside one; or NULL. */
static const char *find_line_end(enum syntax syntax, struct span blanks, bool last) {
    struct scan scan = {blanks.ptr, span_end(blanks), NULL};
    const char *found = NULL;
    do {
        const char *here = scan.at;
        while ((last || found == NULL) &&
               (scan_accept(&scan, "\r\n") || scan_accept(&scan, "\n"))) {
            found = here;
            here = scan.at;
        }
    } while (jsonc_skip_blank(syntax, &scan));
    return found;
}

static void append_member(enum syntax syntax, struct span text, const struct jsonc_place *place,
                          struct keys keys, struct span json, struct buf *out) {
    const struct jsonc_member *last = &place->before;
    const char *after = last->comma != NULL ? last->comma + 1 : span_end(last->value);
    const char *line_end =
        find_line_end(syntax, span_between(after, span_end(place->object) - 1), false);
    struct style style = {line_end != NULL ? layout_newline(text) : NULL,
                          layout_indent(text, last->start), step_of(text)};
    const char *at = line_end != NULL ? line_end : after;
    buf_add_span(out, span_between(text.ptr, after));
    buf_add_str(out, last->comma == NULL ? "," : "");
    buf_add_span(out, span_between(after, at));
    buf_add_str(out, line_end == NULL ? " " : "");
    put_break(out, &style, 0);
    put_member(out, keys, place->depth, json, &style);
    buf_add_str(out, last->comma != NULL ? "," : "");
    buf_add_span(out, span_between(at, span_end(text)));
}

static void fill_object(enum syntax syntax, struct span text, const struct jsonc_place *place,
                        struct keys keys, struct span json, struct buf *out) {
    const char *closer = span_end(place->object) - 1;
    const char *line_end = find_line_end(syntax, span_between(place->object.ptr + 1, closer), true);
    struct style outer = {layout_newline(text), layout_indent(text, place->object.ptr),
                          step_of(text)};
    AUTO_BUF struct buf indent = {0};
    buf_printf(&indent, "%.*s%.*s", SPAN_ARG(outer.indent), SPAN_ARG(outer.step));
    struct style inner = {outer.newline, buf_view(&indent), outer.step};
    const char *at = line_end != NULL ? line_end : closer;
    buf_add_span(out, span_between(text.ptr, at));
    put_break(out, &inner, 0);
    put_member(out, keys, place->depth, json, &inner);
    if (line_end == NULL)
        put_break(out, &outer, 0);
    buf_add_span(out, span_between(at, span_end(text)));
}

static void start_text(struct span text, struct keys keys, struct span json, struct buf *out) {
    struct style style = {layout_newline(text), span_of("  "), span_of("  ")};
    buf_add_span(out, text);
    if (layout_line_start(text, span_end(text)) != span_end(text))
        buf_add_str(out, style.newline);
    buf_add_char(out, '{');
    put_break(out, &style, 0);
    put_member(out, keys, 0, json, &style);
    buf_printf(out, "%s}%s", style.newline, style.newline);
}

int jsonc_set(enum syntax syntax, struct span text, struct keys keys, struct span json,
              struct buf *out, struct error *err) {
    struct jsonc_place place;
    if (jsonc_locate(syntax, text, keys, &place, err) < 0)
        return -1;
    if (place.object.ptr == NULL) {
        start_text(text, keys, json, out);
    } else if (place.found.start != NULL) {
        struct span indent = layout_indent(text, place.found.start);
        bool starts_line = span_end(indent) == place.found.start;
        struct style style = {starts_line ? layout_newline(text) : NULL, indent, step_of(text)};
        buf_add_span(out, span_between(text.ptr, place.found.value.ptr));
        put_value(out, json, &style, 0);
        buf_add_span(out, span_between(span_end(place.found.value), span_end(text)));
    } else if (place.before.start != NULL) {
        append_member(syntax, text, &place, keys, json, out);
    } else {
        fill_object(syntax, text, &place, keys, json, out);
    }
    return 0;
}

/* The member and its comma, with the line that they have to themselves or the space before. */
static struct span extent_of(struct span text, const struct jsonc_place *place) {
    const struct jsonc_member *member = &place->found;
    const char *start = member->start;
    const char *end = member->comma != NULL ? member->comma + 1 : span_end(member->value);
    struct span inside = span_between(place->object.ptr + 1, span_end(place->object) - 1);
    if (span_equals(text_trim(inside), span_between(start, end)))
        return inside;
    struct span indent = layout_indent(text, start);
    struct scan rest = {end, span_end(text), NULL};
    scan_run(&rest, " \t");
    if (span_end(indent) != start)
        return span_between(start[-1] == ' ' ? start - 1 : start, end);
    bool ends_line = scan_sees(&rest, "\n") || scan_sees(&rest, "\r\n");
    return ends_line ? span_between(layout_before_newline(text, indent.ptr), end)
                     : span_between(start, rest.at);
}

int jsonc_remove(enum syntax syntax, struct span text, struct keys keys, struct buf *out,
                 struct error *err) {
    struct jsonc_place place;
    if (jsonc_locate(syntax, text, keys, &place, err) < 0)
        return -1;
    if (place.found.start == NULL) {
        buf_add_span(out, text);
        return 0;
    }
    struct span extent = extent_of(text, &place);
    if (place.found.comma == NULL && place.before.comma != NULL) {
        buf_add_span(out, span_between(text.ptr, place.before.comma));
        text = span_between(place.before.comma + 1, span_end(text));
    }
    layout_splice(text, extent, SPAN_NONE, out);
    return 0;
}
