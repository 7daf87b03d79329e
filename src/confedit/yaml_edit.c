/* Adds, replaces and removes one member. A line is added or removed with the line end before it,
 * so a text that lacks a last one stays that way. */
#include "confedit/yaml_edit.h"

#include "base/text.h"
#include "confedit/yaml_put.h"
#include "confedit/yaml_tree.h"

#define USUAL_STEP 2

/* A value, and the key that it stands behind. `key` is NULL at the top and for a list's item. */
struct member {
    const struct yaml_value *holder;
    size_t index; /* among the holder's parts: of the key, or of the item */
    const struct yaml_value *key;
    const struct yaml_value *value;
};

/* How far a way of keys leads. */
struct place {
    struct span text;
    struct yaml_value *top;
    size_t depth;        /* how many of the keys were found */
    struct member found; /* by the last of those */
    struct member above; /* by the one before */
};

#define AUTO_PLACE AUTO(place_free)

static void place_free(struct place *place) {
    yaml_value_drop(&place->top);
}

/* `value` is NULL in the result if there is none. */
static struct member find_member(const struct yaml_value *holder, struct keys keys, size_t depth) {
    const char *name = keys.names[depth];
    bool is_item = keys_picks_item(keys, depth);
    if (holder->kind != (is_item ? YAML_VALUE_LIST : YAML_VALUE_MAPPING))
        return (struct member){0};
    for (size_t i = 0; i < holder->len; i += is_item ? 1 : 2) {
        struct span json = buf_view(&holder->parts[i]->json);
        if (is_item && keys_item_is(json, name))
            return (struct member){holder, i, NULL, holder->parts[i]};
        if (!is_item && json_string_is(json, name))
            return (struct member){holder, i, holder->parts[i], holder->parts[i + 1]};
    }
    return (struct member){0};
}

static int locate(struct span text, struct keys keys, struct place *place, struct error *err) {
    place->text = text;
    if (yaml_tree_parse(text, &place->top, err) < 0)
        return -1;
    place->found.value = place->top;
    for (; place->top != NULL && place->depth < keys.len; place->depth++) {
        struct member next = find_member(place->found.value, keys, place->depth);
        if (next.value == NULL)
            break;
        place->above = place->found;
        place->found = next;
    }
    return 0;
}

int yaml_edit_read(struct span text, struct buf *json, struct error *err) {
    AUTO_YAML_VALUE struct yaml_value *top = NULL;
    if (yaml_tree_parse(text, &top, err) < 0)
        return -1;
    buf_add_str(json, top != NULL ? buf_str(&top->json) : "{}");
    return 0;
}

/* From behind the key's colon to the value's end. SPAN_NONE if no colon follows the key. */
static struct span after_colon(struct span text, struct member member) {
    if (member.key == NULL)
        return SPAN_NONE;
    struct scan scan = {span_end(member.key->text), span_end(text), NULL};
    scan_run(&scan, " \t");
    if (!scan_accept(&scan, ":") || scan.at > span_end(member.value->text))
        return SPAN_NONE;
    return span_between(scan.at, span_end(member.value->text));
}

int yaml_edit_spelling(struct span text, struct keys keys, struct span *spelling,
                       struct error *err) {
    AUTO_PLACE struct place place = {0};
    if (locate(text, keys, &place, err) < 0)
        return -1;
    *spelling = place.depth == keys.len ? after_colon(text, place.found) : SPAN_NONE;
    return 0;
}

static const char *line_end(struct span text, const char *at) {
    const char *end = span_find(span_between(at, span_end(text)), '\n');
    return end == NULL ? span_end(text) : end > at && end[-1] == '\r' ? end - 1 : end;
}

/* Of the keys or dashes of what is laid out in lines. */
static size_t column_of(struct span text, const struct yaml_value *block) {
    const char *at = block->dash != NULL ? block->dash : block->parts[0]->text.ptr;
    return (size_t)(at - layout_line_start(text, at));
}

