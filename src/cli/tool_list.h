/* Shows a server's tools to a person. `tools` is the JSON array that the server gave. */
#pragma once

#include "base/buf.h"

/* SPAN_NONE if there is none of that name, with a suggestion in `err`. */
struct span tool_list_find(struct span tools, const char *name, struct error *err);

/* A line or two for each tool, within the terminal's width. */
void tool_list_print(struct span tools);
/* One tool's description and schemas, in full. */
int tool_list_print_one(struct span tool, struct error *err);
