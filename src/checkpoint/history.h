/* What a box did to its workspace, gathered from its checkpoints for `diff` and `undo`. */
#pragma once

#include "checkpoint/changes.h"
#include "checkpoint/journal.h"
#include "checkpoint/scanner.h"

/* Which steps to take. {0} is the box's own: its calls and its shutdown. */
struct selection {
    uint64_t call; /* only the step that holds this call */
    bool all;      /* the time between calls too */
};

/* Start with {0}. It holds the store's lock until it is freed. */
struct history {
    struct store *store;
    struct journal journal;
    struct scanner scanner;
    struct item now;         /* the scanner's last checkpoint; absent until it has taken one */
    struct changes changes;  /* where the box could write */
    struct changes left_out; /* each path once, as `after` */
    struct changes damaged;  /* folders whose changes cannot be read */
    struct strv notes;       /* for the user: what the changes may include, or do not */
    bool is_running;
    bool was_cut_short; /* it has no last checkpoint */
    bool is_inexact;    /* a step has no checkpoint at its end, so later edits count as its own */
    char *busy_box;     /* another box that is in the middle of a call in this workspace */
};

#define AUTO_HISTORY AUTO(history_free)
void history_free(struct history *history);

int history_open(struct history *history, const char *id, struct error *err);
/* Fills in the rest. A step that is open is compared with the workspace as it is now. */
int history_select(struct history *history, struct selection selection, struct error *err);
/* Sets `now`, on a full disk too. */
int history_look(struct history *history, struct error *err);
