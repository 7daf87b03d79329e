/* Tells a reader when the Markdown is the smaller part of a page. */
#pragma once

#include "servers/fetch/html.h"

/* Bytes of text under the node, without white space, scripts or formulas. */
size_t fetch_count_shown(const GumboNode *root);

/* Appends a notice and an empty line, if most of the page's text is not among the `shown` bytes. */
void fetch_put_omission(const GumboNode *root, size_t shown, struct buf *out);
