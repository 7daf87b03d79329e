/* The tools that write. The statements of one call succeed or fail together, unless they commit
 * by themselves. */
#include <inttypes.h>

#include "servers/sqlite/queries.h"
#include "servers/sqlite/rows.h"

struct script {
    struct sql_db db;
    bool only_tables;
    size_t done;           /* statements that have run */
    size_t committed;      /* of those, how many can no longer be rolled back */
    bool owns_transaction; /* we began it, so we commit it */
    struct buf page;       /* the rows of the last statement that yields any */
};

static void script_free(struct script *script) {
    sql_close(&script->db);
    buf_free(&script->page);
}

static int execute(struct sql_db *db, const char *text, struct error *err) {
    return sqlite3_exec(db->handle, text, NULL, NULL, NULL) == SQLITE_OK ? 0 : sql_fail(db, err);
}

static int step_to_end(struct script *script, sqlite3_stmt *statement, struct error *err) {
    bool has_more = true;
    if (sqlite3_column_count(statement) > 0) {
        buf_clear(&script->page);
        if (sql_put_page(&script->db, statement, 0, SQL_DEFAULT_ROWS, &script->page, &has_more,
                         err) < 0)
            return -1;
        buf_add_str(&script->page, has_more ? ",\"truncated\":true" : "");
    }
    int code = has_more ? SQLITE_ROW : SQLITE_DONE;
    while (code == SQLITE_ROW)
        code = sqlite3_step(statement);
    return code == SQLITE_DONE ? 0 : sql_fail(&script->db, err);
}

static int run_statement(struct script *script, sqlite3_stmt *statement, struct error *err) {
    struct sql_db *db = &script->db;
    struct sql_traits traits = db->traits;
    if (db->call->cancelled)
        return error_set(err, "the query was cancelled");
    if (script->only_tables && !traits.creates_table)
        return error_set(err, "create_table runs only CREATE TABLE; use write_query");
    if (sql_refuse_placeholders(statement, err) < 0)
        return -1;
    if (traits.begins && script->owns_transaction) { /* the script takes ours over */
        script->owns_transaction = false;
        return 0;
    }
    /* IMMEDIATE waits for other writers, where a read lock that has to grow would fail. */
    if (traits.changes && sqlite3_get_autocommit(db->handle)) {
        if (execute(db, "BEGIN IMMEDIATE", err) < 0)
            return -1;
        script->owns_transaction = true;
    }
    if (step_to_end(script, statement, err) < 0)
        return -1;
    if (sqlite3_get_autocommit(db->handle)) {
        script->owns_transaction = false;
        script->committed = script->done + 1;
    }
    return 0;
}

static int run_statements(struct script *script, const char *text, struct error *err) {
    for (;; script->done++) {
        AUTO_STATEMENT sqlite3_stmt *statement = NULL;
        if (sql_prepare(&script->db, &text, &statement, err) < 0)
            return -1;
        if (statement == NULL)
            return script->done > 0 ? 0 : error_set(err, "`query` holds no SQL statement");
        if (run_statement(script, statement, err) < 0)
            return -1;
    }
}

static int commit(struct script *script, struct error *err) {
    if (script->owns_transaction)
        return execute(&script->db, "COMMIT", err);
    if (!sqlite3_get_autocommit(script->db.handle))
        return error_set(err, "a transaction cannot stay open between calls; send BEGIN, the "
                              "statements and COMMIT in one query");
    return 0;
}

static int add_what_stands(const struct script *script, struct error *err) {
    if (script->committed == 0)
        return error_set(err, "%.900s. Nothing was changed", error_text(err));
    return error_set(err, "%.900s. Statements 1 to %zu stand; the rest were rolled back",
                     error_text(err), script->committed);
}

static int run_script(struct builtin_call *call, bool only_tables, struct error *err) {
    AUTO(script_free) struct script script = {.only_tables = only_tables};
    if (sql_open_writer(&script.db, call, err) < 0)
        return -1;
    if (run_statements(&script, call->args[SQL_QUERY].text, err) < 0) {
        if (script.done > 0)
            error_format_context(err, "statement %zu", script.done + 1);
        return add_what_stands(&script, err);
    }
    if (commit(&script, err) < 0)
        return add_what_stands(&script, err);

    struct buf *out = &call->structured;
    buf_printf(out, "{\"statements\":%zu,\"changes\":%" PRId64, script.done,
               (int64_t)sqlite3_total_changes64(script.db.handle));
    int64_t rowid = sqlite3_last_insert_rowid(script.db.handle);
    if (rowid != 0) {
        buf_add_str(out, ",\"last_insert_rowid\":");
        sql_put_integer(out, rowid);
    }
    buf_printf(out, "%s%s}", script.page.len > 0 ? "," : "", buf_str(&script.page));
    out->failed |= script.page.failed;
    return 0;
}

int sql_write_query(struct builtin_call *call, struct error *err) {
    return run_script(call, false, err);
}

int sql_create_table(struct builtin_call *call, struct error *err) {
    return run_script(call, true, err);
}
