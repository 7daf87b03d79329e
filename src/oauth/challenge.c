#include "oauth/challenge.h"

#include "base/text.h"
#include "http/auth_header.h"
#include "http/head.h"

#define SCOPE_MAX_BYTES (4 * KIB)

static void keep(struct challenge *challenge, struct span name, struct span value) {
    if (!http_is_value(value))
        return;
    if (text_is_in_any_case(name, "scope"))
        scope_add(&challenge->scope, value);
    else if (text_is_in_any_case(name, "resource_metadata") && challenge->metadata_url.len == 0)
        buf_add_span(&challenge->metadata_url, value);
    else if (text_is_in_any_case(name, "error") && challenge->error.len == 0)
        buf_add_span(&challenge->error, value);
}

void challenge_parse(struct span text, struct challenge *challenge) {
    AUTO_AUTH_HEADER struct auth_header header = {.rest = text};
    while (auth_header_next(&header))
        if (text_is_in_any_case(header.scheme, "Bearer"))
            keep(challenge, header.name, buf_view(&header.value));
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
    return item.len > 0 && text_is_visible_ascii(item, "\"\\");
}

void scope_add(struct buf *scope, struct span more) {
    for (struct span item; text_split(&more, ' ', &item);)
        if (is_scope_item(item) && scope->len + item.len < SCOPE_MAX_BYTES &&
            !scope_has(buf_view(scope), item))
            buf_printf(scope, "%s%.*s", scope->len > 0 ? " " : "", SPAN_ARG(item));
}
