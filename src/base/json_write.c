/* The writing part of json.h. */
#include "base/json.h"

#include "base/utf8.h"

/* How many bytes from the start can stand in a JSON string as they are. */
static size_t plain_length(struct span text) {
    size_t len = 0;
    while (len < text.len) {
        unsigned char byte = (unsigned char)text.ptr[len];
        if (byte < 0x20 || byte == '"' || byte == '\\')
            break;
        uint32_t code;
        size_t count = byte < 0x80 ? 1 : utf8_decode(span_skip(text, len), &code);
        if (count == 0)
            break;
        len += count;
    }
    return len;
}

static void put_escape(struct buf *out, unsigned char byte) {
    static const char meanings[] = "\"\\\n\r\t";
    static const char letters[] = "\"\\nrt";
    static const char hex[] = "0123456789abcdef";
    const char *meaning = span_find(span_of(meanings), (char)byte);
    if (meaning != NULL)
        buf_add(out, (char[]){'\\', letters[meaning - meanings]}, 2);
    else if (byte < 0x20)
        buf_add(out, (char[]){'\\', 'u', '0', '0', hex[byte >> 4], hex[byte & 0xF]}, 6);
    else
        buf_add_str(out, "\xEF\xBF\xBD");
}

void json_put_escaped(struct buf *out, struct span text) {
    while (text.len > 0) {
        size_t plain = plain_length(text);
        buf_add(out, text.ptr, plain);
        if (plain < text.len)
            put_escape(out, (unsigned char)text.ptr[plain]);
        text = span_skip(text, plain + 1);
    }
}

void json_put_string(struct buf *out, struct span text) {
    buf_add_char(out, '"');
    json_put_escaped(out, text);
    buf_add_char(out, '"');
}

void json_put_str(struct buf *out, const char *text) {
    json_put_string(out, span_of(text));
}
