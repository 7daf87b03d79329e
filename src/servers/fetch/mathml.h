/* Presentation MathML to TeX, for formulas that come without their source. MathJax's drawings, in
 * SVG and in HTML, keep the elements of the MathML that they show, so they are read too. */
#pragma once

#include "servers/fetch/html.h"

/* Whether it is <math>, or what stands for that in a drawing. */
bool mathml_is_top(const GumboNode *node);
void mathml_put_tex(const GumboNode *top, struct buf *out);
