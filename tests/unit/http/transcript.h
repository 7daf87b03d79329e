/* Writes down what the HTTP parser makes of a stream, for its unit tests and its fuzzer. */
#pragma once

#include "http/parser.h"

/* A message reads "METHOD TARGET[BODY]" or "STATUS[BODY]", and a fault "!STATUS". */
static inline void transcribe_event(const struct http_parser *parser, enum http_event event,
                                    struct span piece, struct buf *out) {
    const struct http_head *head = &parser->head;
    if (event == HTTP_HEAD && parser->kind == HTTP_REQUEST)
        buf_printf(out, "%.*s %.*s[", SPAN_ARG(head->method), SPAN_ARG(head->target));
    else if (event == HTTP_HEAD)
        buf_printf(out, "%d[", head->status);
    else if (event == HTTP_BODY)
        buf_add_span(out, piece);
    else if (event == HTTP_END)
        buf_add_char(out, ']');
    else if (event == HTTP_FAULT)
        buf_printf(out, "!%d", parser->fault.status);
}

/* Feeds the stream in pieces of `piece_bytes`, and then closes it. */
static inline void transcribe(struct http_parser *parser, struct span stream, size_t piece_bytes,
                              struct buf *out) {
    for (; stream.len > 0; stream = span_skip(stream, piece_bytes)) {
        struct span input = span_head(stream, piece_bytes);
        struct span piece;
        for (enum http_event event; (event = http_parse(parser, &input, &piece)) != HTTP_MORE;) {
            transcribe_event(parser, event, piece, out);
            if (event == HTTP_FAULT)
                return;
        }
    }
    transcribe_event(parser, http_parse_close(parser), SPAN_NONE, out);
}
