/* Checks JSON, JSONC and JSON5, and writes each as strict JSON on the way. */
#include "confedit/jsonc.h"

#include "base/utf8.h"

struct jsonc_parser {
    struct scan scan;
    enum syntax syntax;
    struct buf *out;
};

static bool is_json5_space(uint32_t code) {
    return code == '\v' || code == '\f' || code == 0xA0 || code == 0x1680 ||
           (code >= 0x2000 && code <= 0x200A) || code == 0x2028 || code == 0x2029 ||
           code == 0x202F || code == 0x205F || code == 0x3000 || code == 0xFEFF;
}

static size_t next_code(const struct scan *scan, uint32_t *code) {
    return utf8_decode(span_between(scan->at, scan->end), code);
}

static bool at_line_end(enum syntax syntax, const struct scan *scan) {
    return scan_peek(scan) < 0 || *scan->at == '\n' || *scan->at == '\r' ||
           (syntax == SYNTAX_JSON5 &&
            (scan_sees(scan, "\xE2\x80\xA8") || scan_sees(scan, "\xE2\x80\xA9")));
}

bool jsonc_skip_blank(enum syntax syntax, struct scan *scan) {
    int byte = scan_peek(scan);
    if (byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n') {
        scan->at++;
        return true;
    }
    if (syntax == SYNTAX_JSON && (scan_sees(scan, "//") || scan_sees(scan, "/*")))
        return scan_fail(scan, "this client allows no comments");
    if (scan_accept(scan, "//")) {
        while (!at_line_end(syntax, scan))
            scan->at++;
        return true;
    }
    if (scan_sees(scan, "/*")) {
        const char *end = memmem(scan->at + 2, (size_t)(scan->end - scan->at) - 2, "*/", 2);
        if (end == NULL)
            return scan_fail(scan, "this comment never ends");
        scan->at = end + 2;
        return true;
    }
    uint32_t code = 0;
    size_t len = syntax == SYNTAX_JSON5 ? next_code(scan, &code) : 0;
    scan->at += is_json5_space(code) ? len : 0;
    return len > 0 && is_json5_space(code);
}

static void skip_blanks(struct jsonc_parser *parser) {
    while (jsonc_skip_blank(parser->syntax, &parser->scan))
        continue;
}

static bool parse_json5_escape(struct jsonc_parser *parser) {
    struct scan *scan = &parser->scan;
    uint32_t code = 0;
    if (scan_accept(scan, "\r\n") || scan_accept(scan, "\n") || scan_accept(scan, "\r") ||
        scan_accept(scan, "\xE2\x80\xA8") || scan_accept(scan, "\xE2\x80\xA9"))
        return true;
    if (scan_accept(scan, "x")) {
        if (!scan_hex(scan, 2, &code))
            return false;
    } else if (scan_accept(scan, "v")) {
        code = '\v';
    } else if (scan_peek(scan) >= '0' && scan_peek(scan) <= '9') {
        if (!span_is(scan_run(scan, DIGITS), "0"))
            return scan_fail(scan, "an escape cannot be octal");
    } else {
        size_t len = next_code(scan, &code);
        if (len == 0)
            return scan_fail(scan, "an escape is cut short");
        scan->at += len;
    }
    layout_put_code(parser->out, code);
    return true;
}

static bool parse_escape(struct jsonc_parser *parser) {
    struct scan *scan = &parser->scan;
    const char *start = scan->at++;
    uint32_t code;
    if (scan_accept(scan, "u")) {
        if (!scan_hex(scan, 4, &code))
            return false;
    } else if (scan_peek(scan) > 0 && strchr("\"\\/bfnrt", *scan->at) != NULL) {
        scan->at++;
    } else if (parser->syntax == SYNTAX_JSON5) {
        return parse_json5_escape(parser);
    } else {
        return scan_fail(scan, "an unknown escape; write a backslash as \\\\");
    }
    buf_add_span(parser->out, span_between(start, scan->at));
    return true;
}

static bool sees_string(const struct jsonc_parser *parser) {
    int byte = scan_peek(&parser->scan);
    return byte == '"' || (byte == '\'' && parser->syntax == SYNTAX_JSON5);
}

