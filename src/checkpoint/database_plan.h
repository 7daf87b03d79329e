/* Works out what an undo does with each database. Its files are restored together, as they were at
 * one checkpoint, or not at all: SQLite would apply one moment's WAL to another's main file. */
#pragma once

#include "checkpoint/database_files.h"
#include "checkpoint/history.h"

struct database_action {
    char *path; /* of the main file */
    struct item now[DATABASE_PARTS];
    struct item want[DATABASE_PARTS];
};

struct database_actions {
    struct database_action *items;
    size_t len;
};

void database_actions_free(struct database_actions *actions);

/* Whether a program has a database open anywhere in this folder of the workspace. */
bool database_is_open_below(const struct history *history, const char *path);

/* Appends the databases that are to be restored, and fills `changes` with the history's, in which
 * those of databases have been replaced by verdicts. */
int database_plan(struct history *history, struct database_actions *actions,
                  struct changes *changes, struct error *err);
