#include "checkpoint/undo.h"

#include <stdio.h>

#include "base/file.h"
#include "base/text.h"
#include "checkpoint/restore.h"
#include "host/platform.h"
#include "host/sha256.h"

/* What is about to be replaced has to be readable too, or this undo could not be undone. */
static int check_contents(struct undo *undo, const struct action *action, struct error *err) {
    AUTO_BUF struct buf contents = {0};
    const struct item *sides[] = {&action->now, &action->want};
    for (size_t i = 0; i < COUNT_OF(sides); i++)
        if (item_has_contents(sides[i]) &&
            vault_get(undo->history.vault, &sides[i]->id, &contents, err) < 0)
            return error_wrap(err, "nothing was changed, because of '%.300s'", action->path);
    return 0;
}

int undo_prepare(struct undo *undo, const char *id, struct selection selection, struct error *err) {
    struct history *history = &undo->history;
    AUTO_VAULT struct vault *vault = vault_open(err);
    if (vault == NULL || (undo->claim = journal_claim(vault, id, err)) < 0)
        return -1;
    undo->has_claim = true;
    if (history_open(history, id, err) < 0)
        return -1;
    history->is_running = false; /* the lock that it saw is ours */
    if (history_select(history, selection, err) < 0)
        return -1;
    if (history->busy_rival != NULL)
        return error_set(err, "%s is at work in %s; wait for it, or `mcp-box stop %s`",
                         history->busy_rival, history->journal.workspace, history->busy_rival);
    if (scanner_take(&history->scanner, &undo->now, err) < 0)
        return error_wrap(err, "cannot record the workspace before the undo");
    if (reversal_plan(&undo->reversal, history->vault, &history->changes, &undo->now, err) < 0)
        return -1;
    for (size_t i = 0; i < undo->reversal.len; i++) {
        const struct action *action = &undo->reversal.actions[i];
        if (item_same(&action->now, &action->want))
            continue;
        if (check_contents(undo, action, err) < 0)
            return -1;
        undo->edits++;
    }
    return 0;
}

static int carry_out(struct undo *undo, struct error *err) {
    struct history *history = &undo->history;
    /* The box cannot know this name. Running the undo again clears away what it left there. */
    AUTO_FREE char *seed =
        text_format("%s %lld", history->journal.id, (long long)history->journal.created_ms);
    char draft[32];
    char aside[32];
    if (seed == NULL)
        return error_no_memory(err);
    snprintf(draft, sizeof draft, ".mcp-box-%.16s", sha256_of(span_of(seed)).hex);
    snprintf(aside, sizeof aside, ".%s", undo->id);
    struct restore restore = {&history->scanner, draft, aside, &history->notes};
    return restore_all(&restore, &undo->reversal, err);
}

int undo_perform(struct undo *undo, struct error *err) {
    struct history *history = &undo->history;
    unsigned char random[3];
    if (platform_random(random, sizeof random, err) < 0)
        return -1;
    snprintf(undo->id, sizeof undo->id, "undo-%02x%02x%02x", random[0], random[1], random[2]);
    AUTO_FD int journal = journal_create(history->vault, undo->id, history->journal.workspace,
                                         &history->journal.coverage, err);
    if (journal < 0 || journal_mark(journal, &undo->now, STEP_CALLS, 1, false, err) < 0)
        return -1;
    int result = carry_out(undo, err);

    struct item after;
    struct error later;
    if (scanner_take(&history->scanner, &after, &later) < 0 ||
        journal_mark(journal, &after, STEP_NONE, 0, false, &later) < 0)
        strv_addf(&history->notes, "cannot record the workspace after the undo: %s", later.text);
    scanner_remember(&history->scanner);
    if (result < 0)
        error_format(err, "%s; run it again to finish, or `mcp-box undo %s` to go back", err->text,
                     undo->id);
    return result;
}

void undo_free(struct undo *undo) {
    reversal_free(&undo->reversal);
    history_free(&undo->history);
    if (undo->has_claim)
        fd_close(&undo->claim);
}
