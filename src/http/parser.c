#include "http/parser.h"

#include "base/text.h"

#define CHUNK_LINE_MAX_BYTES 1024
#define CHUNK_SIZE_MAX_DIGITS 15 /* so that the size cannot overflow */

static enum http_event fail(struct http_parser *parser, int status, const char *why) {
    parser->fault = (struct http_fault){status, why};
    parser->state = HTTP_BROKEN;
    return HTTP_FAULT;
}

static size_t head_limit(const struct http_parser *parser) {
    return parser->max_head_bytes > 0 ? parser->max_head_bytes : HTTP_HEAD_MAX_BYTES;
}

static bool ends_with(const struct buf *text, const char *end) {
    size_t len = strlen(end);
    return text->len >= len && span_is(span_skip(buf_view(text), text->len - len), end);
}

/* Moves input to `out` up to the end of a line. False if `out` would pass `max_bytes`. */
static bool collect(struct span *input, struct buf *out, size_t max_bytes) {
    const char *newline = span_find(*input, '\n');
    struct span part = newline != NULL ? span_between(input->ptr, newline + 1) : *input;
    if (out->len + part.len > max_bytes)
        return false;
    buf_add_span(out, part);
    *input = span_skip(*input, part.len);
    return !out->failed;
}

static void begin_message(struct http_parser *parser) {
    buf_free(&parser->head_text);
    parser->head_text.secret = true;
    parser->head.header_count = 0;
    parser->trailer_bytes = 0;
    parser->state = HTTP_IN_HEAD;
}

static enum http_event begin_body(struct http_parser *parser) {
    static const enum http_state states[] = {[HTTP_NO_BODY] = HTTP_AT_END,
                                             [HTTP_BY_LENGTH] = HTTP_IN_BODY,
                                             [HTTP_CHUNKED] = HTTP_IN_CHUNK_SIZE,
                                             [HTTP_UNTIL_CLOSE] = HTTP_IN_BODY};
    struct http_fault fault;
    if (http_head_parse(buf_view(&parser->head_text), parser->kind, &parser->head, &fault) < 0)
        return fail(parser, fault.status, fault.why);
    parser->bytes_left = parser->head.length;
    parser->state = states[parser->head.framing];
    return HTTP_HEAD;
}

static enum http_event read_head(struct http_parser *parser, struct span *input) {
    struct buf *text = &parser->head_text;
    /* A peer that speaks TLS, say, may never send a line end, and is better told at once. */
    if (text->len == 0 && !http_is_token(span_head(*input, 1)))
        return fail(parser, 400, "it is not HTTP");
    if (!collect(input, text, head_limit(parser)))
        return fail(parser, 431, "its head is too large");
    if (ends_with(text, "\n") && !ends_with(text, "\r\n"))
        return fail(parser, 400, "a line does not end in CR LF");
    return ends_with(text, "\r\n\r\n") ? begin_body(parser) : HTTP_MORE;
}

static enum http_event read_body(struct http_parser *parser, struct span *input,
                                 struct span *piece) {
    *piece = *input;
    if (parser->head.framing != HTTP_UNTIL_CLOSE) {
        if (piece->len > parser->bytes_left)
            piece->len = (size_t)parser->bytes_left;
        parser->bytes_left -= piece->len;
        if (parser->bytes_left == 0)
            parser->state = parser->head.framing == HTTP_CHUNKED ? HTTP_AFTER_CHUNK : HTTP_AT_END;
    }
    *input = span_skip(*input, piece->len);
    return HTTP_BODY;
}

