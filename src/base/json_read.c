/* The half of json.h that walks text which json_parse has accepted. */
#include "base/json.h"

#include "base/json_skim.h"
#include "base/text.h"
#include "base/utf8.h"

enum json_type json_type(struct span value) {
    if (value.len == 0)
        return JSON_ABSENT;
    switch (value.ptr[0]) {
    case '{':
        return JSON_OBJECT;
    case '[':
        return JSON_ARRAY;
    case '"':
        return JSON_STRING;
    case 'n':
        return JSON_NULL;
    case 't':
    case 'f':
        return JSON_BOOL;
    default:
        return JSON_NUMBER;
    }
}

static bool is_filler(char byte) {
    return byte == ',' || byte == ':' || (unsigned char)byte <= ' ';
}

/* A quote ends the string when an even number of backslashes precedes it. */
static const char *past_string(const char *at, const char *end) {
    for (;;) {
        at = span_find(span_between(json_skim(at + 1, end), end), '"');
        if (at == NULL)
            return end;
        const char *slashes = at;
        while (slashes[-1] == '\\')
            slashes--;
        if ((at - slashes) % 2 == 0)
            return at + 1;
    }
}

static const char *past_value(const struct json_cursor *cursor) {
    const char *at = cursor->at;
    const char *end = cursor->end;
    size_t depth = 0;
    while (at < end && (depth > 0 || !is_filler(*at))) {
        if (*at == '"') {
            at = at == cursor->known_string.ptr ? span_end(cursor->known_string)
                                                : past_string(at, end);
            continue;
        }
        if (*at == '{' || *at == '[')
            depth++;
        else if (*at == '}' || *at == ']')
            depth--;
        at++;
    }
    return at;
}

static struct json_cursor enter(struct span value, enum json_type type) {
    if (json_type(value) != type)
        return (struct json_cursor){0};
    return (struct json_cursor){.at = value.ptr + 1, .end = span_end(value) - 1};
}

struct json_cursor json_members(struct span object) {
    return enter(object, JSON_OBJECT);
}

struct json_cursor json_items(struct span array) {
    return enter(array, JSON_ARRAY);
}

struct json_cursor json_knowing(struct json_cursor cursor, struct span string) {
    cursor.known_string = string;
    return cursor;
}

bool json_next_item(struct json_cursor *cursor, struct span *item) {
    while (cursor->at != cursor->end && is_filler(*cursor->at))
        cursor->at++;
    if (cursor->at == cursor->end)
        return false;
    *item = span_between(cursor->at, past_value(cursor));
    cursor->at = span_end(*item);
    return true;
}

bool json_next_member(struct json_cursor *cursor, struct span *key, struct span *value) {
    return json_next_item(cursor, key) && json_next_item(cursor, value);
}

struct span json_get(struct span object, const char *name) {
    struct span key;
    struct span value;
    for (struct json_cursor at = json_members(object); json_next_member(&at, &key, &value);)
        if (json_string_is(key, name))
            return value;
    return SPAN_NONE;
}

/* Takes "\uXXXX" off the front. */
static uint32_t take_code_unit(struct span *rest) {
    uint32_t unit = 0;
    for (size_t i = 2; i < 6; i++)
        unit = unit << 4 | (uint32_t)text_hex_value(rest->ptr[i]);
    *rest = span_skip(*rest, 6);
    return unit;
}

static uint32_t take_code_point(struct span *rest) {
    uint32_t high = take_code_unit(rest);
    if (high < 0xD800 || high > 0xDBFF || !span_starts(*rest, "\\u"))
        return high;
    struct span after = *rest;
    uint32_t low = take_code_unit(&after);
    if (low < 0xDC00 || low > 0xDFFF)
        return high;
    *rest = after;
    return 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00);
}

size_t json_unescape_next(struct span *rest, char out[4]) {
    static const char letters[] = "bfnrt";
    static const char meanings[] = "\b\f\n\r\t";
    if (rest->ptr[0] != '\\') {
        out[0] = rest->ptr[0];
        *rest = span_skip(*rest, 1);
        return 1;
    }
    if (rest->ptr[1] == 'u')
        return utf8_encode(take_code_point(rest), out);
    const char *letter = strchr(letters, rest->ptr[1]);
    out[0] = *(letter != NULL ? &meanings[letter - letters] : &rest->ptr[1]);
    *rest = span_skip(*rest, 2);
    return 1;
}

struct span json_string_inside(struct span string) {
    return span_between(string.ptr + 1, span_end(string) - 1);
}

bool json_string_is(struct span value, const char *text) {
    if (json_type(value) != JSON_STRING)
        return false;
    struct span wanted = span_of(text);
    for (struct span rest = json_string_inside(value); rest.len > 0;) {
        char bytes[UTF8_MAX_BYTES];
        struct span decoded = {bytes, json_unescape_next(&rest, bytes)};
        if (!span_equals(decoded, span_head(wanted, decoded.len)))
            return false;
        wanted = span_skip(wanted, decoded.len);
    }
    return wanted.len == 0;
}

bool json_string(struct span value, struct buf *out) {
    if (json_type(value) != JSON_STRING)
        return false;
    struct span rest = json_string_inside(value);
    for (const char *escape; (escape = span_find(rest, '\\')) != NULL;) {
        char bytes[UTF8_MAX_BYTES];
        buf_add_span(out, span_between(rest.ptr, escape));
        rest = span_between(escape, span_end(rest));
        buf_add(out, bytes, json_unescape_next(&rest, bytes));
    }
    buf_add_span(out, rest);
    return true;
}

bool json_int(struct span value, int64_t *out) {
    bool negative = span_starts(value, "-");
    uint64_t magnitude;
    if (!text_to_uint(span_skip(value, negative), (uint64_t)INT64_MAX + negative, &magnitude))
        return false;
    *out = negative && magnitude > 0 ? -(int64_t)(magnitude - 1) - 1 : (int64_t)magnitude;
    return true;
}

bool json_is_true(struct span value) {
    return span_is(value, "true");
}
