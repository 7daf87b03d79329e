/* The private store, `checkpoints` in the state folder:
 *
 *   objects/  contents and folder listings, as git's loose blobs
 *   boxes/    a journal for each box, and for each undo
 *   known/    for each workspace, which file had which contents
 *   lock      shared while checkpoints are made or read, exclusive while they are pruned
 *
 * libgit2 is given the objects and no repository, so it has no config, attributes or hooks. */
#pragma once

#include "base/buf.h"

#define OBJECT_ID_BYTES 20
#define OBJECT_HEX_BYTES (2 * OBJECT_ID_BYTES + 1)

struct object_id {
    unsigned char bytes[OBJECT_ID_BYTES];
};

struct vault {
    char *path;
    int objects_fd;
    int lock_fd;
    uint64_t generation; /* as of the last lock; it changes when objects are removed */
    struct git_odb *odb;
    struct git_odb_backend *backend;
};

/* Creates it if need be. NULL on failure. */
struct vault *vault_open(struct error *err);
void vault_close(struct vault **vault);
#define AUTO_VAULT AUTO(vault_close)

int vault_lock(struct vault *vault, bool exclusive, struct error *err);
void vault_unlock(struct vault *vault);
/* Under the exclusive lock, before removing objects: running boxes then forget what they stored. */
int vault_next_generation(struct vault *vault, struct error *err);

int vault_put(struct vault *vault, struct span bytes, struct object_id *id, struct error *err);
/* Replaces what `out` holds with the object, after checking its hash. */
int vault_get(struct vault *vault, const struct object_id *id, struct buf *out, struct error *err);

/* Sets `err` to `what` and libgit2's last message, and returns -1. */
int vault_git_error(struct error *err, const char *what);

int object_id_compare(const struct object_id *a, const struct object_id *b);
void object_id_format(const struct object_id *id, char hex[OBJECT_HEX_BYTES]);
bool object_id_parse(const char *hex, struct object_id *id);
/* Where the object is, below objects/. */
void object_id_path(const struct object_id *id, char path[OBJECT_HEX_BYTES + 1]);

/* flock, waiting at most `timeout_ms`. -1 with errno, which is EWOULDBLOCK if it is held. */
int flock_within(int fd, int operation, int timeout_ms);
