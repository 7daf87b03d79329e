/* A streamed page comes as placeholders, then hidden segments, with scripts that move each segment
 * to its place. This makes those moves for React and Solid, without running the scripts. */
#pragma once

#include "servers/fetch/html.h"

/* Replaces each placeholder, and the "Loading..." after it, with its segment's contents. */
int fetch_place_segments(struct fetch_html *html, struct error *err);

/* Whether the element is one of React's segments. One that has found its place is empty. */
bool fetch_is_segment(const GumboNode *node);
