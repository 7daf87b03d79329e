#include "broker/mask.h"

#include <ctype.h>

#include "base/text.h"
#include "broker/placeholder.h"
#include "os/base64.h"

#define BACKSLASHES_MAX 8 /* JSON inside JSON, four deep */
#define PERCENT_DEPTH_MAX 3
#define ENTITY_DIGITS_MAX 4
#define ESCAPE_EXTRA_BYTES 7 /* the most by which one '%', '&' or backslash lengthens a text */
#define ESCAPED_MAX_BYTES (BACKSLASHES_MAX + 5) /* of one byte */
#define ENCODED_MIN_BYTES 8                     /* anything shorter occurs by chance */
/* If a shorter start of a key were masked, a box could guess the key a byte at a time. */
#define CUT_KEY_MIN_BYTES 6
#define FILLER '*'

enum match {
    MATCH_NONE,
    MATCH_CUT, /* the text ends before it can be told */
    MATCH_WHOLE,
};

static void put_to_length(struct buf *out, struct span text, size_t len) {
    buf_add_span(out, span_head(text, len));
    for (size_t i = text.len; i < len; i++)
        buf_add_char(out, FILLER);
}

void masks_add(struct masks *masks, struct span real, struct span stand_in, size_t public_len) {
    if (real.len == 0)
        return;
    for (size_t i = 0; i < masks->len; i++)
        if (span_equals(buf_view(&masks->items[i].real), real))
            return;
    struct mask *mask = ARRAY_ADD(masks->items, masks->len);
    *mask = (struct mask){.real.secret = true, .public_len = public_len};
    buf_add_span(&mask->real, real);
    put_to_length(&mask->stand_in, stand_in, real.len);
    masks->may_start[(unsigned char)real.ptr[0]] = true;
    masks->may_start['%'] = masks->may_start['&'] = masks->may_start['\\'] = true;
}

/* Encodes a text that has `offset` bytes before it. Returns the characters that depend on the text
 * alone. */
static struct span encode_at(struct span text, size_t offset, bool is_for_url, struct buf *out) {
    AUTO_BUF struct buf shifted = {.secret = true};
    buf_add(&shifted, "\0\0", offset);
    buf_add_span(&shifted, text);
    if (is_for_url)
        base64_put_for_url(out, buf_view(&shifted), false);
    else
        base64_put(out, buf_view(&shifted));
    return span_skip(span_head(buf_view(out), shifted.len * 8 / 6), (offset * 8 + 5) / 6);
}

static void add_encoded(struct masks *masks, struct span key, struct span placeholder,
                        size_t offset, bool is_for_url) {
    AUTO_BUF struct buf real = {.secret = true};
    AUTO_BUF struct buf stand_in = {0};
    struct span encoded = encode_at(key, offset, is_for_url, &real);
    AUTO_BUF struct buf prefix = {0};
    size_t public_len =
        encode_at(span_head(key, placeholder_prefix_len(key)), offset, is_for_url, &prefix).len;
    if (encoded.len >= ENCODED_MIN_BYTES)
        masks_add(masks, encoded, encode_at(placeholder, offset, is_for_url, &stand_in),
                  public_len);
}

void masks_add_key(struct masks *masks, struct span key, struct span placeholder) {
    masks_add(masks, key, placeholder, placeholder_prefix_len(key));
    for (size_t offset = 0; offset < 3; offset++) {
        add_encoded(masks, key, placeholder, offset, false);
        add_encoded(masks, key, placeholder, offset, true);
    }
}

void masks_free(struct masks *masks) {
    for (size_t i = 0; i < masks->len; i++) {
        buf_free(&masks->items[i].real);
        buf_free(&masks->items[i].stand_in);
    }
    free(masks->items);
    wipe(masks, sizeof *masks);
}

/* Each of these takes what it matched off `text`. */

static enum match match_hex(struct span *text, unsigned char byte, size_t digits) {
    for (size_t i = 0; i < digits; i++) {
        if (i == text->len)
            return MATCH_CUT;
        if (text_hex_value(text->ptr[i]) != (byte >> 4 * (digits - 1 - i) & 0xF))
            return MATCH_NONE;
    }
    *text = span_skip(*text, digits);
    return MATCH_WHOLE;
}

