#include "base/splice.h"

#include "base/json.h"

struct buf *splice_cut(struct splice *splice, struct span part) {
    buf_add_span(&splice->out, span_between(splice->original.ptr + splice->copied, part.ptr));
    splice->copied = (size_t)(span_end(part) - splice->original.ptr);
    splice->changed = true;
    return &splice->out;
}

void splice_filter(struct splice *splice, struct span array,
                   bool (*keep)(void *context, struct span item),
                   void (*edit)(void *context, struct splice *splice, struct span item),
                   void *context) {
    const char *previous_end = NULL;
    bool kept_any = false;
    struct span item;
    for (struct json_cursor at = json_items(array); json_next_item(&at, &item);) {
        const char *comma = previous_end != NULL ? previous_end : item.ptr;
        previous_end = span_end(item);
        if (!keep(context, item)) {
            splice_cut(splice, span_between(comma, previous_end));
            continue;
        }
        if (!kept_any && comma != item.ptr)
            splice_cut(splice, span_between(comma, item.ptr));
        kept_any = true;
        if (edit != NULL)
            edit(context, splice, item);
    }
}

int splice_finish(struct splice *splice, struct span *text, struct error *err) {
    if (splice->changed)
        buf_add_span(&splice->out, span_skip(splice->original, splice->copied));
    *text = splice->changed ? buf_view(&splice->out) : splice->original;
    return buf_check(&splice->out, err);
}

void splice_free(struct splice *splice) {
    buf_free(&splice->out);
}
