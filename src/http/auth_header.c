#include "http/auth_header.h"

#include "base/text.h"

static void skip_any(struct span *rest, const char *bytes) {
    while (rest->len > 0 && text_is_one_of(rest->ptr[0], bytes))
        *rest = span_skip(*rest, 1);
}

static struct span take_until(struct span *rest, const char *bytes) {
    size_t len = 0;
    while (len < rest->len && !text_is_one_of(rest->ptr[len], bytes))
        len++;
    struct span taken = span_head(*rest, len);
    *rest = span_skip(*rest, len);
    return taken;
}

/* False if a quote is not closed. */
static bool take_value(struct span *rest, struct buf *value) {
    if (!span_starts(*rest, "\"")) {
        buf_add_span(value, take_until(rest, ", \t"));
        return true;
    }
    for (size_t i = 1; i < rest->len; i++) {
        if (rest->ptr[i] == '"') {
            *rest = span_skip(*rest, i + 1);
            return true;
        }
        i += rest->ptr[i] == '\\' && i + 1 < rest->len;
        buf_add_char(value, rest->ptr[i]);
    }
    return false;
}

/* A word that no "=" follows begins the next scheme. */
bool auth_header_next(struct auth_header *header) {
    buf_clear(&header->value);
    skip_any(&header->rest, ", \t");
    if (header->rest.len == 0)
        return false;
    header->name = take_until(&header->rest, "=, \t");
    skip_any(&header->rest, " \t");
    if (!span_starts(header->rest, "=")) {
        header->scheme = header->name;
        header->name = SPAN_NONE;
        return true;
    }
    skip_any(&header->rest, "= \t");
    return take_value(&header->rest, &header->value);
}

void auth_header_free(struct auth_header *header) {
    buf_free(&header->value);
}
