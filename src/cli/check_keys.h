/* What `check` says of the key-like files that a box could read and send away. */
#pragma once

#include "box/plan.h"

/* Appends a sentence if the box has a network and can read files that the policy hide-secrets would
 * hide, and otherwise nothing. */
void check_keys(const struct plan *plan, struct buf *note);
