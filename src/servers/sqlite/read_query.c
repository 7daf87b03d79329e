/* The tools that only read. */
#include <inttypes.h>

#include "base/json.h"
#include "servers/sqlite/queries.h"
#include "servers/sqlite/rows.h"

static int prepare_one_read(struct sql_db *db, const char *text, sqlite3_stmt **statement,
                            struct error *err) {
    if (sql_prepare(db, &text, statement, err) < 0)
        return -1;
    if (*statement == NULL)
        return error_set(err, "`query` holds no SQL statement");
    if (!sqlite3_stmt_readonly(*statement) && sqlite3_stmt_isexplain(*statement) == 0)
        return error_set(err, "read_query only reads, and this statement could change the "
                              "database; use write_query");
    AUTO_STATEMENT sqlite3_stmt *next = NULL;
    if (sql_prepare(db, &text, &next, err) < 0 || next != NULL)
        return error_set(err, "read_query runs one statement; send each in a call of its own");
    return sql_refuse_placeholders(*statement, err);
}

int sql_read_query(struct builtin_call *call, struct error *err) {
    AUTO_DB struct sql_db db = {0};
    AUTO_STATEMENT sqlite3_stmt *statement = NULL;
    if (sql_open_reader(&db, call, err) < 0)
        return -1;
    if (prepare_one_read(&db, call->args[SQL_QUERY].text, &statement, err) < 0)
        return -1;
    struct buf *out = &call->structured;
    int64_t offset = (int64_t)call->args[SQL_OFFSET].number;
    int64_t limit = (int64_t)call->args[SQL_LIMIT].number;
    bool has_more;
    buf_add_char(out, '{');
    int64_t count = sql_put_page(&db, statement, offset, limit, out, &has_more, err);
    if (count < 0)
        return -1;
    if (has_more)
        buf_printf(out, ",\"next_offset\":%" PRId64, offset + count);
    buf_add_char(out, '}');
    return 0;
}

/* Appends the rows of one of our own queries, in which ?1 stands for `table`. */
static int put_lookup(struct sql_db *db, const char *query, const char *table, struct buf *out,
                      struct error *err) {
    AUTO_STATEMENT sqlite3_stmt *statement = NULL;
    if (sql_prepare(db, &query, &statement, err) < 0)
        return -1;
    if (table != NULL && sqlite3_bind_text(statement, 1, table, -1, SQLITE_STATIC) != SQLITE_OK)
        return sql_fail(db, err);
    return sql_put_records(db, statement, out, err);
}

int sql_list_tables(struct builtin_call *call, struct error *err) {
    AUTO_DB struct sql_db db = {0};
    struct buf *out = &call->structured;
    if (sql_open_reader(&db, call, err) < 0)
        return -1;
    buf_add_str(out, "{\"database\":");
    json_put_str(out, db.path);
    buf_add_str(out, ",\"tables\":");
    int status = put_lookup(&db,
                            "SELECT name, type FROM sqlite_schema WHERE type IN ('table', 'view') "
                            "AND name NOT GLOB 'sqlite_*' ORDER BY name",
                            NULL, out, err);
    buf_add_char(out, '}');
    return status;
}

static const struct {
    const char *member;
    const char *query;
} description_parts[] = {
    {"columns", "SELECT name, type, \"notnull\", dflt_value, pk FROM pragma_table_xinfo(?1) "
                "WHERE hidden != 1"},
    {"foreign_keys", "SELECT id, \"from\", \"table\", \"to\" FROM pragma_foreign_key_list(?1)"},
    {"schema", "SELECT type, name, sql FROM sqlite_schema "
               "WHERE tbl_name = ?1 COLLATE NOCASE AND sql NOT NULL"},
};

int sql_describe_table(struct builtin_call *call, struct error *err) {
    AUTO_DB struct sql_db db = {0};
    struct buf *out = &call->structured;
    const char *table = call->args[SQL_TABLE_NAME].text;
    if (sql_open_reader(&db, call, err) < 0)
        return -1;
    for (size_t i = 0; i < COUNT_OF(description_parts); i++) {
        buf_printf(out, "%c\"%s\":", i > 0 ? ',' : '{', description_parts[i].member);
        if (put_lookup(&db, description_parts[i].query, table, out, err) < 0)
            return -1;
        if (span_is(buf_view(out), "{\"columns\":[]"))
            return error_set(err, "no such table: %.200s; list_tables names those in %s", table,
                             db.path);
    }
    buf_add_char(out, '}');
    return 0;
}
