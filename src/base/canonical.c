#include "base/canonical.h"

#include "base/text.h"
#include "base/utf8.h"

#define BMP_END 0x10000U

static bool is_invisible(uint32_t code) {
    static const struct {
        uint32_t first, last;
    } ranges[] = {
        {0xAD, 0xAD},     {0x34F, 0x34F},   {0x115F, 0x1160}, {0x180B, 0x180F},
        {0x200B, 0x200F}, {0x2028, 0x202F}, {0x2060, 0x206F}, {0x3164, 0x3164},
        {0xFE00, 0xFE0F}, {0xFEFF, 0xFEFF}, {0xFFA0, 0xFFA0}, {0xE0000, 0xE0FFF},
    };
    for (size_t i = 0; code >= ranges[0].first && i < COUNT_OF(ranges); i++)
        if (code >= ranges[i].first && code <= ranges[i].last)
            return true;
    return code > '~' && text_drives_a_terminal(code);
}

static void put_string(struct buf *out, struct span string) {
    AUTO_BUF struct buf text = {.secret = out->secret};
    json_string(string, &text);
    out->failed |= text.failed;
    buf_add_char(out, '"');
    const char *plain = buf_str(&text); /* the start of what has yet to be written */
    for (struct span rest = buf_view(&text); rest.len > 0;) {
        uint32_t code;
        size_t len = utf8_decode(rest, &code);
        if (len > 0 && is_invisible(code)) {
            json_put_escaped(out, span_between(plain, rest.ptr));
            plain = rest.ptr + len;
            if (code >= BMP_END)
                buf_printf(out, "\\u%04x", 0xD800 + ((code - BMP_END) >> 10));
            buf_printf(out, "\\u%04x", code >= BMP_END ? 0xDC00 + (code & 0x3FF) : code);
        }
        rest = span_skip(rest, len > 0 ? len : 1);
    }
    json_put_escaped(out, span_between(plain, buf_str(&text) + text.len));
    buf_add_char(out, '"');
}

int canonical_compare(struct span a, struct span b) {
    a = json_string_inside(a);
    b = json_string_inside(b);
    int order = memcmp(a.ptr, b.ptr, min_size(a.len, b.len));
    return order != 0 ? order : (a.len > b.len) - (a.len < b.len);
}

struct canonical_member {
    struct span key;
    struct span value;
};

static int compare_members(const void *a, const void *b) {
    return canonical_compare(((const struct canonical_member *)a)->key,
                             ((const struct canonical_member *)b)->key);
}

static int put_object(struct buf *out, struct span object, struct error *err) {
    AUTO_BUF struct buf keys = {0};
    AUTO_BUF struct buf storage = {0};
    struct canonical_member next;
    size_t count = 0;
    for (struct json_cursor at = json_members(object);
         json_next_member(&at, &next.key, &next.value); count++) {
        size_t start = keys.len;
        put_string(&keys, next.key);
        next.key.len = keys.len - start;
        buf_add(&storage, &next, sizeof next);
    }
    if (buf_check(&keys, err) < 0 || buf_check(&storage, err) < 0)
        return -1;
    struct canonical_member *members = (void *)storage.data;
    for (size_t i = 0, start = 0; i < count; start += members[i++].key.len)
        members[i].key.ptr = keys.data + start;
    if (count > 1)
        qsort(members, count, sizeof *members, compare_members);
    buf_add_char(out, '{');
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && compare_members(&members[i - 1], &members[i]) == 0)
            return error_set(err, "the key %.*s is there twice",
                             SPAN_ARG(utf8_head(members[i].key, 100)));
        buf_printf(out, "%s%.*s:", i > 0 ? "," : "", SPAN_ARG(members[i].key));
        if (canonical_put(out, members[i].value, err) < 0)
            return -1;
    }
    buf_add_char(out, '}');
    return 0;
}

static int put_array(struct buf *out, struct span array, struct error *err) {
    struct span item;
    const char *separator = "";
    buf_add_char(out, '[');
    for (struct json_cursor at = json_items(array); json_next_item(&at, &item); separator = ",") {
        buf_add_str(out, separator);
        if (canonical_put(out, item, err) < 0)
            return -1;
    }
    buf_add_char(out, ']');
    return 0;
}

int canonical_put(struct buf *out, struct span value, struct error *err) {
    enum json_type type = json_type(value);
    if ((type == JSON_OBJECT && put_object(out, value, err) < 0) ||
        (type == JSON_ARRAY && put_array(out, value, err) < 0))
        return -1;
    if (type == JSON_STRING)
        put_string(out, value);
    else if (type != JSON_OBJECT && type != JSON_ARRAY)
        buf_add_span(out, value);
    return buf_check(out, err);
}

int canonical_put_text(struct buf *out, const struct buf *text, struct error *err) {
    struct span value;
    if (buf_check(text, err) < 0)
        return -1;
    if (json_parse(buf_view(text), &value, err) < 0)
        return -1;
    return canonical_put(out, value, err);
}

bool canonical_equal(struct span a, struct span b) {
    if (span_equals(a, b))
        return true;
    AUTO_BUF struct buf first = {.secret = true};
    AUTO_BUF struct buf second = {.secret = true};
    return canonical_put(&first, a, NULL) == 0 && canonical_put(&second, b, NULL) == 0 &&
           span_equals(buf_view(&first), buf_view(&second));
}
