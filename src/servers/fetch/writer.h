/* Writes the pieces of a Markdown text. It knows nothing of HTML. */
#pragma once

#include "base/buf.h"

#define FETCH_MARKDOWN_MAX_BYTES (32 * MIB) /* links and indentation can multiply a page's size */

struct md_writer {
    struct buf *out;
    const char *base_url;
    size_t floor; /* what precedes this belongs to an enclosing element, and stays */
    size_t depth;
    bool one_line; /* in a heading, link or cell: breaks become spaces */
    bool in_item;
    bool has_title;
    bool text_holds_tex;   /* which the page would typeset */
    const char *open_mark; /* of the nearest emphasis */
};

/* Appends as it is. Past the size limit, w->out fails. */
void md_put(struct md_writer *w, struct span markdown);
void md_put_str(struct md_writer *w, const char *markdown);
/* Collapses white space, and escapes what would be read as markup. */
void md_put_text(struct md_writer *w, const char *text);
/* Ends the line (1) or the paragraph (2), unless that is done. */
void md_break(struct md_writer *w, size_t newlines);
/* Appends lines, the first after `marker` and the others after `indent`. */
void md_put_indented(struct md_writer *w, struct span lines, const char *marker,
                     const char *indent);
/* Appends code, between enough backticks: on lines of its own if `language` is not absent. */
void md_put_code(struct md_writer *w, struct span code, struct span language);
