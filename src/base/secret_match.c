/* Backslashes are ignored, in the secret and in the text, which makes every depth of escaping look
 * alike. After one, the text may spell a character as a letter or as uXXXX. */
#include "base/secret_match.h"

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

struct secret_match redactor_find(const struct redactor *redactor, struct span text) {
    struct secret_match found = {0};
    struct span name;
    struct span value;
    for (struct span rest = buf_view(&redactor->sought); next_secret(&rest, &name, &value);) {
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

static size_t count_solid(struct span value) {
    size_t solid = 0;
    for (size_t i = 0; i < value.len; i++)
        solid += value.ptr[i] != '\\';
    return solid;
}

static struct span without_blanks(struct span value) {
    static const char wide_space[] = "\xC2\xA0";
    for (size_t before = 0; value.len != before;) {
        before = value.len;
        value = text_trim(value);
        if (span_starts(value, wide_space))
            value = span_skip(value, 2);
        if (value.len >= 2 && span_is(span_skip(value, value.len - 2), wide_space))
            value.len -= 2;
    }
    return value;
}

static struct span without_quotes(struct span value) {
    bool is_quoted = value.len >= 2 && (value.ptr[0] == '"' || value.ptr[0] == '\'') &&
                     value.ptr[value.len - 1] == value.ptr[0];
    return is_quoted ? (struct span){value.ptr + 1, value.len - 2} : value;
}

static void seek(struct redactor *redactor, struct span name, struct span value) {
    if (count_solid(value) < REDACT_MIN_BYTES)
        return;
    buf_add_span(&redactor->sought, name);
    buf_add_char(&redactor->sought, '=');
    buf_add_span(&redactor->sought, value);
    buf_add_char(&redactor->sought, '\0');
    while (value.ptr[0] == '\\')
        value = span_skip(value, 1);
    redactor->may_start[(unsigned char)value.ptr[0]] = true;
}

int redactor_init(struct redactor *redactor, struct buf *values, struct error *err) {
    *redactor =
        (struct redactor){.values = *values, .sought.secret = true, .may_start['\\'] = true};
    *values = (struct buf){.secret = true};
    struct span name;
    struct span value;
    for (struct span rest = buf_view(&redactor->values); next_secret(&rest, &name, &value);) {
        if (value.len > 0 && count_solid(value) < REDACT_MIN_BYTES)
            return error_set(err, "the secret %.*s is too short to mask; pass it with --env",
                             SPAN_ARG(name));
        seek(redactor, name, value);
        /* A server may strip a value before it prints it. */
        struct span core = without_quotes(without_blanks(value));
        if (core.len < value.len)
            seek(redactor, name, core);
    }
    return buf_check(&redactor->sought, err);
}

void redactor_free(struct redactor *redactor) {
    buf_free(&redactor->values);
    buf_free(&redactor->sought);
    wipe(redactor->may_start, sizeof redactor->may_start);
}
