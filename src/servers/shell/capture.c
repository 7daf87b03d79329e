#include "servers/shell/capture.h"

#include <inttypes.h>

#include "base/utf8.h"
#include "servers/core/cut.h"

/* More is held of each end than is shown, so that a secret across a cut can be seen whole. */
#define HELD_BYTES (2 * SHELL_KEEP_BYTES)

void shell_capture_add(struct shell_capture *capture, struct span bytes) {
    struct buf *tail = &capture->tail;
    capture->total += bytes.len;
    buf_add_span(&capture->head, span_head(bytes, HELD_BYTES - capture->head.len));
    buf_add_span(tail, bytes);
    if (tail->len > 4 * HELD_BYTES) /* seldom, so that few bytes are moved */
        buf_keep_last(tail, HELD_BYTES);
}

/* The last SHELL_KEEP_BYTES or a few less, not starting inside a character or a secret. */
static struct span kept_tail(struct span held) {
    size_t start = held.len - SHELL_KEEP_BYTES;
    start += utf8_head(span_skip(held, start), UTF8_MAX_BYTES - 1).len;
    return span_skip(held, cut_after(held, start));
}

bool shell_capture_put(const struct shell_capture *capture, bool is_broken_off, struct buf *out) {
    struct span tail = buf_view(&capture->tail);
    bool is_cut = capture->total > 2 * SHELL_KEEP_BYTES;
    if (is_cut) {
        struct span head = cut_head(buf_view(&capture->head), SHELL_KEEP_BYTES - 1);
        tail = kept_tail(tail);
        buf_add_span(out, head);
        buf_printf(out,
                   "\n[output truncated: %" PRIu64 " of %" PRIu64 " bytes left out here; "
                   "filter it, or write it to a file and read that in parts]\n",
                   capture->total - head.len - tail.len, capture->total);
    }
    struct span shown = is_broken_off ? cut_unfinished(tail) : tail;
    buf_add_span(out, shown);
    if (shown.len < tail.len)
        buf_add_str(out, "[left out: what may be the start of a secret]");
    return is_cut;
}

void shell_capture_free(struct shell_capture *capture) {
    buf_free(&capture->head);
    buf_free(&capture->tail);
}