/* After a '%'. Each further round of encoding puts "25" there. */
static enum match match_percent(struct span *text, unsigned char byte) {
    for (int depth = 0; depth < PERCENT_DEPTH_MAX; depth++) {
        enum match match = match_hex(text, byte, 2);
        if (match != MATCH_NONE)
            return match;
        match = match_hex(text, '%', 2);
        if (match != MATCH_WHOLE)
            return match;
    }
    return MATCH_NONE;
}

/* After a backslash. */
static enum match match_escaped(struct span *text, unsigned char byte) {
    for (int i = 1; byte != '\\' && i < BACKSLASHES_MAX && span_starts(*text, "\\"); i++)
        *text = span_skip(*text, 1);
    if (text->len == 0)
        return MATCH_CUT;
    unsigned char first = (unsigned char)text->ptr[0];
    *text = span_skip(*text, 1);
    if (first == 'u' || first == 'x')
        return match_hex(text, byte, first == 'u' ? 4 : 2);
    return first == byte && (byte == '/' || byte == '"' || byte == '\\') ? MATCH_WHOLE : MATCH_NONE;
}

/* After a '&': a character by its number, as in "&#47;" or "&#x2F;". */
static enum match match_entity(struct span *text, unsigned char byte) {
    if (!span_starts(*text, "#"))
        return text->len == 0 ? MATCH_CUT : MATCH_NONE;
    int base = span_starts(*text, "#x") || span_starts(*text, "#X") ? 16 : 10;
    int number = 0;
    *text = span_skip(*text, base == 16 ? 2 : 1);
    for (int digits = 0; text->len > 0; digits++) {
        char next = text->ptr[0];
        int digit = text_hex_value(next);
        *text = span_skip(*text, 1);
        if (digit < 0 || digit >= base || digits == ENTITY_DIGITS_MAX)
            return next == ';' && number == byte ? MATCH_WHOLE : MATCH_NONE;
        number = number * base + digit;
    }
    return MATCH_CUT;
}

static bool begins_escape(char byte) {
    return byte == '%' || byte == '\\' || byte == '&';
}

static enum match match_escape(char first, struct span *text, unsigned char byte) {
    if (first == '%')
        return match_percent(text, byte);
    return first == '&' ? match_entity(text, byte) : match_escaped(text, byte);
}

static enum match match_byte(struct span *text, char byte) {
    if (text->len == 0)
        return MATCH_CUT;
    char first = text->ptr[0];
    *text = span_skip(*text, 1);
    if (begins_escape(first)) {
        struct span rest = *text;
        enum match match = match_escape(first, &rest, (unsigned char)byte);
        if (match == MATCH_WHOLE)
            *text = rest;
        if (match != MATCH_NONE)
            return match;
    }
    return first == byte || (first == '+' && byte == ' ') ? MATCH_WHOLE : MATCH_NONE;
}

struct found {
    const struct mask *mask; /* the longest that the text starts with, or NULL */
    size_t len;
    bool is_open;            /* more text could change the answer */
    size_t cut_secret_bytes; /* the most of a key, apart from its prefix, that the text ends in */
};

static void try_mask(const struct mask *mask, struct span text, struct found *found) {
    struct span real = buf_view(&mask->real);
    struct span rest = text;
    enum match match = MATCH_WHOLE;
    size_t secret_bytes = 0;
    for (size_t i = 0; i < real.len && match == MATCH_WHOLE; i++) {
        match = match_byte(&rest, real.ptr[i]);
        secret_bytes += match == MATCH_WHOLE && real.ptr[i] != mask->stand_in.data[i];
    }
    size_t len = match == MATCH_WHOLE ? text.len - rest.len : 0;
    /* A key may itself hold what reads as an escape. */
    bool begins_alike = span_equals(span_head(text, real.len), span_head(real, text.len));
    if (len == 0 && begins_alike && text.len >= real.len)
        len = real.len;
    found->is_open |= match == MATCH_CUT || (begins_alike && text.len < real.len);
    if (match == MATCH_CUT && secret_bytes > found->cut_secret_bytes)
        found->cut_secret_bytes = secret_bytes;
    if (len > found->len) {
        found->mask = mask;
        found->len = len;
    }
}

