/* Turns KEY=VALUE words into a tool's arguments, with the types that its schema gives them. */
#pragma once

#include "base/buf.h"
#include "base/strv.h"

/* Whether the word has that form, rather than being JSON or a tool's name. */
bool tool_arguments_is_pair(const char *word);

/* Appends a JSON object, on one line. A key may be repeated for an array. Where the schema names no
 * type, or is SPAN_NONE, a value that is valid JSON is taken as that, and any other as a string. */
int tool_arguments_put(const struct strv *pairs, struct span schema, struct buf *out,
                       struct error *err);
