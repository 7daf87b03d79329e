/* Replaces or removes one path, or the files of one database. What is new is written under a
 * draft's name and renamed into place, so it is always whole, and nothing is written through a
 * symlink or a hard link. */
#pragma once

#include "checkpoint/history.h"

#define SWAP_DISK_FULL (-2)

struct swap {
    const char *path;
    const struct item *now; /* `parts` of each */
    const struct item *want;
    size_t parts; /* 1, or DATABASE_PARTS */
};

/* The history's scanner took the checkpoint that `now` comes from, and a file that has changed
 * since then is a failure. What is in the way and not in the store gets `aside` added to its name,
 * and a note in the history. Returns 0, SWAP_DISK_FULL or -1. */
int swap_perform(struct history *history, const char *aside, const struct swap *swap,
                 struct error *err);

/* How many bytes the wanted files hold. */
uint64_t swap_wanted_bytes(const struct store *store, const struct swap *swap);
