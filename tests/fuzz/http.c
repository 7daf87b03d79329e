/* A stream reads the same however it is cut, as requests and as responses. */
#include "fuzz/fuzz.h"
#include "unit/http/transcript.h"

static void read_in_pieces(enum http_kind kind, struct span input, size_t piece_bytes,
                           struct buf *out) {
    AUTO_HTTP_PARSER struct http_parser parser = {.kind = kind, .max_head_bytes = 512};
    transcribe(&parser, input, piece_bytes, out);
}

FUZZ(input) {
    for (enum http_kind kind = HTTP_REQUEST; kind <= HTTP_RESPONSE_TO_HEAD; kind++) {
        AUTO_BUF struct buf whole = {0};
        AUTO_BUF struct buf cut = {0};
        read_in_pieces(kind, input, input.len, &whole);
        read_in_pieces(kind, input, 1 + input.len % 7, &cut);
        require(span_equals(buf_view(&whole), buf_view(&cut)));
    }
}
