/* The validating half of json.h. */
#include "base/json.h"

#include <ctype.h>

#include "base/json_skim.h"

struct parser {
    const char *at;
    const char *end;
    bool too_deep;
    struct span longest_string;
};

static bool accept(struct parser *parser, char byte) {
    if (parser->at == parser->end || *parser->at != byte)
        return false;
    parser->at++;
    return true;
}

static void skip_space(struct parser *parser) {
    while (accept(parser, ' ') || accept(parser, '\n') || accept(parser, '\r') ||
           accept(parser, '\t'))
        continue;
}

static bool accept_word(struct parser *parser, const char *word) {
    if (!span_starts(span_between(parser->at, parser->end), word))
        return false;
    parser->at += strlen(word);
    return true;
}

static bool accept_digits(struct parser *parser) {
    const char *start = parser->at;
    while (parser->at < parser->end && *parser->at >= '0' && *parser->at <= '9')
        parser->at++;
    return parser->at > start;
}

static bool parse_number(struct parser *parser) {
    accept(parser, '-');
    if (!accept(parser, '0') && !accept_digits(parser))
        return false;
    if (accept(parser, '.') && !accept_digits(parser))
        return false;
    if (!accept(parser, 'e') && !accept(parser, 'E'))
        return true;
    if (!accept(parser, '+'))
        accept(parser, '-');
    return accept_digits(parser);
}

static bool parse_escape(struct parser *parser) {
    if (accept(parser, 'u')) {
        for (int i = 0; i < 4; i++, parser->at++)
            if (parser->at == parser->end || !isxdigit((unsigned char)*parser->at))
                return false;
        return true;
    }
    if (parser->at == parser->end || span_find(span_of("\"\\/bfnrt"), *parser->at) == NULL)
        return false;
    parser->at++;
    return true;
}

static bool parse_rest_of_string(struct parser *parser) {
    for (;;) {
        const char *at = json_skim(parser->at, parser->end);
        while (at < parser->end && (unsigned char)*at >= 0x20 && *at != '"' && *at != '\\')
            at++;
        parser->at = at;
        if (accept(parser, '"'))
            return true;
        if (!accept(parser, '\\') || !parse_escape(parser))
            return false;
    }
}

static bool parse_string(struct parser *parser) {
    const char *start = parser->at;
    if (!accept(parser, '"') || !parse_rest_of_string(parser))
        return false;
    if ((size_t)(parser->at - start) > parser->longest_string.len)
        parser->longest_string = span_between(start, parser->at);
    return true;
}

static bool parse_key(struct parser *parser) {
    if (!parse_string(parser))
        return false;
    skip_space(parser);
    return accept(parser, ':');
}

static bool parse_value(struct parser *parser, int depth);

static bool parse_contents(struct parser *parser, char closer, int depth) {
    if (depth > JSON_MAX_DEPTH) {
        parser->too_deep = true;
        return false;
    }
    skip_space(parser);
    if (accept(parser, closer))
        return true;
    do {
        skip_space(parser);
        if ((closer == '}' && !parse_key(parser)) || !parse_value(parser, depth))
            return false;
        skip_space(parser);
    } while (accept(parser, ','));
    return accept(parser, closer);
}

static bool parse_value(struct parser *parser, int depth) {
    skip_space(parser);
    if (accept(parser, '{'))
        return parse_contents(parser, '}', depth + 1);
    if (accept(parser, '['))
        return parse_contents(parser, ']', depth + 1);
    if (parser->at < parser->end && *parser->at == '"')
        return parse_string(parser);
    return accept_word(parser, "true") || accept_word(parser, "false") ||
           accept_word(parser, "null") || parse_number(parser);
}

int json_parse_noting(struct span text, struct span *value, struct span *longest_string,
                      struct error *err) {
    *value = *longest_string = SPAN_NONE;
    if (text.len == 0)
        return error_set(err, "not JSON: it is empty");
    struct parser parser = {.at = text.ptr, .end = span_end(text)};
    skip_space(&parser);
    const char *start = parser.at;
    bool valid = parse_value(&parser, 0);
    const char *stop = parser.at;
    if (valid)
        skip_space(&parser);
    if (parser.too_deep)
        return error_set(err, "JSON nested more than %d deep", JSON_MAX_DEPTH);
    if (parser.at != parser.end)
        return error_set(err, "not JSON at byte %zu", (size_t)(parser.at - text.ptr) + 1);
    if (!valid)
        return error_set(err, "not JSON: it ends too soon");
    *value = span_between(start, stop);
    *longest_string = parser.longest_string;
    return 0;
}

int json_parse(struct span text, struct span *value, struct error *err) {
    struct span longest_string;
    return json_parse_noting(text, value, &longest_string, err);
}
