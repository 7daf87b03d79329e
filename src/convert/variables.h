/* What the variables of a command line become in a box. */
#pragma once

#include "convert/reading.h"

/* Refuses those that would act on mcp-box itself, or that choose another package index. */
int variables_check(const struct reading *reading, struct error *err);
/* Whether NAME=VALUE would act on mcp-box, but can be given to the box alone or dropped. */
bool variables_can_be_taken_out(const struct command_line *line, const char *variable);
/* Passes the server a variable that mcp-box will be started with: NAME=VALUE, or NAME. */
int variables_pass(struct reading *reading, const char *variable, struct error *err);
/* Passes it a NAME=VALUE that stands in the line itself. A secret is moved out of the line. */
int variables_assign(struct reading *reading, const char *assignment, struct error *err);
/* The last NAME=VALUE in the list, which may be NULL, that has this name; or NULL. */
const char *variables_find(const struct strv *list, struct span name);
/* Whether NAME=VALUE, or NAME, has to be masked. */
bool variables_is_secret(const char *variable);
/* Whether a shell would take it for a variable's name. */
bool variables_is_name(struct span name);
