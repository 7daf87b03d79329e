#include "base/utf8.h"

static bool is_continuation(char byte) {
    return ((unsigned char)byte & 0xC0) == 0x80;
}

static bool is_character(uint32_t code) {
    return code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF);
}

size_t utf8_decode(struct span text, uint32_t *code) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    if (text.len == 0)
        return 0;
    uint32_t lead = (unsigned char)text.ptr[0];
    if (lead < 0x80) {
        *code = lead;
        return 1;
    }
    size_t count = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
    if (lead < 0xC0 || lead > 0xF4 || count > text.len)
        return 0;
    uint32_t value = lead & (0x7FU >> count);
    for (size_t i = 1; i < count; i++) {
        if (!is_continuation(text.ptr[i]))
            return 0;
        value = value << 6 | ((unsigned char)text.ptr[i] & 0x3FU);
    }
    if (value < smallest[count] || !is_character(value))
        return 0;
    *code = value;
    return count;
}

size_t utf8_encode(uint32_t code, char out[UTF8_MAX_BYTES]) {
    static const uint32_t lead[] = {0, 0, 0xC0, 0xE0, 0xF0};
    if (!is_character(code))
        code = UTF8_REPLACEMENT;
    size_t count = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    for (size_t i = count - 1; i > 0; i--, code >>= 6)
        out[i] = (char)(0x80 | (code & 0x3F));
    out[0] = (char)(lead[count] | code);
    return count;
}

bool utf8_is_valid(struct span text) {
    while (text.len > 0) {
        uint32_t code;
        size_t count = utf8_decode(text, &code);
        if (count == 0)
            return false;
        text = span_skip(text, count);
    }
    return true;
}

struct span utf8_head(struct span text, size_t max_bytes) {
    if (text.len <= max_bytes)
        return text;
    size_t len = max_bytes;
    while (len > 0 && max_bytes - len < UTF8_MAX_BYTES - 1 && is_continuation(text.ptr[len]))
        len--;
    return span_head(text, is_continuation(text.ptr[len]) ? max_bytes : len);
}

void utf8_put_mended(struct buf *out, struct span text) {
    while (text.len > 0) {
        size_t len = 0;
        uint32_t code;
        for (size_t count; (count = utf8_decode(span_skip(text, len), &code)) > 0;)
            len += count;
        buf_add(out, text.ptr, len);
        if (len < text.len)
            buf_add_str(out, UTF8_REPLACEMENT_TEXT);
        text = span_skip(text, len + 1);
    }
}
