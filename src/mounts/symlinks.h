/* Symlinks that an earlier box could have planted. */
#pragma once

#include <sys/stat.h>

#include "spec/mount.h"

/* Refuses a tidy host path that goes through a symlink in the workspace, or in another writable
 * mount, and ends up outside that mount. `mounts` have real sources. */
int symlinks_check(const struct mounts *mounts, const char *path, struct error *err);
/* For what is to be mounted writable: refuses such a symlink wherever it leads, as it could lead
 * to a protected path. */
int symlinks_check_writable(const struct mounts *mounts, const char *path, struct error *err);

/* Opens the folder that holds `path` ("a/b") below the open folder `top`, following no symlink, and
 * points *name at the path's last part. If it `creates`, it makes the folders that are missing.
 * Returns a descriptor, or -1 with errno. */
int symlinks_open_parent(int top, const char *path, bool creates, const char **name);
/* lstat for `rest` ("/a/b") below `top`, following no symlink on the way even if the folders
 * change meanwhile. 0, or -1 with errno. */
int symlinks_stat_below(const char *top, const char *rest, struct stat *status);
