/* Takes a box's changes back. An undo has an ID and checkpoints of its own, as a box does, and the
 * first is stored before anything changes. So it can be undone, however it ends. */
#pragma once

#include "checkpoint/undo_plan.h"

/* Start with {0}. */
struct undo {
    struct history history;
    struct undo_plan undo_plan;
    size_t edits; /* how many of the actions change something */
    char id[sizeof "undo-3f9a1c"];
    int claim;
    bool has_claim; /* of the journal, unless its box runs */
    int turn;
    bool has_turn;
};

#define AUTO_UNDO AUTO(undo_free)
void undo_free(struct undo *undo);

/* Fills in the history and the undo plan. Fails while a call is open in the workspace, and keeps
 * further calls waiting until the undo is freed. Changes nothing in the workspace. */
int undo_prepare(struct undo *undo, const char *id, struct selection selection, struct error *err);
/* Whether damage to the store, or a database that is open, keeps it from doing all that it should.
 */
bool undo_is_held_up(const struct undo *undo);
/* Sets the ID, and carries out every action, those in conflict too. May add notes. */
int undo_perform(struct undo *undo, struct error *err);
