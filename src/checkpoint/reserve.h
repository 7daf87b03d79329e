/* Room that the store holds back, in two files, so that a call which fills the disk can still be
 * recorded and then undone. All of it is best effort: without it, a write fails as it would have.
 */
#pragma once

#include "checkpoint/vault.h"

enum reserve {
    RESERVE_FOR_BOXES,
    RESERVE_FOR_UNDO,
};

/* Makes those that are missing, if the disk has plenty of room. */
void reserve_fill(const struct vault *vault);
/* Gives one back, if the disk is nearly full. */
void reserve_release_if_needed(const struct vault *vault, enum reserve which);
void reserve_remove_all(const struct vault *vault);

/* Whether `bytes` more would leave room for listings and journals. */
bool reserve_leaves_room(const struct vault *vault, size_t bytes);
