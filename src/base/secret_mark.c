#include "base/secret_mark.h"

#include <ctype.h>

#define OPENING "[secret:"

/* The name in the mark that starts `text`; it is empty if no mark does. */
static struct span name_at(struct span text) {
    if (!span_starts(text, OPENING))
        return SPAN_NONE;
    struct span inside = span_skip(text, strlen(OPENING));
    size_t len = 0;
    while (len < inside.len && (isalnum((unsigned char)inside.ptr[len]) || inside.ptr[len] == '_'))
        len++;
    return span_starts(span_skip(inside, len), "]") ? span_head(inside, len) : SPAN_NONE;
}

bool secret_mark_next(struct span *rest, struct span *name) {
    for (struct span at = *rest; at.len > 0; at = span_skip(at, 1)) {
        *name = name_at(at);
        if (name->len > 0) {
            *rest = span_between(span_end(*name) + strlen("]"), span_end(at));
            return true;
        }
    }
    return false;
}

int secret_marks_fill(struct span text, secret_lookup *lookup, const void *context, struct buf *out,
                      struct error *err) {
    for (struct span rest = text, name; secret_mark_next(&rest, &name); text = rest) {
        struct span value = lookup(context, name);
        if (value.ptr == NULL)
            return error_set(err, "[secret:%.*s] names no secret; add --secret %.*s",
                             SPAN_ARG(name), SPAN_ARG(name));
        buf_add_span(out, span_between(text.ptr, name.ptr - strlen(OPENING)));
        buf_add_span(out, value);
    }
    buf_add_span(out, text);
    return buf_check(out, err);
}
