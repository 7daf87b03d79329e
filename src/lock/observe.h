/* Finds out what a lock should say about one server, by getting its image and running it. */
#pragma once

#include "spec/specset.h"

/* Appends the server's entry in canonical form. `former` is its entry in the lock so far, whose pin
 * is kept if it is from the same source; it may be empty. `update` asks for the newest version. */
int observe_server(const struct specset *specset, const char *name, struct span former, bool update,
                   struct buf *entry, struct error *err);
