/* A connection that lasts for one tool call, so that calls share no state, hold no lock between
 * them, and see a file that was replaced meanwhile. */
#pragma once

#include <sqlite3.h>

#include "servers/core/builtin.h"

/* What SQLite saw in the statement that was last prepared. */
struct sql_traits {
    bool changes; /* rows or the schema */
    bool creates_table;
    bool begins;
};

/* Start with {0}. It must not move while open. */
struct sql_db {
    sqlite3 *handle;
    const struct builtin_call *call;
    const char *path;
    int64_t deadline;
    int64_t lock_deadline;
    bool is_absent; /* there is no file yet: an empty database stands in */
    struct sql_traits traits;
};

/* Each opens the absolute path in call->settings. Close `db` whatever the outcome. */
int sql_open_reader(struct sql_db *db, const struct builtin_call *call, struct error *err);
int sql_open_writer(struct sql_db *db, const struct builtin_call *call, struct error *err);
/* Rolls back what is not committed. */
void sql_close(struct sql_db *db);
#define AUTO_DB AUTO(sql_close)

/* Takes one statement off *text. *statement is NULL if only space and comments were left. */
int sql_prepare(struct sql_db *db, const char **text, sqlite3_stmt **statement, struct error *err);
void sql_finalize(sqlite3_stmt **statement);
#define AUTO_STATEMENT AUTO(sql_finalize)

/* Explains the connection's latest failure. Returns -1. */
int sql_fail(const struct sql_db *db, struct error *err);
/* Fails for a statement that has placeholders: SQLite would take them for NULL. */
int sql_refuse_placeholders(sqlite3_stmt *statement, struct error *err);
