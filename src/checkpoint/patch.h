/* Writes a change as git would. */
#pragma once

#include "checkpoint/history.h"

struct patch_style {
    bool colour;
    bool exact; /* contents are left as they are, with any terminal escapes */
};

struct patch_counts {
    size_t insertions;
    size_t deletions;
    bool is_binary;  /* or too large to compare by lines */
    bool is_damaged; /* the store cannot give one of its sides */
};

/* Appends the patch to `out`, unless that is NULL, and counts its lines. A folder, or a path that
 * is not covered or is damaged, gets one line that `git apply` passes over. */
int patch_write(struct store *store, const struct change *change, struct patch_style style,
                struct buf *out, struct patch_counts *counts, struct error *err);
