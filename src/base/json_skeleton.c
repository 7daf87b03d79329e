#include "base/json_skeleton.h"

#define STRING_MAX_BYTES 512

static void keep(struct json_skeleton *skeleton, char byte) {
    if (skeleton->depth <= 1 && skeleton->len < sizeof skeleton->text)
        skeleton->text[skeleton->len++] = byte;
}

static void feed_string(struct json_skeleton *skeleton, char byte) {
    if (byte == '"' && !skeleton->after_backslash) {
        skeleton->in_string = skeleton->in_long_string = false;
        keep(skeleton, byte);
        return;
    }
    skeleton->after_backslash = byte == '\\' && !skeleton->after_backslash;
    if (skeleton->len - skeleton->string_start >= STRING_MAX_BYTES) {
        skeleton->len = skeleton->string_start;
        skeleton->in_long_string = true;
    }
    if (!skeleton->in_long_string)
        keep(skeleton, byte);
}

static void feed_structure(struct json_skeleton *skeleton, char byte) {
    if (byte == ' ' || byte == '\t' || byte == '\r')
        return;
    if ((byte == '}' || byte == ']') && skeleton->depth > 0)
        skeleton->depth--;
    keep(skeleton, byte);
    if (byte == '{' || byte == '[')
        skeleton->depth++;
    skeleton->in_string = byte == '"';
    skeleton->string_start = skeleton->len;
}

void json_skeleton_feed(struct json_skeleton *skeleton, struct span bytes) {
    for (size_t i = 0; i < bytes.len; i++) {
        if (skeleton->in_string)
            feed_string(skeleton, bytes.ptr[i]);
        else
            feed_structure(skeleton, bytes.ptr[i]);
    }
}

struct span json_skeleton_view(const struct json_skeleton *skeleton) {
    return (struct span){skeleton->text, skeleton->len};
}
