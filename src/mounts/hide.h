/* Keeps a box from reading the paths that `hide` matches. An empty file or folder that nobody may
 * open is mounted over each, so the host's own files are never touched. */
#pragma once

#include "spec/spec.h"

/* Adds those mounts to `mounts`, which have real sources and their protected paths. `hidden` gets
 * the host paths. The folder of OAuth logins is always covered, and is all that this may create. */
int hide_add_mounts(const struct hide_rules *rules, struct mounts *mounts, struct strv *hidden,
                    struct error *err);

/* Creates the empty file and folder, if `mounts` need them. */
int hide_create_covers(const struct mounts *mounts, struct error *err);

/* Whether a box with these mounts sees the host path, with nothing over it. */
bool hide_is_visible(const struct mounts *mounts, const char *path);