/* The indent of the first mapping inside the top one. */
static size_t step_of(const struct place *place) {
    const struct yaml_value *top = place->top;
    for (size_t i = 1; top != NULL && top->is_block && i < top->len; i += 2) {
        const struct yaml_value *inner = top->parts[i];
        if (inner->kind == YAML_VALUE_MAPPING && inner->is_block &&
            column_of(place->text, inner) > column_of(place->text, top))
            return column_of(place->text, inner) - column_of(place->text, top);
    }
    return USUAL_STEP;
}

/* `block` may be NULL, for the left margin. */
static struct yaml_lines lines_of(const struct place *place, const struct yaml_value *block) {
    return (struct yaml_lines){layout_newline(place->text),
                               block != NULL ? column_of(place->text, block) : 0, step_of(place)};
}

/* Each function that writes what is to go into the text returns the part that it takes the place
 * of, or SPAN_NONE if it knows no way. */

static struct span replace(const struct place *place, struct span json, struct buf *added) {
    struct member old = place->found;
    struct span spelling = after_colon(place->text, old);
    struct span item;
    struct json_cursor items = json_items(json);
    if (old.value->dash != NULL && json_next_item(&items, &item)) {
        yaml_put_lines(added, json, lines_of(place, old.value));
        const char *line = layout_line_start(place->text, old.value->dash);
        return span_between(layout_before_newline(place->text, line), span_end(old.value->text));
    }
    if (old.value->is_block && old.key != NULL) {
        yaml_put_after_key(added, json, lines_of(place, old.holder));
        return spelling;
    }
    buf_add_str(added, old.value->text.len == 0 ? " " : "");
    yaml_put_flow(added, json);
    return old.value->text;
}

/* Here and below, `addition` is an object with one member, or an array with one item. */
static struct span start_text(const struct place *place, struct span addition, struct buf *added) {
    AUTO_BUF struct buf lines = {.secret = true};
    struct span text = place->text;
    const char *newline = layout_newline(text);
    yaml_put_lines(&lines, addition, lines_of(place, NULL));
    bool is_at_margin = layout_line_start(text, span_end(text)) == span_end(text);
    buf_add_span(added, span_skip(buf_view(&lines), is_at_margin ? strlen(newline) : 0));
    buf_add_str(added, newline);
    return (struct span){span_end(text), 0};
}

/* Takes the place of nothing, null, {} or [] behind a key. A comment stays on the key's line. */
static struct span fill(const struct place *place, struct span addition, struct buf *added) {
    struct span old = after_colon(place->text, place->found);
    if (old.ptr == NULL)
        return SPAN_NONE;
    const char *end = line_end(place->text, span_end(old));
    struct yaml_lines lines = lines_of(place, place->found.holder);
    lines.column += lines.step;
    buf_add_span(added, span_between(span_end(old), end));
    yaml_put_lines(added, addition, lines);
    return span_between(old.ptr, end);
}

static struct span add_in_brackets(const struct yaml_value *holder, struct span addition,
                                   struct buf *added) {
    AUTO_BUF struct buf flow = {.secret = true};
    yaml_put_flow(&flow, addition);
    buf_add_str(added, holder->len > 0 ? ", " : "");
    buf_add_span(added, span_skip(span_head(buf_view(&flow), flow.len - 1), 1));
    return (struct span){holder->len > 0 ? span_end(holder->parts[holder->len - 1]->text)
                                         : span_end(holder->text) - 1,
                         0};
}

static struct span add(const struct place *place, struct span addition, struct buf *added) {
    const struct yaml_value *holder = place->found.value;
    if (holder == NULL)
        return start_text(place, addition, added);
    bool is_null = span_is(buf_view(&holder->json), "null");
    if (holder->kind == YAML_VALUE_ALIAS || (!is_null && holder->json.data[0] != addition.ptr[0]))
        return SPAN_NONE;
    if (holder->is_block) {
        yaml_put_lines(added, addition, lines_of(place, holder));
        return (struct span){line_end(place->text, span_end(holder->text)), 0};
    }
    bool has_own_line = place->found.key != NULL && place->found.holder->is_block &&
                        !span_contains(after_colon(place->text, place->found), "#");
    if (holder->len == 0 && has_own_line)
        return fill(place, addition, added);
    return is_null ? replace(place, addition, added) : add_in_brackets(holder, addition, added);
}

