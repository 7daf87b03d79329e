/* Converts untrusted HTML in a process of its own. The parser takes quadratic time over deep
 * nesting and aborts on some input; there, neither harms another call. */
#pragma once

#include "servers/core/builtin.h"

/* Fills `out` as fetch_markdown does. Stops when `call` is cancelled. */
int fetch_convert(const struct builtin_call *call, struct span html, const char *url,
                  struct buf *out, struct error *err);
