/* Host folders and files that a box sees. */
#pragma once

#include "base/error.h"

#define WORKSPACE_TARGET "/workspace"
#define DATA_TARGET "/data"
#define HOME_TARGET "/run/home"
#define MOUNTS_MAX 1024

enum mount_role {
    MOUNT_PLAIN,
    MOUNT_WORKSPACE,
    MOUNT_DATA,
    MOUNT_VOLUME,
    MOUNT_HOME,
    MOUNT_PROTECTED, /* a read-only part of a writable mount */
    MOUNT_HIDDEN,    /* an empty cover over a part of a mount; its source is the cover */
    MOUNT_PINNED,    /* a folder above one of those, mounted so that it cannot be renamed */
};

/* Both paths are tidy and absolute, unless it `is_named`. */
struct mount {
    char *source;
    char *target;
    bool writable;
    enum mount_role role;
    bool is_copy; /* of a mount at or in /workspace, under the workspace's real path */
    /* The source is the name of a volume that a remote launcher keeps, and makes if it is missing.
     * The name is a DNS label. Only a plan has such mounts. */
    bool is_named;
};

struct mounts {
    struct mount *items;
    size_t len;
};

/* Reads SRC[:DST][:ro|rw], where a relative SRC starts from `base` (NULL: the current folder).
 * A SRC that exists may hold colons. The caller frees the result, also after a failure. */
int mount_parse(const char *text, const char *base, struct mount *mount, struct error *err);
void mount_free(struct mount *mount);
/* Whether it is a server's data folder, volume or home, which no program on the host uses. */
bool mount_is_private(const struct mount *mount);
/* Whether it is one that we add, to close a part of another. */
bool mount_is_derived(const struct mount *mount);
/* Refuses a place in the box that the sandbox itself uses. */
int mount_check_target(const char *target, struct error *err);

/* Adds a copy, in place of any mount with the same target. */
int mounts_put(struct mounts *mounts, const struct mount *mount, struct error *err);
/* The same for the workspace, which is writable at WORKSPACE_TARGET. */
int mounts_put_workspace(struct mounts *mounts, const char *source, struct error *err);
const struct mount *mounts_with_role(const struct mounts *mounts, enum mount_role role);
const struct mount *mounts_with_target(const struct mounts *mounts, const char *target);
/* The later ones move up. */
void mounts_remove(struct mounts *mounts, size_t index);
void mounts_drop_role(struct mounts *mounts, enum mount_role role);
void mounts_free(struct mounts *mounts);
