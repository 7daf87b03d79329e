#include "checkpoint/item.h"

#include "base/text.h"
#include "base/utf8.h"

const char *item_reason(enum item_kind kind) {
    switch (kind) {
    case ITEM_GIT:
        return "the workspace's own repository";
    case ITEM_EXCLUDED:
        return "excluded";
    case ITEM_LARGE:
        return "over the size limit";
    case ITEM_SPECIAL:
        return "a special file";
    case ITEM_UNREADABLE:
        return "unreadable";
    case ITEM_DEEP:
        return "nested too deep";
    case ITEM_BUSY:
        return "a database that was being written";
    case ITEM_NO_ROOM:
        return "no room on the store's disk";
    default:
        return NULL;
    }
}

bool item_is_left_out(const struct item *item) {
    return item_reason(item->kind) != NULL;
}

bool item_is_irreplaceable(const struct item *item) {
    return item_is_left_out(item) && item->kind != ITEM_SPECIAL;
}

bool item_has_contents(const struct item *item) {
    return item->kind == ITEM_FILE || item->kind == ITEM_LINK;
}

bool item_same(const struct item *a, const struct item *b) {
    if (a->kind != b->kind || a->kind == ITEM_ABSENT)
        return a->kind == b->kind;
    return a->mode == b->mode && (a->kind == ITEM_FOLDER || object_id_compare(&a->id, &b->id) == 0);
}

/* The length of the first character if it can be printed as it is, else 0. */
static size_t plain_len(struct span text) {
    uint32_t code = 0;
    size_t len = utf8_decode(text, &code);
    return text_drives_a_terminal(code) || code == '"' || code == '\\' ? 0 : len;
}

static void put_escape(struct buf *out, char byte) {
    static const char named[] = "\t\n\r\"\\";
    const char *found = strchr(named, byte);
    if (found != NULL)
        buf_printf(out, "\\%c", "tnr\"\\"[found - named]);
    else
        buf_printf(out, "\\%03o", (unsigned char)byte);
}

void item_put_path(struct buf *out, const char *prefix, const char *path) {
    struct span rest = span_of(path[0] != '\0' ? path : ".");
    struct span unchecked = rest;
    for (size_t len; (len = plain_len(unchecked)) > 0;)
        unchecked = span_skip(unchecked, len);
    const char *quote = unchecked.len > 0 ? "\"" : "";
    buf_printf(out, "%s%s", quote, prefix);
    while (rest.len > 0) {
        size_t len = plain_len(rest);
        if (len > 0)
            buf_add(out, rest.ptr, len);
        else
            put_escape(out, rest.ptr[0]);
        rest = span_skip(rest, len > 0 ? len : 1);
    }
    buf_add_str(out, quote);
}
