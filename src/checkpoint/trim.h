/* Bounds the store. */
#pragma once

#include "base/strv.h"

struct trim {
    int64_t before_ms;  /* checkpoints last written before this time of day go */
    uint64_t max_bytes; /* and then the oldest, until the rest fit; but never the newest */
    bool dry_run;
};

/* Start with {0}. */
struct trimmed {
    struct strv boxes; /* the IDs of those that lose their checkpoints */
    size_t objects;
    uint64_t bytes;     /* of those objects */
    struct strv damage; /* a sentence for each listing that could not be read */
};

#define AUTO_TRIMMED AUTO(trimmed_free)
void trimmed_free(struct trimmed *outcome);

/* A box loses all of its checkpoints or none, and one that is running loses none. */
int trim_checkpoints(const struct trim *trim, struct trimmed *outcome, struct error *err);