static struct found find(const struct masks *masks, struct span text) {
    struct found found = {0};
    bool is_escape = begins_escape(text.ptr[0]);
    for (size_t i = 0; i < masks->len; i++)
        if (is_escape || masks->items[i].real.data[0] == text.ptr[0])
            try_mask(&masks->items[i], text, &found);
    return found;
}

static bool may_be_in_key(const struct mask *mask, char byte) {
    return isalnum((unsigned char)byte) || span_find(span_of("-_.+/=%\\&#;"), byte) != NULL ||
           span_find(buf_view(&mask->real), byte) != NULL;
}

/* The public part is compared up to the first escape, which may stand for any of it. */
static bool starts_like_key(const struct mask *mask, struct span text) {
    for (size_t i = 0; i < min_size(text.len, mask->public_len) && !begins_escape(text.ptr[i]); i++)
        if (text.ptr[i] != mask->real.data[i] && mask->real.data[i] != ' ')
            return false;
    return true;
}

/* How many bytes at the end of a text could be the start of some key of this one's shape. */
static size_t count_unfinished(const struct mask *mask, struct span text) {
    size_t longest = 0;
    size_t whole_len = mask->real.len;
    for (size_t len = 1; len <= min_size(text.len, mask->real.len * ESCAPED_MAX_BYTES); len++) {
        struct span end = span_skip(text, text.len - len);
        if (!may_be_in_key(mask, end.ptr[0]))
            break;
        whole_len += begins_escape(end.ptr[0]) ? ESCAPE_EXTRA_BYTES : 0;
        if (len < whole_len && starts_like_key(mask, end))
            longest = len;
    }
    return longest;
}

/* A box sees how much is held back. If that were only a true start of the key, it could have its
 * own text sent back, and guess the key a byte at a time. */
static size_t count_to_hold(const struct masks *masks, struct span text) {
    size_t most = 0;
    for (size_t i = 0; i < masks->len; i++) {
        size_t count = count_unfinished(&masks->items[i], text);
        most = count > most ? count : most;
    }
    return most;
}

enum ending {
    ENDING_NONE, /* more follows */
    ENDING_WHOLE,
    ENDING_MAY_BE_CUT,
};

/* Returns how many bytes it has dealt with, which is all unless more follows. */
static size_t mask_some(const struct masks *masks, struct span text, enum ending ending,
                        struct buf *out) {
    size_t copied = 0;
    size_t at = 0;
    size_t limit = text.len - (ending == ENDING_NONE ? count_to_hold(masks, text) : 0);
    while (at < limit) {
        if (!masks->may_start[(unsigned char)text.ptr[at]]) {
            at++;
            continue;
        }
        struct found found = find(masks, span_skip(text, at));
        if (found.is_open && ending == ENDING_NONE)
            break;
        if (ending == ENDING_MAY_BE_CUT && found.cut_secret_bytes >= CUT_KEY_MIN_BYTES)
            found = (struct found){.len = text.len - at};
        if (found.len > 0) {
            buf_add(out, text.ptr + copied, at - copied);
            put_to_length(out, found.mask != NULL ? buf_view(&found.mask->stand_in) : SPAN_NONE,
                          found.len);
            copied = at + found.len;
        }
        at += found.len > 0 ? found.len : 1;
    }
    buf_add_span(out, span_skip(span_head(text, at), copied));
    return at;
}

void mask_text(const struct masks *masks, struct span text, struct buf *out) {
    mask_some(masks, text, ENDING_WHOLE, out);
}

void mask_stream_feed(const struct masks *masks, struct mask_stream *stream, struct span bytes,
                      struct buf *out) {
    AUTO_BUF struct buf joined = {.secret = true};
    if (stream->held.len > 0) {
        joined = stream->held;
        stream->held = (struct buf){.secret = true};
        buf_add_span(&joined, bytes);
        bytes = buf_view(&joined);
    }
    buf_add_span(&stream->held, span_skip(bytes, mask_some(masks, bytes, ENDING_NONE, out)));
}

void mask_stream_end(const struct masks *masks, struct mask_stream *stream, bool may_be_cut,
                     struct buf *out) {
    mask_some(masks, buf_view(&stream->held), may_be_cut ? ENDING_MAY_BE_CUT : ENDING_WHOLE, out);
    buf_clear(&stream->held);
}
