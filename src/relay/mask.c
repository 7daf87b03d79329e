/* Backslashes are ignored, in the secret and in the text, which makes every depth of escaping look
 * alike. After one, the text may spell a character as a letter or as uXXXX. */
#include "relay/mask.h"

#include <ctype.h>

#include "base/json.h"
#include "base/text.h"
#include "base/utf8.h"

#define BACKSLASHES_MAX 64 /* in a row; bounds the work for each byte */

enum match {
    MATCH_NONE,
    MATCH_CUT, /* the text ends before it can be told */
    MATCH_WHOLE,
};

static bool next_secret(struct span *rest, struct span *name, struct span *value) {
    return text_split(rest, '\0', value) && text_split(value, '=', name);
}

static bool skip_backslashes(struct span *text) {
    size_t count = 0;
    for (; count < BACKSLASHES_MAX; count++) {
        if (span_starts(*text, "\\"))
            *text = span_skip(*text, 1);
        else if (count > 0 && (span_starts(*text, "u005c") || span_starts(*text, "u005C")))
            *text = span_skip(*text, 5);
        else
            break;
    }
    return count > 0;
}

/* Each takes what it matched off `text`. */
static enum match match_bytes(struct span *text, struct span bytes) {
    if (!span_equals(span_head(*text, bytes.len), span_head(bytes, text->len)))
        return MATCH_NONE;
    if (text->len < bytes.len)
        return MATCH_CUT;
    *text = span_skip(*text, bytes.len);
    return MATCH_WHOLE;
}

static enum match match_unit(struct span *text, uint32_t unit) {
    for (size_t i = 0; i < 5; i++) {
        if (i == text->len)
            return MATCH_CUT;
        if (i == 0 ? text->ptr[0] != 'u'
                   : text_hex_value(text->ptr[i]) != (int)(unit >> (16 - 4 * i) & 0xF))
            return MATCH_NONE;
    }
    *text = span_skip(*text, 5);
    return MATCH_WHOLE;
}

static enum match match_escape(struct span *text, uint32_t code) {
    static const char meanings[] = "\b\f\n\r\t";
    static const char letters[] = "bfnrt";
    const char *meaning = code < ' ' ? span_find(span_of(meanings), (char)code) : NULL;
    if (meaning != NULL &&
        match_bytes(text, (struct span){&letters[meaning - meanings], 1}) == MATCH_WHOLE)
        return MATCH_WHOLE;
    if (code < 0x10000)
        return match_unit(text, code);
    enum match high = match_unit(text, 0xD800 + ((code - 0x10000) >> 10));
    if (high != MATCH_WHOLE)
        return high;
    skip_backslashes(text);
    return match_unit(text, 0xDC00 + (code & 0x3FF));
}

/* A "\u" near the end may yet turn out to be an escape, whatever it matches as it stands. */
static enum match match_character(struct span *text, struct span bytes, uint32_t code,
                                  bool *is_open) {
    bool is_escaped = skip_backslashes(text);
    *is_open |= is_escaped && text->len < strlen("uXXXX") && span_starts(*text, "u");
    struct span after = *text;
    enum match escaped = is_escaped ? match_escape(&after, code) : MATCH_NONE;
    if (escaped == MATCH_WHOLE) {
        *text = after;
        return MATCH_WHOLE;
    }
    enum match plain = match_bytes(text, bytes);
    return plain != MATCH_NONE ? plain : escaped;
}

static enum match match_secret(struct span *text, struct span secret, bool *is_open) {
    enum match match = MATCH_WHOLE;
    while (secret.len > 0 && match == MATCH_WHOLE) {
        uint32_t code = UTF8_REPLACEMENT;
        size_t count = utf8_decode(secret, &code);
        struct span bytes = span_head(secret, count > 0 ? count : 1);
        secret = span_skip(secret, bytes.len);
        if (code != '\\')
            match = match_character(text, bytes, code, is_open);
    }
    return match;
}

/* The longest secret that `text` starts with. */
struct finding {
    size_t len; /* 0 if there is none */
    struct span name;
    bool is_open; /* more text could change the answer */
};

static struct finding find_at(const struct masks *masks, struct span text) {
    struct finding found = {0};
    struct span name;
    struct span value;
    for (struct span rest = buf_view(&masks->values); next_secret(&rest, &name, &value);) {
        struct span after = text;
        enum match match = match_secret(&after, value, &found.is_open);
        found.is_open |= match == MATCH_CUT;
        if (match == MATCH_WHOLE && text.len - after.len > found.len) {
            found.len = text.len - after.len;
            found.name = name;
        }
    }
    return found;
}

size_t mask_text(const struct masks *masks, struct span text, bool is_last, struct buf *out) {
    size_t copied = 0;
    size_t at = masks->values.len > 0 ? 0 : text.len;
    while (at < text.len) {
        struct finding found = {0};
        if (masks->may_start[(unsigned char)text.ptr[at]])
            found = find_at(masks, span_skip(text, at));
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

void mask_stream_feed(const struct masks *masks, struct mask_stream *stream, struct span bytes,
                      bool is_last, struct buf *out) {
    struct buf *held = &stream->held;
    buf_add_span(held, bytes);
    struct span text = buf_view(held);
    text.len -= is_last ? 0 : unfinished_len(text);
    struct span rest = span_skip(buf_view(held), mask_text(masks, text, is_last, out));
    if (rest.len == 0) {
        buf_clear(held);
        return;
    }
    memmove(held->data, rest.ptr, rest.len);
    buf_truncate(held, rest.len);
}

/* A match starts between escapes and never ends on a backslash, so the string stays valid. */
static void mask_string(const struct masks *masks, struct splice *splice, struct span inside) {
    while (inside.len > 0) {
        struct finding found = {0};
        if (masks->may_start[(unsigned char)inside.ptr[0]])
            found = find_at(masks, inside);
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

void mask_json(const struct masks *masks, struct splice *splice, struct span value) {
    while (masks->values.len > 0 && value.len > 0) {
        struct span token = span_head(value, token_len(value));
        value = span_skip(value, token.len);
        if (token.ptr[0] == '"') {
            mask_string(masks, splice, json_string_inside(token));
        } else if (token.len >= MASK_MIN_BYTES) {
            struct finding found = find_at(masks, token);
            if (found.len == token.len)
                buf_printf(splice_cut(splice, token), "\"[secret:%.*s]\"", SPAN_ARG(found.name));
        }
    }
}

int masks_init(struct masks *masks, struct buf *values, struct error *err) {
    *masks = (struct masks){.values = *values, .may_start['\\'] = true};
    *values = (struct buf){.secret = true};
    struct span name;
    struct span value;
    for (struct span rest = buf_view(&masks->values); next_secret(&rest, &name, &value);) {
        size_t solid = 0;
        for (size_t i = 0; i < value.len; i++)
            if (value.ptr[i] != '\\' && solid++ == 0)
                masks->may_start[(unsigned char)value.ptr[i]] = true;
        if (solid < MASK_MIN_BYTES)
            return error_set(err, "the secret %.*s is too short to mask; pass it with --env",
                             SPAN_ARG(name));
    }
    return 0;
}

void masks_free(struct masks *masks) {
    buf_free(&masks->values);
    wipe(masks->may_start, sizeof masks->may_start);
}
