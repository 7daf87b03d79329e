/* From a client's entry to the same server in a box. convert/convert.h does the work. */
#pragma once

#include "clients/client.h"
#include "convert/conversion.h"

/* `key` and `entry` are strict JSON. On failure `err` says why the entry has to stay as it is.
 * Start with {0}, and free it also after a failure. */
int convert_entry(struct conversion *conversion, const struct target *target, struct span key,
                  struct span entry, struct error *err);
