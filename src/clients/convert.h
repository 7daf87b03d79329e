/* From an entry that starts a server with npx, uvx or docker, to the same server in a box.
 * Looks at the paths that the entry names, but changes and runs nothing. */
#pragma once

#include "clients/conversion.h"

/* `key` and `entry` are strict JSON. On failure `err` says why the entry has to stay as it is.
 * Start with {0}, and free it also after a failure. */
int convert_entry(struct conversion *conversion, const struct target *target, struct span key,
                  struct span entry, struct error *err);
