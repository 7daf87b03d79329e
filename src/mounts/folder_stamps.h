/* Tells, with one stat for each folder, that no name in a set of folders has been added, removed or
 * given to another file. It relies on the folders' change times. */
#pragma once

#include <sys/types.h>

#include "base/strv.h"

struct folder_stamp {
    char *path;
    dev_t device;
    ino_t inode;
    int64_t changed; /* 0 for a folder that is absent */
};

struct folder_stamps {
    struct folder_stamp *items;
    size_t len;
    bool is_reliable; /* no folder had changed so lately that a second change could look the same */
};

/* Adds the folder that holds `path`. */
void folder_stamps_add_parent(struct folder_stamps *stamps, const char *path);
/* Stamps the folders anew. False if they are all as they were at the call before. */
bool folder_stamps_renew(struct folder_stamps *stamps);
void folder_stamps_free(struct folder_stamps *stamps);
