/* Edits one table of an array of tables at the top of a file. The table's own text is cut out, is
 * edited as if it were a file, and is put back. */
#include "confedit/toml.h"

#include "base/text.h"

#define INLINE_PREFIX "x = " /* makes a table in braces a whole file */

struct list {
    struct span text;
    struct toml_statements statements;
    struct span array;   /* the value of `KEY = [...]`; SPAN_NONE if there are [[KEY]] headers */
    struct span item;    /* the table that is meant; SPAN_NONE if there is none */
    struct span last;    /* the last table */
    struct buf document; /* `item`, as a file */
    struct keys keys;    /* the way to the member in that file */
};

#define AUTO_LIST AUTO(list_free)

static void list_free(struct list *list) {
    toml_statements_free(&list->statements);
    buf_free(&list->document);
}

static size_t index_of(struct span json, struct keys keys) {
    struct span item;
    struct json_cursor at = json_items(json_get(json, keys.names[0]));
    for (size_t i = 0; json_next_item(&at, &item); i++)
        if (keys_item_is(item, keys.names[1]))
            return i;
    return SIZE_MAX;
}

static void find_in_array(struct list *list, size_t wanted) {
    size_t count = 0;
    for (size_t i = 0; i < list->statements.array_item_count; i++) {
        struct span item = list->statements.array_items[i];
        if (item.ptr < list->array.ptr || item.ptr >= span_end(list->array))
            continue;
        list->last = item;
        if (count++ == wanted)
            list->item = item;
    }
}

/* A table reaches from its header's line to its last pair, with the subtables that follow it. */
static void find_tables(struct list *list, const char *key, size_t wanted) {
    size_t count = 0;
    bool is_inside = false;
    for (size_t i = 0; i < list->statements.len; i++) {
        const struct toml_statement *line = &list->statements.items[i];
        bool is_ours = strcmp(line->path.items[0], key) == 0;
        bool is_whole = is_ours && line->path.len == 1;
        if (is_whole && line->kind == TOML_PAIR)
            list->array = line->value;
        if (is_whole && line->kind == TOML_HEADER) {
            list->last.ptr = layout_line_start(list->text, line->whole.ptr);
            is_inside = true;
            count++;
        }
        is_inside &= is_ours;
        if (is_inside && line->kind != TOML_INLINE_PAIR)
            list->last = span_between(list->last.ptr, span_end(line->whole));
        if (is_inside && count - 1 == wanted)
            list->item = list->last;
    }
}

static int list_open(struct list *list, struct span text, struct keys keys, struct error *err) {
    AUTO_BUF struct buf json = {.secret = true};
    list->text = text;
    list->document.secret = true;
    if (toml_parse(text, &list->statements, &json, err) < 0)
        return -1;
    size_t wanted = index_of(buf_view(&json), keys);
    find_tables(list, keys.names[0], wanted);
    bool is_inline = list->array.ptr != NULL;
    if (is_inline)
        find_in_array(list, wanted);
    buf_add_str(&list->document, is_inline ? INLINE_PREFIX : "");
    buf_add_span(&list->document, list->item);
    list->keys = keys_with((struct keys){0}, is_inline ? "x" : keys.names[0]);
    for (size_t i = 2; i < keys.len; i++)
        list->keys = keys_with(list->keys, keys.names[i]);
    return 0;
}

static size_t prefix_len(const struct list *list) {
    return list->array.ptr != NULL ? strlen(INLINE_PREFIX) : 0;
}

static int put_back(const struct list *list, const struct buf *edited, struct buf *out,
                    struct error *err) {
    layout_splice(list->text, list->item, span_skip(buf_view(edited), prefix_len(list)), out);
    return buf_check(edited, err);
}

int toml_list_spelling(struct span text, struct keys keys, struct span *spelling,
                       struct error *err) {
    AUTO_LIST struct list list = {0};
    if (list_open(&list, text, keys, err) < 0)
        return -1;
    if (list.item.ptr == NULL)
        return 0;
    if (toml_spelling(buf_view(&list.document), list.keys, spelling, err) < 0)
        return -1;
    if (spelling->ptr != NULL)
        spelling->ptr = list.item.ptr + (spelling->ptr - (list.document.data + prefix_len(&list)));
    return 0;
}

/* Each add_ function writes what is to be added, and returns where it goes. */

static const char *add_to_array(const struct list *list, struct span json, struct buf *added) {
    struct span last = list->last;
    struct span indent = last.ptr != NULL ? layout_indent(list->text, last.ptr) : SPAN_NONE;
    if (last.ptr != NULL && span_end(indent) == last.ptr)
        buf_printf(added, ",%s%.*s", layout_newline(list->text), SPAN_ARG(indent));
    else if (last.ptr != NULL)
        buf_add_str(added, ", ");
    toml_put_value(added, json);
    return last.ptr != NULL ? span_end(last) : list->array.ptr + 1;
}

int toml_list_set(struct span text, struct keys keys, struct span json, struct buf *out,
                  struct error *err) {
    AUTO_LIST struct list list = {0};
    AUTO_BUF struct buf edited = {.secret = true};
    if (list_open(&list, text, keys, err) < 0)
        return -1;
    bool is_whole_item = keys.len == 2;
    if (is_whole_item == (list.item.ptr != NULL))
        return keys_refuse(keys, err);
    if (!is_whole_item) {
        if (toml_set(buf_view(&list.document), list.keys, json, &edited, err) < 0)
            return -1;
        return put_back(&list, &edited, out, err);
    }
    const char *at = list.array.ptr != NULL ? add_to_array(&list, json, &edited)
                                            : toml_add_table(text, keys, json, &edited);
    layout_splice(text, span_between(at, at), buf_view(&edited), out);
    return buf_check(&edited, err);
}

int toml_list_remove(struct span text, struct keys keys, struct buf *out, struct error *err) {
    AUTO_LIST struct list list = {0};
    AUTO_BUF struct buf edited = {.secret = true};
    if (list_open(&list, text, keys, err) < 0)
        return -1;
    if (list.item.ptr == NULL)
        return keys_refuse(keys, err);
    if (keys.len > 2) {
        if (toml_remove(buf_view(&list.document), list.keys, &edited, err) < 0)
            return -1;
        return put_back(&list, &edited, out, err);
    }
    struct span extent = list.array.ptr != NULL ? layout_with_comma(text, list.item)
                                                : toml_lines_extent(text, list.item, true);
    layout_splice(text, extent, SPAN_NONE, out);
    return 0;
}
