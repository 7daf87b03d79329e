/* What the event-stream tests and the fuzzer share. */
#pragma once

#include "remote/sse.h"

/* Appends TYPE[DATA] for each event, then "!" if one is too long, or else #ID/RETRY. */
static inline void sse_transcribe(struct span stream, size_t piece_bytes, struct buf *out) {
    struct sse sse = {.max_bytes = 32};
    enum sse_result result = SSE_NEEDS_MORE;
    for (; stream.len > 0 && result != SSE_TOO_LONG; stream = span_skip(stream, piece_bytes)) {
        struct span piece = span_head(stream, piece_bytes);
        while ((result = sse_next(&sse, &piece)) == SSE_EVENT)
            buf_printf(out, "%s[%s]", buf_str(&sse.type), buf_str(&sse.data));
    }
    if (result == SSE_TOO_LONG)
        buf_add_char(out, '!');
    else
        buf_printf(out, "#%s/%d", buf_str(&sse.last_id), (int)sse.retry_ms);
    sse_free(&sse);
}
