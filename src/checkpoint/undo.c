#include "checkpoint/undo.h"

#include <stdio.h>

#include "base/file.h"
#include "checkpoint/reserve.h"
#include "checkpoint/restore.h"
#include "checkpoint/turn.h"
#include "os/platform.h"

static int check_between_calls(const struct journal *journal, struct error *err) {
    const struct journal_step *last = &journal->steps[journal->len - 1];
    if (!last->is_open || last->kind == STEP_IDLE)
        return 0;
    return error_set(err, "%s is still running %s; wait for that to end, or `mcp-box stop %s`",
                     journal->id, last->kind == STEP_CALLS ? "a call" : "its shutdown",
                     journal->id);
}

/* The workspace is read first, as that mends the objects whose contents are still there. */
static int plan(struct undo *undo, const char *id, struct selection selection, struct error *err) {
    struct history *history = &undo->history;
    if (history_open(history, id, err) < 0)
        return -1;
    if (undo->has_claim)
        history->is_running = false; /* the lock that it saw is ours */
    else if (check_between_calls(&history->journal, err) < 0)
        return -1;
    if (history_look(history, err) < 0)
        return error_wrap(err, "cannot record the workspace before the undo");
    if (history_select(history, selection, err) < 0)
        return -1;
    if (history->busy_box != NULL)
        return error_set(err, "%s is at work in %s; wait for it, or `mcp-box stop %s`",
                         history->busy_box, history->journal.workspace, history->busy_box);
    return undo_plan_make(&undo->undo_plan, history, err);
}

/* Makes sure that neither the box nor another undo changes the journal or the workspace. */
static int keep_others_out(struct undo *undo, const char *id, struct error *err) {
    AUTO_STORE struct store *store = store_open(err);
    AUTO_JOURNAL struct journal journal = {0};
    struct error why;
    if (store == NULL || journal_load(store, id, &journal, err) < 0)
        return -1;
    undo->turn = turn_take_for_undo(store, journal.workspace, &why);
    undo->has_turn = undo->turn >= 0;
    /* A full disk may have no room for the turn's file. A box that has ended is undone even so. */
    if (!undo->has_turn && why.kind == ERROR_TRY_AGAIN)
        return error_copy(err, &why);
    if (undo->has_turn && journal.takes_turns && journal_is_in_use(store, id))
        return 0;
    undo->claim = journal_claim(store, id, err);
    undo->has_claim = undo->claim >= 0;
    return undo->has_claim ? 0 : -1;
}

int undo_prepare(struct undo *undo, const char *id, struct selection selection, struct error *err) {
    if (keep_others_out(undo, id, err) < 0)
        return -1;
    if (plan(undo, id, selection, err) < 0)
        return -1;
    /* Now that the store knows of damage, a second look reads every file, and may mend it. */
    if (undo->history.store->has_met_damage) {
        undo_plan_free(&undo->undo_plan);
        history_free(&undo->history);
        if (plan(undo, id, selection, err) < 0)
            return -1;
    }
    for (size_t i = 0; i < undo->undo_plan.len; i++)
        undo->edits +=
            !item_same(&undo->undo_plan.actions[i].now, &undo->undo_plan.actions[i].want);
    return 0;
}

bool undo_is_held_up(const struct undo *undo) {
    return undo->undo_plan.obstacles > 0 || undo->history.damaged.len > 0;
}

/* Returns the descriptor of the undo's own journal, which has its first checkpoint. */
static int begin_journal(struct undo *undo, struct error *err) {
    struct history *history = &undo->history;
    unsigned char random[3];
    char id[sizeof undo->id];
    if (platform_random(random, sizeof random, err) < 0)
        return -1;
    snprintf(id, sizeof id, "undo-%02x%02x%02x", random[0], random[1], random[2]);
    reserve_release_if_needed(history->store->top_fd, RESERVE_FOR_UNDO);
    int journal = journal_create(history->store, id, history->journal.workspace,
                                 &history->journal.coverage, err);
    if (journal < 0)
        return -1;
    if (journal_mark(journal, &(struct mark){history->now, STEP_CALLS, .call = 1}, err) < 0) {
        journal_remove(history->store, id);
        fd_close(&journal);
        return -1;
    }
    memcpy(undo->id, id, sizeof id);
    return journal;
}

int undo_perform(struct undo *undo, struct error *err) {
    struct history *history = &undo->history;
    AUTO_FD int journal = begin_journal(undo, err);
    if (journal < 0)
        return error_wrap(err, "nothing was changed");
    char aside[1 + sizeof undo->id];
    snprintf(aside, sizeof aside, ".%s", undo->id);
    int result = restore_all(history, &undo->undo_plan, aside, err);

    struct error later;
    int recorded = history_look(history, &later);
    if (recorded == 0)
        recorded = journal_mark(journal, &(struct mark){history->now, .next = STEP_NONE}, &later);
    if (recorded < 0)
        strv_addf(&history->notes, "cannot record the workspace after the undo: %s", later.text);
    scanner_remember(&history->scanner);
    if (result < 0)
        error_format_fix(err, "run it again to finish, or `mcp-box undo %s` to go back", undo->id);
    return result;
}

void undo_free(struct undo *undo) {
    undo_plan_free(&undo->undo_plan);
    history_free(&undo->history);
    if (undo->has_claim)
        fd_close(&undo->claim);
    if (undo->has_turn)
        fd_close(&undo->turn);
}
