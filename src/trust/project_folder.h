/* Whether a mount in a project's spec keeps to the project's folder. That depends on all of the
 * spec's mounts together, as one box may be able to write where another's mount lies. */
#pragma once

#include "base/strv.h"
#include "spec/mount.h"

struct project_folder {
    char *path;
    bool has_inside;      /* false for a spec that lies in the home folder, or above it */
    struct strv writable; /* the real sources of all the spec's writable mounts */
    /* What would be protected if the whole folder were mounted. */
    struct strv protected_paths;
    bool has_unknown_paths; /* some part of the folder could not be searched */
};

#define AUTO_PROJECT_FOLDER AUTO(project_folder_free)

/* Call these three in this order, the second for each of the spec's servers and policies. */
int project_folder_open(struct project_folder *folder, const char *spec_path, struct error *err);
int project_folder_add_mounts(struct project_folder *folder, const struct mounts *mounts,
                              struct error *err);
void project_folder_find_protected(struct project_folder *folder);
void project_folder_free(struct project_folder *folder);

enum mount_place {
    MOUNT_OUTSIDE,
    MOUNT_OVER_PROTECTED, /* writable, and at or inside a path that may be protected */
    MOUNT_SWAPPABLE,      /* a running box could put a link in its path */
    MOUNT_INSIDE,
};

/* `named` is a mount's source as the spec gives it, and `real` is where that leads. */
enum mount_place project_folder_place(const struct project_folder *folder, const char *named,
                                      const char *real, bool writable);
