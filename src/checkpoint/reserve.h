/* Room that the store holds back, in two files, so that a call which fills the disk can still be
 * recorded and then undone. All of it is best effort: without it, a write fails as it would have.
 * `folder` is a descriptor of the store's top folder. */
#pragma once

#include "base/common.h"

enum reserve {
    RESERVE_FOR_BOXES,
    RESERVE_FOR_UNDO,
};

/* Makes those that are missing, if the disk has plenty of room. */
void reserve_fill(int folder);
/* Gives one back, if the disk is nearly full. */
void reserve_release_if_needed(int folder, enum reserve which);
void reserve_remove_all(int folder);

/* Whether `bytes` more would leave room for listings and journals. */
bool reserve_leaves_room(int folder, size_t bytes);
