/* The private store, `checkpoints` in the state folder:
 *
 *   objects/   contents and folder listings, as git's loose blobs
 *   boxes/     a journal for each box, and for each undo
 *   known/     for each workspace, which file had which contents
 *   lock       shared while checkpoints are made or read, exclusive while they are pruned
 *   reserve-*  room that is held back for a full disk */
#pragma once

#include "checkpoint/object.h"

#define OBJECT_ID_BYTES 20
#define OBJECT_HEX_BYTES (2 * OBJECT_ID_BYTES + 1)
#define OBJECT_NO_ROOM (-3)

struct object_id {
    unsigned char bytes[OBJECT_ID_BYTES];
};

struct vault {
    char *path;
    int top_fd;
    int objects_fd;
    int lock_fd;
    uint64_t generation; /* as of the last lock; it changes when objects are removed or damaged */
    bool has_met_damage; /* since the last lock */
};

/* Creates it if need be. NULL on failure. */
struct vault *vault_open(struct error *err);
void vault_close(struct vault **vault);
#define AUTO_VAULT AUTO(vault_close)

int vault_lock(struct vault *vault, bool exclusive, struct error *err);
void vault_unlock(struct vault *vault);
/* Makes every box, running or not, forget which files it has stored. Call it before removing
 * objects. */
int vault_next_generation(struct vault *vault, struct error *err);

/* An object that is there already is checked, and written again if it is damaged. */
int vault_put(struct vault *vault, struct span bytes, struct object_id *id, struct error *err);
/* The same, but fails with OBJECT_NO_ROOM sooner than take the last of the disk. */
int vault_put_if_room(struct vault *vault, struct span bytes, struct object_id *id,
                      struct error *err);
/* Replaces what `out` holds with the object. Fails with OBJECT_DAMAGED if that is missing or does
 * not match its ID; the next checkpoint of any box then reads every file, which may mend it. */
int vault_get(struct vault *vault, const struct object_id *id, struct buf *out, struct error *err);
/* Reads only the start, and checks nothing. False if it cannot. */
bool vault_peek(const struct vault *vault, const struct object_id *id, struct object_head *head);
/* A number that changes when the object's file does. 0 if there is none. */
uint64_t vault_fingerprint(const struct vault *vault, const struct object_id *id);

/* Sets `err` to `what` and libgit2's last message, and returns -1. */
int vault_git_error(struct error *err, const char *what);

int object_id_of(struct span bytes, struct object_id *id, struct error *err);
int object_id_compare(const struct object_id *a, const struct object_id *b);
void object_id_format(const struct object_id *id, char hex[OBJECT_HEX_BYTES]);
bool object_id_parse(const char *hex, struct object_id *id);
/* Where the object is, below objects/. */
void object_id_path(const struct object_id *id, char path[OBJECT_HEX_BYTES + 1]);

/* flock, waiting at most `timeout_ms`. -1 with errno, which is EWOULDBLOCK if it is held. */
int flock_within(int fd, int operation, int timeout_ms);
