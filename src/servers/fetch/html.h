/* An HTML tree in bounded memory, and ways through it that need no recursion. */
#pragma once

#include <gumbo.h>

#include "base/buf.h"

#define FETCH_TREE_MAX_BYTES (192 * MIB) /* leaves room in a box of 512 MiB */

/* Start with {0}. */
struct fetch_html {
    char *arena;
    size_t arena_used;
    const GumboNode *root;
};

/* The tree borrows `text`. The parser's time is not bounded, and it aborts on some input: give it
 * untrusted text only through fetch_convert. */
int fetch_html_parse(struct fetch_html *html, struct span text, struct error *err);
void fetch_html_free(struct fetch_html *html);
/* Memory that lasts as long as the tree, and counts towards its limit. NULL past that. */
void *fetch_html_allocate(struct fetch_html *html, size_t size);

/* GUMBO_TAG_LAST for what is not an element. */
GumboTag fetch_html_tag(const GumboNode *node);
/* An element's name as the page spells it, without a prefix such as "m:". The parser's own tags
 * lack most of MathML, and all custom elements. Empty for other nodes. */
struct span fetch_html_name(const GumboNode *node);
bool fetch_html_is_named(const GumboNode *node, const char *name);
/* NULL for what is not text. */
const char *fetch_html_text(const GumboNode *node);
/* Empty if it is absent. */
const char *fetch_html_attribute(const GumboNode *node, const char *name);
const char *fetch_html_attribute_or(const GumboNode *node, const char *name, const char *fallback);
bool fetch_html_has_class(const GumboNode *node, const char *name);
/* Whether its own attributes keep it from the eye, or from screen readers. */
bool fetch_html_is_hidden(const GumboNode *node);
/* NULL past the last. */
const GumboNode *fetch_html_child(const GumboNode *node, size_t index);
/* Whether it is no part of what a reader came for: scripts, navigation, controls, hidden parts. */
bool fetch_html_is_clutter(const GumboNode *node);
/* The next node under `root` in document order, or NULL. Does not enter clutter. */
const GumboNode *fetch_html_next(const GumboNode *node, const GumboNode *root);
/* The same, but enters all. */
const GumboNode *fetch_html_next_of_all(const GumboNode *node, const GumboNode *root);
/* The same, but passes over all that is in `node`. */
const GumboNode *fetch_html_after(const GumboNode *node, const GumboNode *root);
/* The first such element under `root`, or NULL. Does not enter clutter. */
const GumboNode *fetch_html_find(const GumboNode *root, GumboTag tag);
