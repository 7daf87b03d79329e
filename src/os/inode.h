/* What POSIX has no call for: a file's time of birth, and dropping what is cached of it. */
#pragma once

#include <stdint.h>

/* When the file at `path`, or the link itself, was created, in nanoseconds. 0 if there is none, or
 * its file system does not say. It tells apart two files that had one inode number in turn. */
int64_t inode_birth_time(const char *path);

/* Makes the next read ask the file system. Linux may cache one file apart under each of its
 * spellings, and so hide what was written under another. Best effort. */
void inode_drop_cache(int fd);
