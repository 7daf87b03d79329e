/* Finds the exact code that a lock holds a server to, in an engine or for a cluster. */
#pragma once

#include "spec/specset.h"

/* Gets the image of the server `own`, and appends its pin in canonical form. The pin in `former`,
 * its entry in the lock so far, is kept if it still suits, unless `update` is set. */
int find_pin(const struct specset *specset, const struct entry *own,
             const struct launcher_choice *launcher, struct span former, bool update,
             struct buf *pin, struct error *err);
