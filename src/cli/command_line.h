/* A server that is given as its own command line, as in `mcp-box run -- npx -y PKG`. */
#pragma once

#include "cli/verb.h"

/* Whether the words after "--" are such a line, which is when no SERVER stands before them. */
bool command_line_is_given(const struct invocation *call);
/* Turns the line into the SERVER, options and arguments that the user could have typed. */
int command_line_convert(struct invocation *call, struct error *err);