static bool parse_string(struct jsonc_parser *parser) {
    struct scan *scan = &parser->scan;
    int quote = (unsigned char)*scan->at++;
    buf_add_char(parser->out, '"');
    for (;;) {
        const char *start = scan->at;
        int byte;
        while ((byte = scan_peek(scan)) >= ' ' && byte != quote && byte != '"' && byte != '\\')
            scan->at++;
        buf_add_span(parser->out, span_between(start, scan->at));
        if (byte == quote)
            break;
        if (byte == '\\' && !parse_escape(parser))
            return false;
        if (byte == '\\')
            continue;
        if (byte < 0 || byte == '\n' || byte == '\r')
            return scan_fail(scan, "a string lacks its closing quote");
        if (parser->syntax != SYNTAX_JSON5)
            return scan_fail(scan, "a string holds a control character");
        layout_put_code(parser->out, (uint32_t)byte);
        scan->at++;
    }
    scan->at++;
    buf_add_char(parser->out, '"');
    return true;
}

/* Any character past ASCII that is not a space is taken for a letter. */
static bool parse_identifier(struct jsonc_parser *parser) {
    struct scan *scan = &parser->scan;
    const char *start = scan->at;
    for (uint32_t code = 0;;) {
        size_t len = next_code(scan, &code);
        if (scan_accept(scan, "\\u")) {
            if (!scan_hex(scan, 4, &code))
                return false;
        } else if (len > 1 && !is_json5_space(code)) {
            scan->at += len;
        } else if ((scan->at == start && code >= '0' && code <= '9') ||
                   scan_run(scan, ALNUM "_$").len == 0) {
            break;
        }
    }
    buf_printf(parser->out, "\"%.*s\"", SPAN_ARG(span_between(start, scan->at)));
    return scan->at > start || scan_fail(scan, "a key is missing");
}

static bool is_json5_number(struct span word) {
    struct scan scan = {word.ptr, span_end(word), NULL};
    if (!scan_accept(&scan, "+"))
        scan_accept(&scan, "-");
    if (scan_accept(&scan, "Infinity") || scan_accept(&scan, "NaN"))
        return scan.at == scan.end;
    if (scan_accept(&scan, "0x") || scan_accept(&scan, "0X"))
        return scan_run(&scan, DIGITS "abcdefABCDEF").len > 0 && scan.at == scan.end;
    struct span whole = scan_run(&scan, DIGITS);
    size_t fraction = scan_accept(&scan, ".") ? scan_run(&scan, DIGITS).len : 0;
    if (whole.len + fraction == 0 || (whole.len > 1 && whole.ptr[0] == '0'))
        return false;
    if (scan_accept(&scan, "e") || scan_accept(&scan, "E"))
        if (scan_run(&scan, "+-").len > 1 || scan_run(&scan, DIGITS).len == 0)
            return false;
    return scan.at == scan.end;
}

static bool parse_word(struct jsonc_parser *parser) {
    struct span word = scan_run(&parser->scan, ALNUM "+-.");
    struct span value;
    if (json_parse(word, &value, NULL) == 0) {
        buf_add_span(parser->out, word);
    } else if (parser->syntax == SYNTAX_JSON5 && is_json5_number(word)) {
        buf_add_str(parser->out, "null");
    } else {
        parser->scan.at = word.ptr;
        return scan_fail(&parser->scan, "a value is missing or misspelt");
    }
    return true;
}

/* Takes the colon too, and the blanks around it. */
static bool parse_key(struct jsonc_parser *parser) {
    if (!sees_string(parser) && parser->syntax != SYNTAX_JSON5)
        return scan_fail(&parser->scan, "a key in double quotes is missing");
    if (!(sees_string(parser) ? parse_string(parser) : parse_identifier(parser)))
        return false;
    skip_blanks(parser);
    if (!scan_accept(&parser->scan, ":"))
        return scan_fail(&parser->scan, "a colon is missing");
    skip_blanks(parser);
    return true;
}

static bool parse_value(struct jsonc_parser *parser, int depth);

