#include "servers/fetch/charset.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <strings.h>

#include "base/text.h"
#include "base/utf8.h"

#define LABEL_MAX_BYTES 40
#define DECLARATION_MAX_BYTES (4 * KIB) /* the standard says 1 KiB; pages overshoot */
#define STEP_BYTES (16 * KIB)

/* On the web these labels stand for a wider encoding than they do in iconv. */
static const char *const aliases[][2] = {
    {"iso-8859-1", "CP1252"},
    {"latin1", "CP1252"},
    {"us-ascii", "CP1252"},
    {"ascii", "CP1252"},
    {"iso-8859-9", "CP1254"},
    {"tis-620", "CP874"},
    {"gb2312", "GB18030"},
    {"gbk", "GB18030"},
    {"big5", "BIG5-HKSCS"},
    {"shift_jis", "CP932"},
    {"shift-jis", "CP932"},
    {"x-sjis", "CP932"},
    {"euc-kr", "CP949"},
    {"ks_c_5601-1987", "CP949"},
    {"utf-16", "UTF-16LE"},
    {"utf8", "UTF-8"},
    {"iso-8859-8-i", "ISO-8859-8"},
};

static const char *const marks[][2] = {
    {"\xEF\xBB\xBF", "UTF-8"},
    {"\xFF\xFE", "UTF-16LE"},
    {"\xFE\xFF", "UTF-16BE"},
};

static void convert(iconv_t converter, struct span body, size_t unit_bytes, struct buf *out) {
    char room[STEP_BYTES];
    char *from = (char *)body.ptr; /* iconv does not write there */
    for (bool is_flushed = false; !is_flushed;) {
        char *to = room;
        size_t room_left = sizeof room;
        is_flushed = body.len == 0;
        bool is_bad =
            iconv(converter, is_flushed ? NULL : &from, &body.len, &to, &room_left) == (size_t)-1 &&
            errno != E2BIG;
        utf8_put_mended(out, span_between(room, to));
        if (is_bad) {
            size_t skipped = min_size(unit_bytes, body.len);
            buf_add_str(out, UTF8_REPLACEMENT_TEXT);
            from += skipped;
            body.len -= skipped;
        }
    }
}

/* False if the label names no encoding that we have. */
static bool decode_as(struct span label, struct span body, struct buf *out) {
    char given[LABEL_MAX_BYTES];
    if (label.len == 0 || label.len >= sizeof given)
        return false;
    snprintf(given, sizeof given, "%.*s", SPAN_ARG(label));
    const char *name = given;
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (strcasecmp(given, aliases[i][0]) == 0)
            name = aliases[i][1];
    if (strcasecmp(name, "UTF-8") == 0) {
        utf8_put_mended(out, body);
        return true;
    }
    iconv_t converter = iconv_open("UTF-8", name);
    if ((intptr_t)converter == -1)
        return false;
    convert(converter, body, strncasecmp(name, "UTF-16", 6) == 0 ? 2 : 1, out);
    iconv_close(converter);
    return true;
}

/* NAME in `key="NAME"`. No slash gets through: iconv would read options after it. */
static struct span label_after(struct span text, const char *key) {
    for (; text.len > 0; text = span_skip(text, 1)) {
        if (!text_starts_in_any_case(text, key))
            continue;
        struct span rest = text_trim(span_skip(text, strlen(key)));
        if (!span_starts(rest, "="))
            continue;
        rest = text_trim(span_skip(rest, 1));
        rest = span_skip(rest, span_starts(rest, "\"") || span_starts(rest, "'"));
        size_t len = 0;
        while (len < rest.len &&
               (isalnum((unsigned char)rest.ptr[len]) || text_is_one_of(rest.ptr[len], "-_.:")))
            len++;
        return span_head(rest, len);
    }
    return SPAN_NONE;
}

static struct span declared_label(struct span markup) {
    for (const char *open; (open = span_find(markup, '<')) != NULL;) {
        markup = span_between(open, span_end(markup));
        const char *closer = span_starts(markup, "<!--") ? "-->" : ">";
        const char *close = memmem(markup.ptr, markup.len, closer, strlen(closer));
        if (close == NULL)
            break;
        struct span tag = span_between(open, close);
        struct span label = text_starts_in_any_case(tag, "<meta")   ? label_after(tag, "charset")
                            : text_starts_in_any_case(tag, "<?xml") ? label_after(tag, "encoding")
                                                                    : SPAN_NONE;
        if (label.len > 0) /* what could be read as ASCII is not UTF-16, whatever it says */
            return text_starts_in_any_case(label, "utf-16") ? span_of("UTF-8") : label;
        markup = span_between(close, span_end(markup));
    }
    return SPAN_NONE;
}

/* The size limit may have cut the last character. */
static bool looks_like_utf8(struct span body) {
    return utf8_is_valid(body) || (body.len > KIB && utf8_is_valid(utf8_head(body, body.len - 1)));
}

void fetch_decode(struct span body, const char *content_type, bool is_markup, struct buf *out) {
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (span_starts(body, marks[i][0]) &&
            decode_as(span_of(marks[i][1]), span_skip(body, strlen(marks[i][0])), out))
            return;
    if (decode_as(label_after(span_of(content_type), "charset"), body, out))
        return;
    if (is_markup && decode_as(declared_label(span_head(body, DECLARATION_MAX_BYTES)), body, out))
        return;
    if (looks_like_utf8(body) || !decode_as(span_of("CP1252"), body, out))
        utf8_put_mended(out, body);
}
