/* Room that the store holds back, in two files, so that a call which fills the disk can still be
 * recorded and then undone. All of it is best effort: without it, a write fails as it would have.
 */
#pragma once

#include "checkpoint/store.h"

enum reserve {
    RESERVE_FOR_BOXES,
    RESERVE_FOR_UNDO,
};

/* Makes those that are missing, if the disk has plenty of room. */
void reserve_fill(const struct store *store);
/* Gives one back, if the disk is nearly full. */
void reserve_release_if_needed(const struct store *store, enum reserve which);
void reserve_remove_all(const struct store *store);

/* Whether `bytes` more would leave room for listings and journals. */
bool reserve_leaves_room(const struct store *store, size_t bytes);
