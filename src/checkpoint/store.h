/* The private store, `checkpoints` in the state folder:
 *
 *   objects/   contents and folder listings, as git's loose blobs
 *   boxes/     a journal for each box, and for each undo
 *   known/     for each workspace, which file had which contents (stat_cache.h)
 *   lock       shared while checkpoints are made or read, exclusive while they are pruned
 *   turn-*     see turn.h
 *   reserve-*  room that is held back for a full disk */
#pragma once

#include "checkpoint/object.h"

#define STORE_WAIT_MS 30000 /* for a lock: half of what the official clients allow a call */
#define OBJECT_ID_BYTES 20
#define OBJECT_HEX_BYTES (2 * OBJECT_ID_BYTES + 1)
#define OBJECT_NO_ROOM (-3) /* see store_put_if_room */

struct object_id {
    unsigned char bytes[OBJECT_ID_BYTES];
};

struct store {
    char *path;
    int top_fd;
    int objects_fd;
    int lock_fd;
    uint64_t generation; /* as of the last lock; it changes when objects are removed or damaged */
    bool has_met_damage; /* since the last lock */
};

/* Creates it if need be. NULL on failure. */
struct store *store_open(struct error *err);
void store_close(struct store **store);
#define AUTO_STORE AUTO(store_close)

int store_lock(struct store *store, bool exclusive, struct error *err);
void store_unlock(struct store *store);
/* Makes every box, running or not, forget which files it has stored. Call it before removing
 * objects. */
int store_next_generation(struct store *store, struct error *err);

/* An object that is there already is checked, and written again if it is damaged. */
int store_put(struct store *store, struct span bytes, struct object_id *id, struct error *err);
/* The same, but fails with OBJECT_NO_ROOM sooner than take the last of the disk. */
int store_put_if_room(struct store *store, struct span bytes, struct object_id *id,
                      struct error *err);
/* Replaces what `out` holds with the object. Fails with OBJECT_DAMAGED if that is missing or does
 * not match its ID; the next checkpoint of any box then reads every file, which may mend it. */
int store_get(struct store *store, const struct object_id *id, struct buf *out, struct error *err);
/* Reads only the start, and checks nothing. False if it cannot. */
bool store_peek(const struct store *store, const struct object_id *id, struct object_head *head);
/* A number that changes when the object's file does. 0 if there is none. */
uint64_t store_fingerprint(const struct store *store, const struct object_id *id);

int object_id_of(struct span bytes, struct object_id *id, struct error *err);
int object_id_compare(const struct object_id *a, const struct object_id *b);
void object_id_format(const struct object_id *id, char hex[OBJECT_HEX_BYTES]);
bool object_id_parse(const char *hex, struct object_id *id);
/* Where the object is, below objects/. */
void object_id_path(const struct object_id *id, char path[OBJECT_HEX_BYTES + 1]);
