#include "oauth/challenge.h"

#include "base/text.h"
#include "http/head.h"

#define SCOPE_MAX_BYTES (4 * KIB)

static bool is_one_of(char byte, const char *bytes) {
    return byte != '\0' && strchr(bytes, byte) != NULL;
}

static void skip_any(struct span *rest, const char *bytes) {
    while (rest->len > 0 && is_one_of(rest->ptr[0], bytes))
        *rest = span_skip(*rest, 1);
}

static struct span take_until(struct span *rest, const char *bytes) {
    size_t len = 0;
    while (len < rest->len && !is_one_of(rest->ptr[len], bytes))
        len++;
    struct span taken = span_head(*rest, len);
    *rest = span_skip(*rest, len);
    return taken;
}

/* False if a quote is not closed. */
static bool take_value(struct span *rest, struct buf *value) {
    if (!span_starts(*rest, "\"")) {
        buf_add_span(value, take_until(rest, ", \t"));
        return true;
    }
    for (size_t i = 1; i < rest->len; i++) {
        if (rest->ptr[i] == '"') {
            *rest = span_skip(*rest, i + 1);
            return true;
        }
        i += rest->ptr[i] == '\\' && i + 1 < rest->len;
        buf_add_char(value, rest->ptr[i]);
    }
    return false;
}

static void keep(struct challenge *challenge, struct span name, struct span value) {
    if (!http_is_value(value))
        return;
    if (http_name_is(name, "scope"))
        scope_add(&challenge->scope, value);
    else if (http_name_is(name, "resource_metadata") && challenge->metadata_url.len == 0)
        buf_add_span(&challenge->metadata_url, value);
    else if (http_name_is(name, "error") && challenge->error.len == 0)
        buf_add_span(&challenge->error, value);
}

/* A word that no "=" follows begins the next scheme. */
void challenge_parse(struct span header, struct challenge *challenge) {
    bool is_bearer = false;
    for (skip_any(&header, ", \t"); header.len > 0; skip_any(&header, ", \t")) {
        AUTO_BUF struct buf value = {0};
        struct span word = take_until(&header, "=, \t");
        skip_any(&header, " \t");
        if (!span_starts(header, "=")) {
            is_bearer = http_name_is(word, "Bearer");
            continue;
        }
        skip_any(&header, "= \t");
        if (!take_value(&header, &value))
            return;
        if (is_bearer)
            keep(challenge, word, buf_view(&value));
    }
}

void challenge_free(struct challenge *challenge) {
    buf_free(&challenge->metadata_url);
    buf_free(&challenge->scope);
    buf_free(&challenge->error);
}

bool scope_has(struct span scope, struct span item) {
    for (struct span held; text_split(&scope, ' ', &held);)
        if (span_equals(held, item))
            return true;
    return false;
}

static bool is_scope_item(struct span item) {
    for (size_t i = 0; i < item.len; i++)
        if (item.ptr[i] <= ' ' || item.ptr[i] > '~' || is_one_of(item.ptr[i], "\"\\"))
            return false;
    return item.len > 0;
}

void scope_add(struct buf *scope, struct span more) {
    for (struct span item; text_split(&more, ' ', &item);)
        if (is_scope_item(item) && scope->len + item.len < SCOPE_MAX_BYTES &&
            !scope_has(buf_view(scope), item))
            buf_printf(scope, "%s%.*s", scope->len > 0 ? " " : "", SPAN_ARG(item));
}
