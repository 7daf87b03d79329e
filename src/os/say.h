/* Messages for a person. They go to stderr, since stdout is for protocol and data. */
#pragma once

#include "base/strv.h"

/* Prints "mcp-box: ", the text and a newline. Terminal escapes in the text are defused. */
void say(const char *format, ...) PRINTF_LIKE(1, 2);
void say_each(const struct strv *lines);
/* Prints bytes as they are. Gives up on a reader that has stalled. */
void say_raw(struct span bytes);

/* Whether colour and redrawn lines suit this descriptor: a capable terminal, and no NO_COLOR. */
bool say_may_decorate(int fd);
