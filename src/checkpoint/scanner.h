/* Takes checkpoints of one workspace. Every call but scanner_free needs the store's lock. */
#pragma once

#include "checkpoint/node.h"
#include "spec/coverage.h"

/* Start with the first three set; they are borrowed. */
struct scanner {
    struct store *store;
    const char *workspace; /* a real path */
    const struct coverage *coverage;
    bool skips_what_does_not_fit; /* on a full disk, a file is left out and is no failure */
    struct node root;
    uint64_t generation;  /* the store's, when `root` was stored */
    uint64_t inode;       /* of the workspace, once it has been seen */
    size_t unsaved_files; /* read since scanner_remember */
};

void scanner_free(struct scanner *scanner);

/* Stores the workspace as it is now, and yields its top folder. A database is stored as it was at
 * one moment, or is left out. */
int scanner_take(struct scanner *scanner, struct item *tree, struct error *err);

/* Has the next checkpoint read every file that changed after this time, whatever its stamp says.
 * Of the writes through a shared memory mapping, only the first is sure to alter the stamp. */
void scanner_distrust(struct scanner *scanner, uint64_t since_ns);

/* Spares the next scanner of this workspace from reading the files that this one has read. */
void scanner_remember(struct scanner *scanner);
