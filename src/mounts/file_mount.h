/* Mounts of a single file. The box sees nothing that lies beside the file, and cannot rename
 * another over it. The mounts have real sources. */
#pragma once

#include "spec/mount.h"

/* Refuses a SQLite database that needs the files beside it, unless its folder is mounted around it.
 */
int file_mount_check(const struct mounts *mounts, struct error *err);

/* Warns of each single file that is writable. */
void file_mount_warn(const struct mounts *mounts);
