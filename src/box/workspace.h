/* Under which of its two paths a server meets the workspace. `mounts` have real sources. */
#pragma once

#include "mounts/real_path.h"

/* Where the server starts, or NULL for its home folder. `image_folder` is where the image wants it
 * started, or NULL. The result is borrowed. */
const char *workspace_start_folder(const struct spec *spec, const struct mounts *mounts,
                                   const char *image_folder);

/* For a server with `serves_mounts`, puts the real path in its command: in place of /workspace if
 * it starts there, and otherwise as well. */
void workspace_serve_real_path(const struct spec *spec, const struct mounts *mounts,
                               struct strv *command);

/* Says so if `project` gave no workspace, or one that is not at its real path. */
void workspace_say_what_is_missing(const struct spec *spec, const struct mounts *mounts,
                                   const struct image_places *places);
