#pragma once

#include <stdint.h>

/* When the file at `path`, or the link itself, was created, in nanoseconds. 0 if there is none, or
 * its file system does not say. It tells apart two files that had one inode number in turn. */
int64_t birth_time(const char *path);
