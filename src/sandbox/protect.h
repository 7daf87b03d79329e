/* Keeps a box from changing the protected paths that exist, and notices those that appear. */
#pragma once

#include <sys/types.h>

#include "spec/spec.h"

/* How a protected path looked when last seen. */
struct tripwire {
    char *path;
    ino_t inode;          /* 0 if it was absent */
    int64_t link_changed; /* for a symlink, whose inode a new one may reuse */
};

struct protection {
    struct tripwire *wires;
    size_t len;
    /* For the init to confirm that the engine mounted what we looked at: see SETUP_NESTED. */
    struct strv nested;
};

/* Adds to `mounts`, which have real sources, a read-only mount for each protected path, and one
 * for each folder above it. Creates nothing. Free the protection, also after a failure. */
int protect_mounts(const struct spec *spec, struct mounts *mounts, struct protection *protection,
                   struct error *err);

/* Appends the protected paths that have appeared or been replaced since they were last looked at.
 * It costs one lstat for each known path; `thorough` also searches the mounts again, and fails if
 * some part of them could not be searched. */
int protect_look(const struct spec *spec, const struct mounts *mounts,
                 struct protection *protection, bool thorough, struct strv *changed,
                 struct error *err);

void protection_free(struct protection *protection);
