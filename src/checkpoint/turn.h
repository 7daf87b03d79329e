/* Keeps an undo and the boxes of its workspace apart. A box holds the turn, shared, while it takes
 * the checkpoint that begins a call or its shutdown. An undo holds it alone from start to end. So
 * once an undo has seen that no call is open, none can begin. Take it before the store's lock. */
#pragma once

#include "checkpoint/store.h"

/* Each returns a descriptor that holds the turn until it is closed, or -1. */
int turn_take_for_box(const struct store *store, const char *workspace, struct error *err);
int turn_take_for_undo(const struct store *store, const char *workspace, struct error *err);

/* Removes the empty file of each turn that nobody holds. */
void turn_remove_unused(const struct store *store);
