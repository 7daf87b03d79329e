/* Bounds the store. */
#pragma once

#include "base/strv.h"

struct trim {
    int64_t before_ms;  /* checkpoints last written before this time of day go */
    uint64_t max_bytes; /* and then the oldest, until the rest fit; but never the newest */
    bool dry_run;
};

/* A box loses all of its checkpoints or none, and one that is running loses none. Appends the
 * IDs of those that lose them. */
int trim_checkpoints(const struct trim *trim, struct strv *removed, struct error *err);
