#include "confedit/layout.h"

#include "base/json.h"
#include "base/text.h"
#include "base/utf8.h"

struct scan scan_begin(struct span text) {
    struct scan scan = {text.ptr, span_end(text), NULL};
    scan_accept(&scan, "\xEF\xBB\xBF");
    return scan;
}

int scan_peek(const struct scan *scan) {
    return scan->at < scan->end ? (unsigned char)*scan->at : -1;
}

bool scan_sees(const struct scan *scan, const char *word) {
    return scan_peek(scan) == (unsigned char)word[0] &&
           span_starts(span_between(scan->at, scan->end), word);
}

bool scan_accept(struct scan *scan, const char *word) {
    if (!scan_sees(scan, word))
        return false;
    scan->at += strlen(word);
    return true;
}

struct span scan_run(struct scan *scan, const char *set) {
    const char *start = scan->at;
    while (scan_peek(scan) > 0 && strchr(set, *scan->at) != NULL)
        scan->at++;
    return span_between(start, scan->at);
}

bool scan_hex(struct scan *scan, size_t digits, uint32_t *code) {
    for (*code = 0; digits > 0; digits--, scan->at++) {
        if (scan_peek(scan) < 0 || text_hex_value(*scan->at) < 0)
            return scan_fail(scan, "an escape lacks its hexadecimal digits");
        *code = *code << 4 | (uint32_t)text_hex_value(*scan->at);
    }
    return true;
}

bool scan_fail(struct scan *scan, const char *problem) {
    if (scan->problem == NULL)
        scan->problem = problem;
    return false;
}

int scan_blame(const struct scan *scan, struct span text, struct error *err) {
    size_t line = 1;
    for (const char *at = text.ptr; at < scan->at; at++)
        line += *at == '\n';
    return error_set(err, "line %zu, column %zu: %s", line,
                     (size_t)(scan->at - layout_line_start(text, scan->at)) + 1, scan->problem);
}

const char *layout_newline(struct span text) {
    const char *end = span_find(text, '\n');
    return end != NULL && end > text.ptr && end[-1] == '\r' ? "\r\n" : "\n";
}

const char *layout_line_start(struct span text, const char *at) {
    const char *first = scan_begin(text).at;
    while (at > first && at[-1] != '\n')
        at--;
    return at;
}

struct span layout_indent(struct span text, const char *at) {
    struct scan line = {layout_line_start(text, at), at, NULL};
    return scan_run(&line, " \t");
}

const char *layout_before_newline(struct span text, const char *at) {
    if (at == text.ptr || at[-1] != '\n')
        return at;
    return at - 1 > text.ptr && at[-2] == '\r' ? at - 2 : at - 1;
}

struct span layout_with_comma(struct span text, struct span item) {
    const char *start = item.ptr;
    while (start > text.ptr && (start[-1] == ' ' || start[-1] == '\t'))
        start--;
    if (start > text.ptr && start[-1] == ',')
        return span_between(start - 1, span_end(item));
    struct scan rest = {span_end(item), span_end(text), NULL};
    scan_run(&rest, " \t");
    const char *end = scan_accept(&rest, ",") ? span_end(scan_run(&rest, " \t")) : span_end(item);
    bool ends_line = scan_sees(&rest, "\n") || scan_sees(&rest, "\r\n");
    const char *before = layout_before_newline(text, start);
    return span_between(ends_line && before != start ? before : item.ptr, end);
}

void layout_splice(struct span text, struct span part, struct span with, struct buf *out) {
    buf_add_span(out, span_between(text.ptr, part.ptr));
    buf_add_span(out, with);
    buf_add_span(out, span_between(span_end(part), span_end(text)));
}

void layout_put_code(struct buf *out, uint32_t code) {
    char bytes[UTF8_MAX_BYTES];
    json_put_escaped(out, (struct span){bytes, utf8_encode(code, bytes)});
}
