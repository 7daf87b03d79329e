/* TOML's strings, numbers and dates. */
#include "confedit/toml.h"

#include "base/utf8.h"

static bool parse_escape(struct scan *scan, bool spans_lines, struct buf *json) {
    static const char letters[] = "btnfre\"\\";
    static const char meanings[] = "\b\t\n\f\r\x1b\"\\";
    uint32_t code = 0;
    const char *letter = scan_peek(scan) > 0 ? strchr(letters, *scan->at) : NULL;
    size_t digits = scan_sees(scan, "x") ? 2 : scan_sees(scan, "u") ? 4 : scan_sees(scan, "U") * 8U;
    if (letter == NULL && digits == 0)
        return (spans_lines && span_find(scan_run(scan, " \t\r\n"), '\n') != NULL) ||
               scan_fail(scan, "an unknown escape; write a backslash as \\\\");
    scan->at++;
    if (letter != NULL)
        code = (uint32_t)meanings[letter - letters];
    else if (!scan_hex(scan, digits, &code))
        return false;
    if (code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF))
        return scan_fail(scan, "an escape names no character");
    layout_put_code(json, code);
    return true;
}

static bool parse_character(struct scan *scan, bool spans_lines, struct buf *json) {
    uint32_t code = 0;
    if (spans_lines && (scan_accept(scan, "\r\n") || scan_accept(scan, "\n"))) {
        layout_put_code(json, '\n');
        return true;
    }
    size_t len = utf8_decode(span_between(scan->at, scan->end), &code);
    if (scan_peek(scan) < 0 || code == '\n' || code == '\r')
        return scan_fail(scan, "a string lacks its closing quote");
    if (len == 0 || (code < ' ' && code != '\t') || code == 0x7F)
        return scan_fail(scan, "a string holds a control character, or is not UTF-8");
    scan->at += len;
    layout_put_code(json, code);
    return true;
}

bool toml_string(struct scan *scan, bool may_span_lines, struct buf *json) {
    const char *triple = scan_sees(scan, "'") ? "'''" : "\"\"\"";
    bool spans_lines = may_span_lines && scan_sees(scan, triple);
    const char *quote = spans_lines ? triple : triple + 2;
    scan_accept(scan, quote);
    if (spans_lines && !scan_accept(scan, "\r\n"))
        scan_accept(scan, "\n");
    buf_add_char(json, '"');
    while (!scan_accept(scan, quote)) {
        bool is_escape = quote[0] == '"' && scan_accept(scan, "\\");
        if (!(is_escape ? parse_escape : parse_character)(scan, spans_lines, json))
            return false;
    }
    /* The last three of up to five quotes end it. */
    for (int extra = 0; spans_lines && extra < 2 && scan_accept(scan, triple + 2); extra++)
        layout_put_code(json, (uint32_t)quote[0]);
    buf_add_char(json, '"');
    return true;
}

/* Digits, with single underscores between them. */
static bool accept_digits(struct scan *scan, const char *digits) {
    do {
        if (scan_run(scan, digits).len == 0)
            return false;
    } while (scan_accept(scan, "_"));
    return true;
}

static bool accept_number(struct scan *scan) {
    if (scan_accept(scan, "0x"))
        return accept_digits(scan, DIGITS "abcdefABCDEF");
    if (scan_accept(scan, "0o"))
        return accept_digits(scan, "01234567");
    if (scan_accept(scan, "0b"))
        return accept_digits(scan, "01");
    if (scan_run(scan, "+-").len > 1)
        return false;
    if (scan_accept(scan, "inf") || scan_accept(scan, "nan"))
        return true;
    if (!scan_accept(scan, "0") && !accept_digits(scan, DIGITS))
        return false;
    if (scan_accept(scan, ".") && !accept_digits(scan, DIGITS))
        return false;
    if (!scan_accept(scan, "e") && !scan_accept(scan, "E"))
        return true;
    return scan_run(scan, "+-").len <= 1 && accept_digits(scan, DIGITS);
}

/* Takes all of a pattern, in which 0 stands for any digit, or nothing. */
static bool accept_shape(struct scan *scan, const char *shape) {
    struct scan trial = *scan;
    for (; *shape != '\0'; shape++, trial.at++) {
        int byte = scan_peek(&trial);
        if (*shape == '0' ? byte < '0' || byte > '9' : byte != *shape)
            return false;
    }
    *scan = trial;
    return true;
}

/* By its shape alone: the calendar is the client's business. */
static bool accept_moment(struct scan *scan) {
    bool has_date = accept_shape(scan, "0000-00-00");
    bool has_time = has_date ? accept_shape(scan, "T00:00") || accept_shape(scan, "t00:00") ||
                                   accept_shape(scan, " 00:00")
                             : accept_shape(scan, "00:00");
    if (has_time && accept_shape(scan, ":00") && accept_shape(scan, ".0"))
        scan_run(scan, DIGITS);
    if (has_date && has_time && !scan_accept(scan, "Z") && !scan_accept(scan, "z") &&
        !accept_shape(scan, "+00:00"))
        accept_shape(scan, "-00:00");
    return has_date || has_time;
}

bool toml_word(struct scan *scan, struct buf *json) {
    const char *start = scan->at;
    if (!scan_accept(scan, "true") && !scan_accept(scan, "false") && !accept_moment(scan) &&
        !accept_number(scan)) {
        scan->at = start;
        return scan_fail(scan, "a value is missing or misspelt");
    }
    struct span value;
    bool is_json = json_parse(span_between(start, scan->at), &value, NULL) == 0;
    buf_add_span(json, is_json ? value : span_of("null"));
    return true;
}