static enum http_event take_chunk_size(struct http_parser *parser, struct span line) {
    uint64_t size = 0;
    size_t digits = 0;
    while (digits < min_size(line.len, CHUNK_SIZE_MAX_DIGITS) &&
           text_hex_value(line.ptr[digits]) >= 0)
        size = size * 16 + (uint64_t)text_hex_value(line.ptr[digits++]);
    struct span extensions = span_skip(line, digits);
    bool is_sound = extensions.len == 0 || (extensions.ptr[0] == ';' && http_is_value(extensions));
    if (digits == 0 || !is_sound)
        return fail(parser, 400, "a chunk's size is malformed");
    parser->bytes_left = size;
    parser->state = size > 0 ? HTTP_IN_BODY : HTTP_IN_TRAILERS;
    return HTTP_MORE;
}

static enum http_event take_chunk_end(struct http_parser *parser, struct span line) {
    if (line.len > 0)
        return fail(parser, 400, "a chunk is longer than its size");
    parser->state = HTTP_IN_CHUNK_SIZE;
    return HTTP_MORE;
}

static enum http_event take_trailer(struct http_parser *parser, struct span line) {
    struct http_header trailer;
    parser->trailer_bytes += line.len;
    if (line.len == 0)
        parser->state = HTTP_AT_END;
    else if (!http_header_parse(line, &trailer))
        return fail(parser, 400, "a trailer is malformed");
    else if (parser->trailer_bytes > head_limit(parser))
        return fail(parser, 431, "its trailers are too large");
    return HTTP_MORE;
}

/* Reads what stands between the chunks of a body, and behind the last. */
static enum http_event read_chunk_line(struct http_parser *parser, struct span *input) {
    size_t limit = parser->state == HTTP_IN_TRAILERS ? head_limit(parser) : CHUNK_LINE_MAX_BYTES;
    if (!collect(input, &parser->line, limit))
        return fail(parser, 400, "a line of its chunked body is too long");
    if (!ends_with(&parser->line, "\n"))
        return HTTP_MORE;
    if (!ends_with(&parser->line, "\r\n"))
        return fail(parser, 400, "a line does not end in CR LF");
    struct span line = span_head(buf_view(&parser->line), parser->line.len - 2);
    enum http_event event;
    if (parser->state == HTTP_IN_CHUNK_SIZE)
        event = take_chunk_size(parser, line);
    else if (parser->state == HTTP_AFTER_CHUNK)
        event = take_chunk_end(parser, line);
    else
        event = take_trailer(parser, line);
    buf_clear(&parser->line);
    return event;
}

/* Takes at least one byte, or fails. */
static enum http_event step(struct http_parser *parser, struct span *input, struct span *piece) {
    if (parser->state == HTTP_AT_START)
        begin_message(parser);
    if (parser->state == HTTP_IN_HEAD)
        return read_head(parser, input);
    if (parser->state == HTTP_IN_BODY)
        return read_body(parser, input, piece);
    return read_chunk_line(parser, input);
}

enum http_event http_parse(struct http_parser *parser, struct span *input, struct span *piece) {
    *piece = SPAN_NONE;
    for (;;) {
        if (parser->state == HTTP_BROKEN)
            return HTTP_FAULT;
        if (parser->state == HTTP_AT_END) {
            parser->state = HTTP_AT_START;
            return HTTP_END;
        }
        if (input->len == 0)
            return HTTP_MORE;
        enum http_event event = step(parser, input, piece);
        if (event != HTTP_MORE)
            return event;
    }
}

enum http_event http_parse_close(struct http_parser *parser) {
    if (parser->state == HTTP_AT_START)
        return HTTP_MORE;
    if (parser->state == HTTP_BROKEN)
        return HTTP_FAULT;
    if (parser->state != HTTP_IN_BODY || parser->head.framing != HTTP_UNTIL_CLOSE)
        return fail(parser, 400, "it was cut short");
    parser->state = HTTP_AT_START;
    return HTTP_END;
}

bool http_parser_is_in_message(const struct http_parser *parser) {
    return parser->state != HTTP_AT_START;
}

void http_parser_free(struct http_parser *parser) {
    buf_free(&parser->head_text);
    buf_free(&parser->line);
    parser->head.header_count = 0;
    parser->state = HTTP_AT_START;
}
