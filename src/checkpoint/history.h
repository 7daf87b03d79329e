/* What a box did to its workspace, gathered from its checkpoints for `diff` and `undo`. */
#pragma once

#include "checkpoint/journal.h"
#include "checkpoint/scanner.h"

/* Which steps to take. {0} is the box's own: its calls and its shutdown. */
struct selection {
    uint64_t call; /* only the step that holds this call */
    bool all;      /* the time between calls too */
};

struct change {
    char *path;
    struct item before;
    struct item after;
    size_t step;
};

/* In order of path, a folder directly before what it holds, and then in order of time. */
struct changes {
    struct change *items;
    size_t len;
    size_t bytes;
};

/* Start with {0}. It holds the vault's lock until it is freed. */
struct history {
    struct vault *vault;
    struct journal journal;
    struct scanner scanner;
    struct changes changes;
    struct changes left_out; /* each path once, as `after` */
    struct strv notes;       /* for the user: what the changes may include, or do not */
    bool is_running;
    bool was_cut_short; /* it has no last checkpoint */
    bool is_inexact;    /* a step has no checkpoint at its end, so later edits count as its own */
    char *busy_rival;   /* a box that is in the middle of a call in this workspace */
};

#define AUTO_HISTORY AUTO(history_free)
void history_free(struct history *history);

int history_open(struct history *history, const char *id, struct error *err);
/* Fills in the rest. A step that is open is compared with the workspace as it is now. */
int history_select(struct history *history, struct selection selection, struct error *err);

/* Joins a path's successive changes, unless something else changed it in between, and drops those
 * that cancel out. */
void changes_merge(struct changes *changes);
