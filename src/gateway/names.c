#include "gateway/names.h"

#include "base/text.h"
#include "spec/spec.h"

int names_check_server(const char *server, struct error *err) {
    if (spec_is_name(server) && strstr(server, NAMES_SEPARATOR) == NULL && !text_ends(server, "_"))
        return 0;
    return error_set(err,
                     "'%s' cannot be the SERVER of SERVER" NAMES_SEPARATOR "TOOL; give it a name "
                     "with no " NAMES_SEPARATOR " inside and no _ at the end",
                     server);
}

/* Claude Code holds mcp__ENTRY__NAME to the models' limit. What fits that also fits Cursor, which
 * allows ENTRY and NAME 60 bytes together. */
size_t names_limit_for_entry(const char *entry) {
    size_t taken = strlen("mcp" NAMES_SEPARATOR NAMES_SEPARATOR) + strlen(entry);
    return NAMES_MAX_BYTES - min_size(taken, NAMES_MAX_BYTES - NAMES_LIMIT_MIN);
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

void names_qualify_uri(const char *server, struct span uri, struct buf *out) {
    bool is_page = span_starts(uri, NAMES_PAGE_SCHEME);
    buf_printf(out, "%s%s/", is_page ? NAMES_PAGE_PREFIX : NAMES_URI_SCHEME, server);
    buf_add_span(out, span_skip(uri, is_page ? strlen(NAMES_PAGE_SCHEME) : 0));
}

bool names_split_uri(struct span uri, struct span *server, struct buf *own) {
    bool is_page = span_starts(uri, NAMES_PAGE_PREFIX);
    const char *prefix = is_page ? NAMES_PAGE_PREFIX : NAMES_URI_SCHEME;
    struct span rest;
    if (!span_starts(uri, prefix) || !split(span_skip(uri, strlen(prefix)), "/", server, &rest))
        return false;
    buf_add_str(own, is_page ? NAMES_PAGE_SCHEME : "");
    buf_add_span(own, rest);
    return true;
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
