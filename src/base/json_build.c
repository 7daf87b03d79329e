#include "base/json_build.h"

bool json_build_key_is_among(struct span key, const char *const *names) {
    for (; *names != NULL; names++)
        if (json_string_is(key, *names))
            return true;
    return false;
}

void json_build_copy_except(struct buf *out, struct span object, const char *const *names) {
    struct span key;
    struct span value;
    for (struct json_cursor at = json_members(object); json_next_member(&at, &key, &value);) {
        if (json_build_key_is_among(key, names))
            continue;
        buf_add_span(out, span_between(key.ptr, span_end(value)));
        buf_add_char(out, ',');
    }
}

void json_build_put(struct buf *out, const char *name, struct span value) {
    if (value.ptr == NULL)
        return;
    buf_printf(out, "\"%s\":", name);
    buf_add_span(out, value);
    buf_add_char(out, ',');
}

void json_build_put_string(struct buf *out, const char *name, struct span text) {
    buf_printf(out, "\"%s\":", name);
    json_put_string(out, text);
    buf_add_char(out, ',');
}

static void drop_comma(struct buf *out) {
    if (out->len > 0 && out->data[out->len - 1] == ',')
        buf_truncate(out, out->len - 1);
}

void json_build_close(struct buf *out, char bracket) {
    drop_comma(out);
    buf_add(out, (char[]){bracket, ','}, 2);
}

void json_build_finish(struct buf *out) {
    drop_comma(out);
    buf_add_char(out, '}');
}
