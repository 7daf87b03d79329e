#include "git/names.h"

#include "base/text.h"
#include "base/utf8.h"

/* The code points that HFS+ leaves out when it compares names. */
static bool is_ignorable(uint32_t code) {
    return (code >= 0x200c && code <= 0x200f) || (code >= 0x202a && code <= 0x202e) ||
           (code >= 0x206a && code <= 0x206f) || code == 0xfeff;
}

/* Two letters outside ASCII have their other case inside it: the long s and the Kelvin sign. */
static char ascii_lower_case(uint32_t code) {
    if (code == 0x17f || code == 0x212a)
        return code == 0x17f ? 's' : 'k';
    if (code >= 'A' && code <= 'Z')
        return (char)(code - 'A' + 'a');
    return (char)(code < 0x80 ? code : 0);
}

static void fold_name(struct span name, struct buf *out) {
    size_t solid_len = out->len; /* Windows drops the dots and spaces at a name's end */
    while (name.len > 0 && name.ptr[0] != ':') {
        uint32_t code = 0;
        size_t count = utf8_decode(name, &code);
        struct span character = span_head(name, count > 0 ? count : 1);
        name = span_skip(name, character.len);
        if (count > 0 && is_ignorable(code))
            continue;
        char lower = ascii_lower_case(count > 0 ? code : 0);
        buf_add_span(out, lower != 0 ? (struct span){&lower, 1} : character);
        if (lower != '.' && lower != ' ')
            solid_len = out->len;
    }
    buf_truncate(out, solid_len);
}

void names_fold(struct span path, struct buf *out) {
    const char *start = path.ptr;
    for (const char *at = path.ptr; at < span_end(path); at++) {
        if (*at != '/' && *at != '\\')
            continue;
        fold_name(span_between(start, at), out);
        buf_add_char(out, '/');
        start = at + 1;
    }
    fold_name(span_between(start, span_end(path)), out);
}

bool names_is_safe_path(struct span path) {
    if (path.len == 0 || path.ptr[path.len - 1] == '/')
        return false;
    AUTO_BUF struct buf folded = {0};
    names_fold(path, &folded);
    for (struct span name; text_split(&path, '/', &name);)
        if (name.len == 0 || span_is(name, ".") || span_is(name, ".."))
            return false;
    for (struct span rest = buf_view(&folded), name; text_split(&rest, '/', &name);)
        if (span_is(name, ".git") || span_is(name, "git~1"))
            return false;
    return true;
}
