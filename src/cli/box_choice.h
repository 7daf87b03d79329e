/* Finds the box that a person means by a word on the command line. */
#pragma once

#include "launcher/launcher.h"

/* The one of `ids` that `word` stands for. In this order, that is an ID; `last`, the newest box; a
 * label, for its newest box; the start of one ID; and a server's name or source, for its newest
 * box. NULL, with the reason. `listed` may be NULL; it dates the boxes that keep no log. */
const char *box_choose(const struct strv *ids, const struct box_list *listed, const char *word,
                       struct error *err);
