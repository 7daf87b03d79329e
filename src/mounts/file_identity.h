/* Tells a file from another that has taken its place. */
#pragma once

#include <sys/types.h>

#include "base/common.h"

/* Which file is at a path. {0} for none. */
struct file_identity {
    mode_t type;
    dev_t device;
    ino_t inode;
    int64_t born; /* since a new file often gets the inode number of the one that it replaces */
};

/* It does not follow a link. */
struct file_identity file_identity_of(const char *path);
bool file_identity_equals(struct file_identity a, struct file_identity b);
