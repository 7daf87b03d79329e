#include "servers/shell/capture.h"

#include <inttypes.h>

#include "base/utf8.h"

void shell_capture_add(struct shell_capture *capture, struct span bytes) {
    struct span first = span_head(bytes, SHELL_KEEP_BYTES - capture->head.len);
    struct buf *tail = &capture->tail;
    capture->total += bytes.len;
    buf_add_span(&capture->head, first);
    buf_add_span(tail, span_skip(bytes, first.len));
    if (tail->len > 4 * SHELL_KEEP_BYTES) { /* seldom, so that few bytes are moved */
        memmove(tail->data, tail->data + tail->len - SHELL_KEEP_BYTES, SHELL_KEEP_BYTES);
        buf_truncate(tail, SHELL_KEEP_BYTES);
    }
}

bool shell_capture_put(const struct shell_capture *capture, struct buf *out) {
    struct span head = buf_view(&capture->head);
    struct span tail = buf_view(&capture->tail);
    out->failed |= capture->head.failed || capture->tail.failed;
    bool is_cut = !out->failed && capture->total > 2 * SHELL_KEEP_BYTES;
    if (is_cut) {
        head = utf8_head(head, head.len - 1);
        tail = span_skip(tail, tail.len - SHELL_KEEP_BYTES);
        tail = span_skip(tail, utf8_head(tail, UTF8_MAX_BYTES - 1).len);
    }
    buf_add_span(out, head);
    if (is_cut)
        buf_printf(out,
                   "\n[output truncated: %" PRIu64 " of %" PRIu64 " bytes left out here; "
                   "filter it, or write it to a file and read that in parts]\n",
                   capture->total - head.len - tail.len, capture->total);
    buf_add_span(out, tail);
    return is_cut;
}

void shell_capture_free(struct shell_capture *capture) {
    buf_free(&capture->head);
    buf_free(&capture->tail);
}