/* Appends the value with the objects and the list that lead to it from keys.names[depth] on. */
static void put_addition(struct buf *out, struct keys keys, size_t depth, struct span json) {
    if (depth == keys.len) {
        buf_add_span(out, json);
        return;
    }
    bool is_item = keys_picks_item(keys, depth);
    buf_add_char(out, is_item ? '[' : '{');
    if (!is_item) {
        json_put_str(out, keys.names[depth]);
        buf_add_char(out, ':');
    }
    put_addition(out, keys, depth + 1, json);
    buf_add_char(out, is_item ? ']' : '}');
}

int yaml_edit_set(struct span text, struct keys keys, struct span json, struct buf *out,
                  struct error *err) {
    AUTO_PLACE struct place place = {0};
    AUTO_BUF struct buf addition = {.secret = true};
    AUTO_BUF struct buf added = {.secret = true};
    if (locate(text, keys, &place, err) < 0)
        return -1;
    put_addition(&addition, keys, place.depth, json);
    struct span part = place.depth == keys.len ? replace(&place, json, &added)
                                               : add(&place, buf_view(&addition), &added);
    if (part.ptr == NULL)
        return keys_refuse(keys, err);
    layout_splice(text, part, buf_view(&added), out);
    return buf_check(&added, err);
}

/* Where the key starts, or the dash of an item. */
static const char *start_of(struct span text, struct member member) {
    const struct yaml_value *holder = member.holder;
    if (holder->dash == NULL)
        return holder->parts[member.index]->text.ptr;
    if (member.index == 0)
        return holder->dash;
    struct scan scan = {span_end(holder->parts[member.index - 1]->text), span_end(text), NULL};
    for (scan_run(&scan, " \t\r\n"); scan_accept(&scan, "#"); scan_run(&scan, " \t\r\n"))
        scan.at = line_end(text, scan.at);
    return scan.at;
}

/* The member with its comma, its lines, or the blanks up to the key that follows it. */
static struct span extent_of(struct span text, struct member member) {
    struct span whole = span_between(start_of(text, member), span_end(member.value->text));
    if (!member.holder->is_block)
        return layout_with_comma(text, whole);
    struct scan rest = {line_end(text, span_end(whole)), span_end(text), NULL};
    const char *line = layout_line_start(text, whole.ptr);
    const char *before = layout_before_newline(text, line);
    if (before != line && span_end(layout_indent(text, whole.ptr)) == whole.ptr)
        return span_between(before, rest.at);
    scan_run(&rest, " \t\r\n");
    return span_between(whole.ptr, rest.at);
}

int yaml_edit_remove(struct span text, struct keys keys, struct buf *out, struct error *err) {
    AUTO_PLACE struct place place = {0};
    if (locate(text, keys, &place, err) < 0)
        return -1;
    const struct yaml_value *holder = place.found.holder;
    if (place.depth < keys.len || holder == NULL)
        return keys_refuse(keys, err);
    struct span extent = extent_of(text, place.found);
    /* With no lines left the holder would be null, which clients take for a fault. */
    bool is_list = holder->kind == YAML_VALUE_LIST;
    struct span spelling = after_colon(text, place.above);
    if (holder->is_block && holder->len == (is_list ? 1 : 2) && spelling.ptr != NULL) {
        layout_splice(span_between(text.ptr, extent.ptr), (struct span){spelling.ptr, 0},
                      span_of(is_list ? " []" : " {}"), out);
        buf_add_span(out, span_between(span_end(extent), span_end(text)));
    } else {
        layout_splice(text, extent, SPAN_NONE, out);
    }
    return 0;
}
