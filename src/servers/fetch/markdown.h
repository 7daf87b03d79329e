/* HTML to Markdown: CommonMark, with GitHub's tables and strikethrough. */
#pragma once

#include "servers/fetch/html.h"

#define FETCH_MARKDOWN_MAX_BYTES (32 * MIB) /* links and indentation can multiply a page's size */
#define FETCH_MAX_DEPTH 200                 /* elements below this give their bare text */

/* Fills the empty `out` with the page's main content, after a notice if that is the smaller part
 * of its text. Links are resolved against `url`. A streamed page's tree is rearranged. */
int fetch_markdown(struct fetch_html *html, const char *url, struct buf *out, struct error *err);
