/* HTML to Markdown: CommonMark, with GitHub's tables and strikethrough. */
#pragma once

#include "servers/fetch/markdown.h"

/* Fills the empty `out` with the page's main content, after a notice if that is the smaller part
 * of its text. Links are resolved against `url`. A streamed page's tree is rearranged. */
int fetch_markdown(struct fetch_html *html, const char *url, struct buf *out, struct error *err);
