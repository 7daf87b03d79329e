/* Renders elements as Markdown. Tables have a file of their own, table.c, and their cells come back
 * here. */
#pragma once

#include "servers/fetch/html.h"
#include "servers/fetch/writer.h"

void md_render(struct md_writer *w, const GumboNode *node);
/* Renders the children into `inner` in place of the output, and returns that trimmed. */
struct span md_capture(struct md_writer *w, const GumboNode *node, bool one_line,
                       struct buf *inner);
/* False, with nothing written, for a table that only lays out the page. */
bool md_render_table(struct md_writer *w, const GumboNode *table);
void md_render_title(struct md_writer *w, const GumboNode *title);
