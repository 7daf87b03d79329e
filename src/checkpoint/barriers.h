/* Which parts of its workspace a box cannot write. What changes there is someone else's doing. */
#pragma once

#include "base/strv.h"
#include "spec/mount.h"

/* Paths from the top of the workspace. The longest that holds a path decides for it, and a path
 * that none holds is writable. So {0} is a box that can write everywhere. */
struct barriers {
    struct strv read_only;
    struct strv writable;
};

#define AUTO_BARRIERS AUTO(barriers_free)
void barriers_free(struct barriers *barriers);

/* Works it out from a box's mounts. `workspace` and their sources are real paths. */
void barriers_from_mounts(struct barriers *barriers, const struct mounts *mounts,
                          const char *workspace);
/* The read-only path that holds `path`, borrowed, or NULL if the box can write there. */
const char *barriers_find(const struct barriers *barriers, const char *path);

/* A mount goes with the file that it covers. Once the host has replaced, moved or removed that
 * file, the box can write at its path. Start with {0}. */
struct barrier_watch {
    struct barriers barriers;
    struct mounted_file *watched; /* one for each read-only path */
    bool has_changed;             /* the owner clears it */
};

/* Takes over `barriers`, in place of the one before. */
void barrier_watch_start(struct barrier_watch *watch, struct barriers *barriers,
                         const char *workspace);
/* Drops each read-only path that no longer leads to the file that was mounted. */
void barrier_watch_update(struct barrier_watch *watch);
void barrier_watch_free(struct barrier_watch *watch);
