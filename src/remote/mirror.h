/* The headers that mirror a modern request's body, so that a gateway need not read it: Mcp-Method,
 * Mcp-Name, and an Mcp-Param-* for each argument whose schema has "x-mcp-header". Pure. */
#pragma once

#include "base/strv.h"
#include "mcp/write.h"

/* The schemas of the tools that have such arguments. {0} knows none. */
struct mirror {
    struct strv tools;
    struct strv schemas;
    size_t bytes;
};

/* Learns from a response to tools/list, and takes out each tool whose "x-mcp-header" breaks the
 * rules. `dropped` gets a line for each of those. */
void mirror_learn(struct mirror *mirror, struct mcp_draft *response, struct strv *dropped);

/* Appends "NAME: VALUE" and a newline for each header of the request or notification. */
void mirror_put_headers(const struct mirror *mirror, const struct mcp_message *message,
                        struct buf *headers);
/* Appends a header's value: the text itself, or =?base64?...?= if it could not be sent as it is. */
void mirror_put_value(struct buf *out, struct span text);
/* The same, always as =?base64?...?=. */
void mirror_put_encoded(struct buf *out, struct span text);
bool mirror_looks_encoded(struct span text);

void mirror_free(struct mirror *mirror);
