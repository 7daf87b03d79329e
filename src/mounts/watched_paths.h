/* Watches the protected paths while a box runs. It finds those whose contents have changed while
 * the box could write there, and those that only a new box can protect: a mount goes when the host
 * replaces the file under it, and none can be added to a running box. */
#pragma once

#include "mounts/file_identity.h"
#include "mounts/folder_stamps.h"
#include "mounts/protect.h"
#include "os/sha256.h"

struct watched_path {
    char *path;
    enum safeguard safeguard; /* when the box started */
    bool has_other_spellings;
    bool has_lost_mount;
    /* It appeared during a call, so it stays writable: `git init` is followed by `git commit`. */
    bool is_left_to_box;
    struct file_identity identity;
    struct digest contents; /* when it was last seen; {0} if it never was */
};

/* The owner sets the first four members, all borrowed, and calls watched_paths_set. */
struct watched_paths {
    const struct spec *spec;
    const struct mounts *mounts;
    void (*changed)(void *context, const char *path, bool is_new);
    void *context;
    bool box_is_working; /* the owner keeps this up to date */
    struct watched_path *items;
    size_t len;
    struct folder_stamps parents; /* of the items */
};

/* Takes the paths as they are now to be in order, and forgets any earlier ones. */
int watched_paths_set(struct watched_paths *watched, const struct strv *paths, struct error *err);

/* Looks at which file is at each path, and reads only those that have been replaced. */
void watched_paths_glance(struct watched_paths *watched);
/* Also reads each that the box may be able to change in place. */
void watched_paths_read(struct watched_paths *watched);
/* The same at a fraction of the cost, on a file system that keeps folders' change times. */
void watched_paths_read_quickly(struct watched_paths *watched);
/* Searches the mounts for more paths, for the next look to report. With `includes_host`, it also
 * follows the host's own files into them. Sets *work as in a scan. Fails if some part could not be
 * searched. */
int watched_paths_search(struct watched_paths *watched, bool includes_host, size_t *work,
                         struct error *err);
/* The box has found that this host path has lost its mount. */
void watched_paths_lose(struct watched_paths *watched, const char *path);

/* A path that needs a new box to protect it, as of the last look, or NULL. Borrowed. */
const char *watched_paths_exposed(const struct watched_paths *watched);
void watched_paths_free(struct watched_paths *watched);
