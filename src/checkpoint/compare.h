/* Walks stored trees. A folder is visited before what it holds, and names in strcmp's order. */
#pragma once

#include "checkpoint/item.h"

/* `path` is relative to the workspace. Returns 0 to go on, or -1 with `err` filled in. */
typedef int compare_visitor(void *context, const char *path, const struct item *before,
                            const struct item *after, struct error *err);

/* Visits every path that differs, those inside an added or deleted folder too. In place
 * of the inside of a folder whose listing is damaged, visits the folder again, as ITEM_DAMAGED. */
int compare_trees(struct store *store, const struct item *before, const struct item *after,
                  compare_visitor *visit, void *context, struct error *err);

/* Visits every path that is left out of `tree`, as `after`. Passes over damage. */
int compare_left_out(struct store *store, const struct item *tree, compare_visitor *visit,
                     void *context, struct error *err);

/* "added", "deleted" or "changed". */
const char *compare_verb(const struct item *before, const struct item *after);
