#include "gateway/names.h"

#include <ctype.h>
#include <stdio.h>

#include "base/text.h"
#include "host/sha256.h"
#include "spec/spec.h"

#define HASH_DIGITS 8

_Static_assert(NAME_MAX_BYTES + sizeof NAMES_SEPARATOR + HASH_DIGITS <= NAMES_MAX_BYTES,
               "a prefix and a hash always fit");

int names_check_server(const char *server, struct error *err) {
    if (spec_is_name(server) && strstr(server, NAMES_SEPARATOR) == NULL && !text_ends(server, "_"))
        return 0;
    return error_set(err,
                     "'%s' cannot be the SERVER of SERVER" NAMES_SEPARATOR "TOOL; give it a name "
                     "with no " NAMES_SEPARATOR " inside and no _ at the end",
                     server);
}

void names_expose(const char *server, struct span name, char exposed[NAMES_MAX_BYTES + 1]) {
    size_t len = (size_t)snprintf(exposed, NAMES_MAX_BYTES + 1, "%.*s" NAMES_SEPARATOR,
                                  NAME_MAX_BYTES, server);
    bool is_intact = name.len <= NAMES_MAX_BYTES - len;
    for (size_t i = 0; i < name.len && len < NAMES_MAX_BYTES; i++) {
        char byte = name.ptr[i];
        bool is_valid = isalnum((unsigned char)byte) || byte == '_' || byte == '-';
        is_intact &= is_valid;
        exposed[len++] = (char)(is_valid ? byte : '_');
    }
    exposed[len] = '\0';
    if (is_intact)
        return;
    len = min_size(len, NAMES_MAX_BYTES - HASH_DIGITS - 1);
    struct digest digest = sha256_of(name);
    snprintf(exposed + len, HASH_DIGITS + 2, "_%.*s", HASH_DIGITS, digest.hex);
}

static const char *find(struct span text, struct span part) {
    return text.len > 0 ? memmem(text.ptr, text.len, part.ptr, part.len) : NULL;
}

static bool split(struct span text, const char *separator, struct span *head, struct span *rest) {
    const char *at = find(text, span_of(separator));
    if (at == NULL)
        return false;
    *head = span_between(text.ptr, at);
    *rest = span_skip(text, head->len + strlen(separator));
    return true;
}

bool names_split(struct span exposed, struct span *server, struct span *rest) {
    return split(exposed, NAMES_SEPARATOR, server, rest);
}

bool names_split_uri(struct span uri, struct span *server, struct span *rest) {
    return span_starts(uri, NAMES_URI_SCHEME) &&
           split(span_skip(uri, strlen(NAMES_URI_SCHEME)), "/", server, rest);
}

/* Takes the literal text up to the next expression, and that expression. False at the last one. */
static bool next_literal(struct span *template, struct span *literal) {
    struct span rest;
    struct span expression;
    if (split(*template, "{", literal, &rest) && split(rest, "}", &expression, template))
        return true;
    *literal = *template;
    return false;
}

bool names_template_fits(struct span template, struct span uri) {
    struct span literal;
    if (!next_literal(&template, &literal))
        return span_equals(literal, uri);
    if (!span_equals(literal, span_head(uri, literal.len)))
        return false;
    uri = span_skip(uri, literal.len);
    while (next_literal(&template, &literal)) {
        if (literal.len == 0)
            continue;
        const char *at = find(uri, literal);
        if (at == NULL)
            return false;
        uri = span_between(at + literal.len, span_end(uri));
    }
    return literal.len <= uri.len && span_equals(literal, span_skip(uri, uri.len - literal.len));
}