static bool parse_contents(struct jsonc_parser *parser, const char *closer, int depth) {
    struct scan *scan = &parser->scan;
    if (depth > LAYOUT_MAX_DEPTH)
        return scan_fail(scan, "the nesting is too deep");
    buf_add_char(parser->out, *scan->at++);
    skip_blanks(parser);
    for (bool is_first = true; !scan_accept(scan, closer); is_first = false) {
        buf_add_str(parser->out, is_first ? "" : ",");
        if (closer[0] == '}' && !parse_key(parser))
            return false;
        buf_add_str(parser->out, closer[0] == '}' ? ":" : "");
        if (!parse_value(parser, depth))
            return false;
        skip_blanks(parser);
        bool has_comma = scan_accept(scan, ",");
        skip_blanks(parser);
        if (!has_comma && !scan_sees(scan, closer))
            return scan_fail(scan, "a comma or a closing bracket is missing");
        if (has_comma && scan_sees(scan, closer) && parser->syntax == SYNTAX_JSON)
            return scan_fail(scan, "this client allows no comma before a closing bracket");
    }
    buf_add_str(parser->out, closer);
    return true;
}

static bool parse_value(struct jsonc_parser *parser, int depth) {
    int byte = scan_peek(&parser->scan);
    if (byte == '{' || byte == '[')
        return parse_contents(parser, byte == '{' ? "}" : "]", depth + 1);
    return sees_string(parser) ? parse_string(parser) : parse_word(parser);
}

static int parse_text(struct jsonc_parser *parser, struct span text, struct span *root,
                      struct error *err) {
    struct scan *scan = &parser->scan;
    *root = SPAN_NONE;
    skip_blanks(parser);
    const char *start = scan->at;
    if (scan_peek(scan) < 0) {
        buf_add_str(parser->out, "{}");
    } else if (scan_peek(scan) != '{') {
        scan_fail(scan, "the file has to start with {");
    } else if (parse_value(parser, 0)) {
        *root = span_between(start, scan->at);
        skip_blanks(parser);
        if (scan_peek(scan) >= 0)
            scan_fail(scan, "there is more after the last }");
    }
    return scan->problem != NULL ? scan_blame(scan, text, err) : 0;
}

int jsonc_read(enum syntax syntax, struct span text, struct buf *json, struct error *err) {
    struct span root;
    return parse_text(&(struct jsonc_parser){scan_begin(text), syntax, json}, text, &root, err);
}

/* The object has been checked. */
static int search(struct jsonc_parser *parser, const char *name, struct jsonc_place *place,
                  struct error *err) {
    struct scan *scan = &parser->scan;
    *scan = (struct scan){place->object.ptr + 1, span_end(place->object) - 1, NULL};
    place->found = place->before = (struct jsonc_member){0};
    for (skip_blanks(parser); scan_peek(scan) >= 0; skip_blanks(parser)) {
        struct jsonc_member member = {.start = scan->at};
        buf_truncate(parser->out, 0);
        parse_key(parser);
        if (buf_check(parser->out, err) < 0)
            return -1;
        bool is_wanted = json_string_is(buf_view(parser->out), name);
        const char *value = scan->at;
        parse_value(parser, 0);
        member.value = span_between(value, scan->at);
        skip_blanks(parser);
        member.comma = scan_accept(scan, ",") ? scan->at - 1 : NULL;
        if (is_wanted && place->found.start != NULL)
            return error_set(err, "'%s' is there twice", name);
        if (is_wanted)
            place->found = member;
        else if (place->found.start == NULL)
            place->before = member;
    }
    return 0;
}

int jsonc_locate(enum syntax syntax, struct span text, struct keys keys, struct jsonc_place *place,
                 struct error *err) {
    AUTO_BUF struct buf scratch = {.secret = true};
    struct jsonc_parser parser = {scan_begin(text), syntax, &scratch};
    *place = (struct jsonc_place){0};
    if (parse_text(&parser, text, &place->object, err) < 0)
        return -1;
    for (; place->object.ptr != NULL; place->depth++) {
        if (search(&parser, keys.names[place->depth], place, err) < 0)
            return -1;
        if (place->found.start == NULL || place->depth + 1 == keys.len)
            break;
        if (place->found.value.ptr[0] != '{')
            return error_set(err, "'%s' is not an object", keys.names[place->depth]);
        place->object = place->found.value;
    }
    return 0;
}

int jsonc_spelling(enum syntax syntax, struct span text, struct keys keys, struct span *spelling,
                   struct error *err) {
    struct jsonc_place place;
    if (jsonc_locate(syntax, text, keys, &place, err) < 0)
        return -1;
    *spelling = place.found.value;
    return 0;
}
