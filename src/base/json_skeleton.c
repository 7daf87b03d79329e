#include "base/json_skeleton.h"

#define STRING_MAX_BYTES 512

static void keep(struct json_skeleton *outline, char byte) {
    if (outline->depth <= 1 && outline->len < sizeof outline->text)
        outline->text[outline->len++] = byte;
}

static void feed_string(struct json_skeleton *outline, char byte) {
    if (byte == '"' && !outline->after_backslash) {
        outline->in_string = outline->in_long_string = false;
        keep(outline, byte);
        return;
    }
    outline->after_backslash = byte == '\\' && !outline->after_backslash;
    if (outline->len - outline->string_start >= STRING_MAX_BYTES) {
        outline->len = outline->string_start;
        outline->in_long_string = true;
    }
    if (!outline->in_long_string)
        keep(outline, byte);
}

static void feed_structure(struct json_skeleton *outline, char byte) {
    if (byte == ' ' || byte == '\t' || byte == '\r')
        return;
    if ((byte == '}' || byte == ']') && outline->depth > 0)
        outline->depth--;
    keep(outline, byte);
    if (byte == '{' || byte == '[')
        outline->depth++;
    outline->in_string = byte == '"';
    outline->string_start = outline->len;
}

void json_skeleton_feed(struct json_skeleton *outline, struct span bytes) {
    for (size_t i = 0; i < bytes.len; i++) {
        if (outline->in_string)
            feed_string(outline, bytes.ptr[i]);
        else
            feed_structure(outline, bytes.ptr[i]);
    }
}

struct span json_skeleton_view(const struct json_skeleton *outline) {
    return (struct span){outline->text, outline->len};
}
