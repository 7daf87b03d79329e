/* Disks that a test can fill: tmpfs, in a mount namespace of the test's own. */
#pragma once

#include "base/common.h"

/* Call once, first. Where this machine allows no such mounts, says that `what` is skipped and
 * returns false. */
bool small_disks_begin(const char *what);
/* Makes the folder too. */
void small_disk_mount(const char *folder, size_t bytes);
/* For a disk that is mounted. What it holds has to fit. */
void small_disk_resize(const char *folder, size_t bytes);
void small_disks_end(void);

/* Appends to the file until the disk is full. Noise does not compress. */
void small_disk_fill(const char *path, bool with_noise);
