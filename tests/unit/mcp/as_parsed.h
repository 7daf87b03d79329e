/* For unit tests and fuzzers. */
#pragma once

#include "mcp/message.h"

static inline bool is_same_place(struct span a, struct span b) {
    return a.ptr == b.ptr && a.len == b.len;
}

/* Whether a message that was written, edited or copied is just what a parser finds in its line. */
static inline bool is_as_parsed(const struct mcp_message *message) {
    struct mcp_message parsed;
    if (mcp_parse(message->line, &parsed, NULL) != 0)
        return false;
    return parsed.kind == message->kind && parsed.method == message->method &&
           strcmp(parsed.method_name, message->method_name) == 0 &&
           is_same_place(parsed.id, message->id) && is_same_place(parsed.params, message->params) &&
           is_same_place(parsed.result, message->result) &&
           is_same_place(parsed.error, message->error);
}
