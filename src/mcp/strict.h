/* Reads the parts of a message that we decide by, so strictly that no peer can read them in
 * another way. Some parsers ignore the case of a key, stop at a NUL, or take the last of two. */
#pragma once

#include "base/json.h"

#define MCP_NAME_MAX_BYTES 256 /* of a method or a tool */

/* Finds the members called `names`, each SPAN_NONE if absent. Fails if one is repeated, or if a
 * lenient parser could take another key for it. */
int mcp_pick(struct span object, const char *const *names, struct span *values, size_t count,
             struct error *err);
/* The same for the members that a cursor yields. */
int mcp_pick_from(struct json_cursor members, const char *const *names, struct span *values,
                  size_t count, struct error *err);

/* Whether a lenient parser could take the key for `name`. */
bool mcp_key_resembles(struct span key, const char *name);

/* Decodes a method's or a tool's name. False unless it is short, valid UTF-8 with no controls. */
bool mcp_read_name(struct span string, char name[MCP_NAME_MAX_BYTES + 1]);
