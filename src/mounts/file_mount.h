/* Mounts of a single file. The box sees nothing that lies beside the file, and cannot rename
 * another over it. The mounts have real sources. */
#pragma once

#include "spec/mount.h"

/* Whether it is a SQLite database that could give a wrong answer, or lose a write, when alone. */
bool file_mount_needs_folder(const char *path, bool is_writable);
/* Refuses such a database, unless its folder is mounted around it. */
int file_mount_check(const struct mounts *mounts, struct error *err);

/* Warns of each that is writable. */
void file_mount_warn(const struct mounts *mounts);
