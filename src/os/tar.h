/* Small tar archives, made in memory, for the engine. */
#pragma once

#include "base/buf.h"

struct tar_entry {
    const char *path;
    struct span bytes;
    const char *link_target; /* makes it a symlink */
    bool executable;
};

/* Owners and times are fixed, so equal entries give equal archives. */
int tar_write(const struct tar_entry *entries, size_t count, struct buf *out, struct error *err);
