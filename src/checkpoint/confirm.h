/* Nearly all of a checkpoint's time goes into finding that files have not changed, so that part
 * is shared among the cores. It is only a short cut: what it cannot confirm, find_changes looks at.
 */
#pragma once

#include "checkpoint/node.h"

/* Sets `is_confirmed` on each node that is as it was, with all that is below it. `root` is in the
 * folder `parent`. */
void confirm_unchanged(struct node *root, int parent);
