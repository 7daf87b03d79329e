/* A server that is given as its own command line, as in `mcp-box run -- npx -y PKG`. */
#pragma once

#include "cli/verb.h"

/* Whether the words after "--" are such a line, which is when no SERVER stands before them. */
bool command_line_is_given(const struct invocation *call);
/* Turns the line into the SERVER, options and arguments that the user could have typed. */
int command_line_convert(struct invocation *call, struct error *err);
/* Sets *is_read_only if a policy among the options allows no writable mount. */
int command_line_find_read_only(const struct invocation *call, bool *is_read_only,
                                struct error *err);
