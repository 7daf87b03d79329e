/* Turns a response body into text. */
#pragma once

#include "base/buf.h"

/* Appends the body as valid UTF-8. The encoding comes from the first of: a byte order mark, the
 * Content-Type, a <meta> or XML declaration if it is markup, a guess of UTF-8 or Windows-1252. */
void fetch_decode(struct span body, const char *content_type, bool is_markup, struct buf *out);
