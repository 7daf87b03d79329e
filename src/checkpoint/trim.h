/* Bounds the store. */
#pragma once

#include "base/error.h"

#define TRIM_DEFAULT_BYTES ((uint64_t)2048 * MIB)

struct trim {
    int64_t before_ms;  /* checkpoints last written before this time of day go */
    uint64_t max_bytes; /* and then the oldest, until the rest fit; but never the newest */
    bool dry_run;
    /* Results. */
    size_t removed_boxes;
    uint64_t freed_bytes;
    uint64_t kept_bytes;
};

/* A box loses all of its checkpoints or none, and one that is running loses none. */
int trim_checkpoints(struct trim *trim, struct error *err);
