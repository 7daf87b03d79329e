/* Works out what an undo has to do. It changes nothing in the workspace. */
#pragma once

#include "checkpoint/database_plan.h"

struct action {
    char *path;
    struct item now;
    struct item want;      /* the same as `now` if it is only here for its remark */
    const char *conflict;  /* why it takes --force; else NULL */
    const char *remark;    /* why the path will not be as it was; else NULL */
    bool is_obstacle;      /* the remark tells of a fault, and not of a limit of checkpoints */
    bool is_database_part; /* so it is carried out with its database */
};

/* In the order of the changes. */
struct undo_plan {
    struct action *actions;
    size_t len;
    size_t conflicts;
    size_t obstacles;
    struct database_actions databases;
};

void undo_plan_free(struct undo_plan *undo_plan);

/* The history has been selected, and has its `now`. Checks that the store holds all that the
 * actions take, and all that they replace. */
int undo_plan_make(struct undo_plan *undo_plan, struct history *history, struct error *err);
