#include "secret/redact.h"

#include <ctype.h>

#include "base/json.h"
#include "base/utf8.h"

size_t redact_text(const struct redactor *redactor, struct span text, bool is_last,
                   struct buf *out) {
    size_t copied = 0;
    size_t at = redactor->sought.len > 0 ? 0 : text.len;
    while (at < text.len) {
        struct secret_match found = {0};
        if (redactor->may_start[(unsigned char)text.ptr[at]])
            found = redactor_find(redactor, span_skip(text, at));
        if (found.is_open && !is_last)
            break;
        if (found.len > 0) {
            buf_add(out, text.ptr + copied, at - copied);
            buf_printf(out, "[secret:%.*s]", SPAN_ARG(found.name));
            copied = at + found.len;
        }
        at += found.len > 0 ? found.len : 1;
    }
    buf_add_span(out, span_skip(span_head(text, at), copied));
    return at;
}

/* How many bytes at the end begin a character without finishing it. */
static size_t unfinished_len(struct span text) {
    uint32_t code;
    for (size_t len = 1; len < UTF8_MAX_BYTES && len <= text.len; len++) {
        struct span tail = span_skip(text, text.len - len);
        if ((unsigned char)tail.ptr[0] >= 0xC0)
            return utf8_decode(tail, &code) == 0 ? len : 0;
        if ((unsigned char)tail.ptr[0] < 0x80)
            break;
    }
    return 0;
}

void redact_stream_feed(const struct redactor *redactor, struct redact_stream *stream,
                        struct span bytes, bool is_last, struct buf *out) {
    struct buf *held = &stream->held;
    buf_add_span(held, bytes);
    struct span text = buf_view(held);
    text.len -= is_last ? 0 : unfinished_len(text);
    struct span rest = span_skip(buf_view(held), redact_text(redactor, text, is_last, out));
    if (rest.len == 0)
        buf_clear(held);
    else
        buf_keep_last(held, rest.len);
}

/* A match starts between escapes and never ends on a backslash, so the string stays valid. */
static void redact_string(const struct redactor *redactor, struct splice *splice,
                          struct span inside) {
    while (inside.len > 0) {
        struct secret_match found = {0};
        if (redactor->may_start[(unsigned char)inside.ptr[0]])
            found = redactor_find(redactor, inside);
        if (found.len > 0)
            buf_printf(splice_cut(splice, span_head(inside, found.len)), "[secret:%.*s]",
                       SPAN_ARG(found.name));
        size_t step = inside.ptr[0] != '\\' ? 1 : span_starts(inside, "\\u") ? 6 : 2;
        inside = span_skip(inside, found.len > 0 ? found.len : step);
    }
}

/* How long the token is that starts `json`: a string, a number, or else one byte. */
static size_t token_len(struct span json) {
    size_t len = 1;
    if (json.ptr[0] == '"') {
        while (json.ptr[len] != '"')
            len += json.ptr[len] == '\\' ? 2 : 1;
        return len + 1;
    }
    while (isdigit((unsigned char)json.ptr[0]) || json.ptr[0] == '-') {
        if (len == json.len || span_find(span_of("0123456789+-.eE"), json.ptr[len]) == NULL)
            break;
        len++;
    }
    return len;
}

void redact_json(const struct redactor *redactor, struct splice *splice, struct span value) {
    while (redactor->sought.len > 0 && value.len > 0) {
        struct span token = span_head(value, token_len(value));
        value = span_skip(value, token.len);
        if (token.ptr[0] == '"') {
            redact_string(redactor, splice, json_string_inside(token));
        } else if (token.len >= REDACT_MIN_BYTES) {
            struct secret_match found = redactor_find(redactor, token);
            if (found.len == token.len)
                buf_printf(splice_cut(splice, token), "\"[secret:%.*s]\"", SPAN_ARG(found.name));
        }
    }
}
