/* Takes a box's changes back. An undo has an ID and checkpoints of its own, as a box does, and the
 * first is stored before anything changes. So it can be undone, however it ends. */
#pragma once

#include "checkpoint/reversal.h"

/* Start with {0}. */
struct undo {
    struct history history;
    struct reversal reversal;
    struct item now;
    size_t edits; /* how many of the actions change something */
    char id[sizeof "undo-3f9a1c"];
    int claim;
    bool has_claim;
};

#define AUTO_UNDO AUTO(undo_free)
void undo_free(struct undo *undo);

/* Fills in the history and the reversal, and checks that the store holds all that it takes. Fails
 * while the box runs. Changes nothing. */
int undo_prepare(struct undo *undo, const char *id, struct selection selection, struct error *err);
/* Sets the ID, and carries out every action, those in conflict too. May add notes. */
int undo_perform(struct undo *undo, struct error *err);
