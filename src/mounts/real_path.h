/* The workspace is at /workspace, and also at the path that it has on the host. Every mount in it
 * is made twice, so whatever is read-only under one path is read-only under the other. */
#pragma once

#include "mounts/protect.h"

/* Where an image keeps what it runs. These are tidy paths in the box. */
struct image_places {
    struct strv trees;    /* nothing is mounted in or over one of these */
    struct strv programs; /* nothing is mounted over one of these */
};

void image_places_free(struct image_places *places);

/* Why the workspace cannot be at its real path, as the end of a sentence, or NULL if it can.
 * `mounts` have real sources, a workspace, and no copies yet. */
const char *real_path_obstacle(const struct mounts *mounts, const struct image_places *places);

/* Appends the copies, unless there is no workspace or there is an obstacle. It has to come after
 * every other change to `mounts`. */
int real_path_add(struct mounts *mounts, struct protection *protection,
                  const struct image_places *places, struct error *err);

/* The workspace's real path if the box has it there, or else NULL. Borrowed. */
const char *real_path_of_workspace(const struct mounts *mounts);

/* In a box with no workspace, puts the data folder at its real path as well, if nothing is in the
 * way there. */
int real_path_add_data(struct mounts *mounts, const struct image_places *places, struct error *err);
/* That path if real_path_add_data has added it, or else NULL. Borrowed. */
const char *real_path_of_data(const struct mounts *mounts);

/* For a path at or below /workspace, the same place under the real path. NULL for any other, or if
 * the box does not have the real path. The caller frees it. */
char *real_path_for(const struct mounts *mounts, const char *target);
