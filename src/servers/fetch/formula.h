/* Formulas. A typesetter writes each in several forms side by side: a picture, hidden MathML and
 * often the TeX that it came from. Each becomes TeX, once. */
#pragma once

#include "servers/fetch/html.h"

/* Whether the element is a whole formula, or a picture of the one that follows it. */
bool fetch_is_formula(const GumboNode *node);

/* Appends such an element as $TeX$ or $$TeX$$, on one line, and returns whether it is the latter,
 * which is displayed apart. A picture appends nothing. */
bool fetch_put_formula(const GumboNode *node, struct buf *out);

/* Whether the page has scripts that would typeset the TeX in its text. */
bool fetch_typesets_text(const GumboNode *root);

struct written_formula {
    struct span whole; /* with its delimiters; absent if there is none */
    struct span tex;
    bool is_displayed;
};

/* The first formula in such a page's text. */
struct written_formula fetch_find_written_formula(struct span text);
/* Appends the TeX as fetch_put_formula does. */
void fetch_put_tex(struct span tex, bool is_displayed, struct buf *out);
