#include "base/lines.h"

static void hold(struct lines *lines, struct span piece) {
    if (!lines->overflowed) {
        if (piece.len <= lines->max_bytes - lines->partial.len) {
            buf_add_span(&lines->partial, piece);
            if (!lines->partial.failed)
                return;
        }
        lines->overflowed = true;
        lines->skeleton = (struct json_skeleton){0};
        json_skeleton_feed(&lines->skeleton, buf_view(&lines->partial));
        buf_free(&lines->partial);
    }
    json_skeleton_feed(&lines->skeleton, piece);
}

enum line_kind lines_next(struct lines *lines, struct span *input, struct span *line) {
    if (lines->delivered) {
        buf_clear(&lines->partial);
        lines->delivered = lines->overflowed = false;
    }
    if (input->len == 0)
        return LINE_NONE;
    const char *newline = span_find(*input, '\n');
    struct span piece = newline != NULL ? span_between(input->ptr, newline) : *input;
    *input = span_skip(*input, piece.len + 1);

    bool is_all_here = newline != NULL && lines->partial.len == 0 && !lines->overflowed;
    if (is_all_here && piece.len <= lines->max_bytes) {
        *line = piece;
        return LINE_WHOLE;
    }
    hold(lines, piece);
    if (newline == NULL)
        return LINE_NONE;
    lines->delivered = true;
    *line = lines->overflowed ? json_skeleton_view(&lines->skeleton) : buf_view(&lines->partial);
    return lines->overflowed ? LINE_TOO_LONG : LINE_WHOLE;
}

void lines_free(struct lines *lines) {
    buf_free(&lines->partial);
}
