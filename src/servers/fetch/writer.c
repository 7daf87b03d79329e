/* Markdown's syntax: spacing, escapes, indentation and fences. */
#include "servers/fetch/writer.h"

#include <ctype.h>

#include "base/text.h"

#define NO_BREAK_SPACE "\xC2\xA0"
#define MARKER_MAX_DIGITS 9 /* CommonMark's limit for a list item's number */

void md_put(struct md_writer *w, struct span markdown) {
    w->out->failed |= w->out->len + markdown.len > FETCH_MARKDOWN_MAX_BYTES;
    buf_add_span(w->out, markdown);
}

void md_put_str(struct md_writer *w, const char *markdown) {
    md_put(w, span_of(markdown));
}

/* The start of the output counts as the start of a line. */
static unsigned char byte_before(const struct md_writer *w, size_t distance) {
    return distance <= w->out->len ? (unsigned char)w->out->data[w->out->len - distance] : '\n';
}

static bool follows_leading_number(const struct md_writer *w) {
    size_t digits = 0;
    while (digits < MARKER_MAX_DIGITS && isdigit(byte_before(w, digits + 1)))
        digits++;
    return digits > 0 && byte_before(w, digits + 1) == '\n';
}

static bool needs_escape(const struct md_writer *w, const char *at) {
    unsigned char before = byte_before(w, 1);
    unsigned char after = (unsigned char)at[1];
    bool starts_line = before == '\n' && !w->one_line;
    switch (*at) {
    case '\\':
    case '`':
    case '*':
    case '[':
    case ']':
        return true;
    case '_':
        return !isalnum(before) || !isalnum(after);
    case '<':
        return isalpha(after) || after == '/' || after == '!' || after == '?';
    case '~':
        return after == '~';
    case '#':
    case '>':
        return starts_line;
    case '-':
    case '+':
    case '=':
        return starts_line && !isalnum(after);
    case '.':
    case ')':
        return !w->one_line && after <= ' ' && follows_leading_number(w);
    default:
        return false;
    }
}

void md_put_text(struct md_writer *w, const char *text) {
    for (const char *at = text; *at != '\0'; at++) {
        bool is_wide_space = strncmp(at, NO_BREAK_SPACE, 2) == 0;
        if ((unsigned char)*at <= ' ' || is_wide_space) {
            md_put_str(w, byte_before(w, 1) > ' ' ? " " : "");
            at += is_wide_space;
            continue;
        }
        if (needs_escape(w, at))
            md_put_str(w, "\\");
        md_put(w, (struct span){at, 1});
    }
}

void md_break(struct md_writer *w, size_t newlines) {
    if (w->one_line) {
        md_put_text(w, " ");
        return;
    }
    while (w->out->len > w->floor && byte_before(w, 1) == ' ')
        buf_truncate(w->out, w->out->len - 1);
    size_t present = 0;
    while (present < newlines && byte_before(w, present + 1) == '\n')
        present++;
    md_put(w, (struct span){"\n\n", newlines - present});
}

void md_put_indented(struct md_writer *w, struct span lines, const char *marker,
                     const char *indent) {
    struct span prefix = span_of(marker);
    for (struct span line; text_split(&lines, '\n', &line); prefix = span_of(indent)) {
        md_put(w, line.len > 0 ? prefix : text_trim(prefix));
        md_put(w, line);
        md_put_str(w, "\n");
    }
}

static void put_backticks(struct md_writer *w, size_t count) {
    while (count-- > 0)
        md_put_str(w, "`");
}

void md_put_code(struct md_writer *w, struct span code, struct span language) {
    bool is_block = language.ptr != NULL;
    size_t fence = is_block ? 3 : 1;
    for (size_t i = 0, run = 0; i < code.len; i++) {
        run = code.ptr[i] == '`' ? run + 1 : 0;
        fence = run >= fence ? run + 1 : fence;
    }
    const char *padding = is_block ? "\n" : fence > 1 ? " " : "";
    put_backticks(w, fence);
    md_put(w, language);
    md_put_str(w, padding);
    for (struct span line; text_split(&code, '\n', &line);) {
        md_put(w, line);
        md_put_str(w, code.len == 0 ? "" : is_block ? "\n" : " ");
    }
    md_put_str(w, padding);
    put_backticks(w, fence);
}
