#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json.h"
#include "servers/sqlite/rows.h"
#include "servers/sqlite/server.h"
#include "unit/servers/driver.h"

#define NUMBERS(end) "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i+1 FROM n " end ") "
#define FILE_NAME "new/a ?%41#.db"

static const struct builtin_server *server(void) {
    static char path[PATH_MAX];
    static struct builtin_server made;
    ck_assert_int_eq(chdir(scratch_dir()), 0);
    snprintf(path, sizeof path, "%s/%s", scratch_dir(), FILE_NAME);
    made = sql_server(path);
    return &made;
}

static struct answer query(const char *tool, const char *sql) {
    return call_tool(server(), tool, "{`query`:`%s`}", sql);
}

static struct span succeed(const char *tool, const char *sql) {
    struct answer answer = query(tool, sql);
    ck_assert_msg(!answer.is_error, "%s: %s", sql, answer.text);
    return answer.structured;
}

static struct span rows(const char *sql) {
    return json_get(succeed("read_query", sql), "rows");
}

static struct span change(const char *sql) {
    return succeed("write_query", sql);
}

TEST(reading_an_absent_database_creates_nothing) {
    assert_json(json_get(call_tool(server(), "list_tables", "{}").structured, "tables"), "[]");
    assert_refused(query("read_query", "SELECT * FROM t"), "does not exist yet");
    ck_assert_int_lt(access("new", F_OK), 0);
}

TEST(tables_are_created_listed_and_described) {
    succeed("create_table", "CREATE TABLE \\`a'b\\`(id INTEGER PRIMARY KEY AUTOINCREMENT, "
                            "up NOT NULL DEFAULT 1 REFERENCES p(id))");
    succeed("create_table",
            "CREATE TABLE IF NOT EXISTS [a'b](x); CREATE VIRTUAL TABLE r USING rtree(i,a,b)");
    assert_refused(query("create_table", "CREATE TABLE u(x); DROP TABLE r"), "only CREATE TABLE");
    assert_refused(query("create_table", "DELETE FROM r"), "only CREATE TABLE");
    change("DROP TABLE r; CREATE VIEW v AS SELECT 1");
    assert_json(json_get(call_tool(server(), "list_tables", "{}").structured, "tables"),
                "[{`name`:`a'b`,`type`:`table`},{`name`:`v`,`type`:`view`}]");
    const char *text = call_tool(server(), "describe_table", "{`table_name`:`A'B`}").text;
    assert_has_json(text, "{`name`:`up`,`type`:``,`notnull`:1,`dflt_value`:`1`,`pk`:0}");
    assert_has_json(text, "`from`:`up`,`table`:`p`,`to`:`id`");
    assert_contains(text, "AUTOINCREMENT");
    assert_refused(call_tool(server(), "describe_table", "{`table_name`:`v); DROP VIEW v`}"),
                   "no such table");
}

TEST(values_come_back_exact) {
    assert_json(rows("SELECT 9007199254740991, -9007199254740992, -9223372036854775808, NULL"),
                "[[9007199254740991,{`integer`:`-9007199254740992`},"
                "{`integer`:`-9223372036854775808`},null]]");
    assert_json(rows("SELECT 0.1, 0.1+0.2, 2.0, 9e999, -9e999"),
                "[[0.1,0.30000000000000004,2.0,{`real`:`Infinity`},{`real`:`-Infinity`}]]");
    assert_json(rows("SELECT x'', x'00ff', '', CAST(x'61ff' AS TEXT), CAST(x'610062' AS TEXT)"),
                "[[{`blob`:``},{`blob`:`00ff`},``,{`text_hex`:`61ff`},`a\\u0000b`]]");
    assert_json(succeed("read_query", "SELECT 1 a, 2 a"), "{`columns`:[`a`,`a`],`rows`:[[1,2]]}");
}

TEST(huge_cells_and_rows_are_cut_and_say_so) {
    assert_has_json(rows("SELECT zeroblob(3000000)").ptr, "00`,`truncated`:true,`bytes`:3000000}");
    AUTO_BUF struct buf wide = {0};
    buf_add_str(&wide, "SELECT 0");
    for (int i = 0; i < 200; i++)
        buf_add_str(&wide, ", CAST(zeroblob(200000) AS TEXT)");
    struct span row = rows(buf_str(&wide));
    ck_assert_uint_lt(row.len, SQL_ROW_MAX_BYTES + 64 * KIB);
    assert_has_json(row.ptr, "\\u0000`,`truncated`:true,`bytes`:200000}]]");
    assert_refused(query("read_query", "SELECT randomblob(900000000)"), "MiB of memory");
}

TEST(pages_hold_every_row_once) {
    int64_t seen = 0;
    for (int64_t offset = 0;;) {
        struct span page =
            call_tool(server(), "read_query",
                      "{`sql`:`" NUMBERS("LIMIT 700") "SELECT i, zeroblob(i %% 9 * 500) FROM n`,"
                                                      "`limit`:%zu,`offset`:%d}",
                      1 + random_below(120), (int)offset)
                .structured;
        struct span row;
        for (struct json_cursor at = json_items(json_get(page, "rows")); json_next_item(&at, &row);)
            ck_assert_int_eq(strtol(row.ptr + 1, NULL, 10), ++seen);
        ck_assert_uint_lt(page.len, SQL_PAGE_BYTES + 16 * KIB);
        if (!json_int(json_get(page, "next_offset"), &offset))
            break;
    }
    ck_assert_int_eq(seen, 700);
    assert_contains(query("read_query", NUMBERS("") "SELECT i FROM n").text, "offset\":500}");
}

TEST(read_query_runs_whatever_only_reads) {
    change("CREATE VIRTUAL TABLE f USING fts5(x); INSERT INTO f VALUES ('red fox');"
           "CREATE VIRTUAL TABLE r USING rtree(id, a, b); INSERT INTO r VALUES (1, 2, 3)");
    assert_json(rows("/* DROP */ SELECT x FROM f WHERE f MATCH 'fox';; -- end"), "[[`red fox`]]");
    assert_json(rows("SELECT id FROM r WHERE a < 5"), "[[1]]");
    assert_json(rows("SELECT value FROM json_each('[7]')"), "[[7]]");
    assert_json(rows("PRAGMA User_Version"), "[[0]]");
    assert_contains(rows("PRAGMA table_info(f)").ptr, "\"x\"");
    assert_contains(rows("EXPLAIN QUERY PLAN DELETE FROM r WHERE a = 1").ptr, "SCAN");
}

TEST(read_query_writes_by_no_route) {
    static const char *const attempts[] = {
        "DELETE FROM t",
        "WITH x AS (SELECT 1) INSERT INTO t SELECT * FROM x RETURNING *",
        "SELECT 1; DELETE FROM t",
        "SELECT 1; PRAGMA user_version=4",
        "CREATE TEMP TABLE u(x)",
        "DROP TABLE IF EXISTS t",
        "ATTACH 'other.db' AS other",
        "VACUUM",
        "VACUUM INTO 'other.db'",
        "ANALYZE",
        "REINDEX",
        "BEGIN EXCLUSIVE",
        "SAVEPOINT s",
        "PRAGMA user_version=4",
        "PRAGMA main.user_version(4)",
        "PRAGMA journal_mode=WAL",
        "PRAGMA query_only=0",
        "PRAGMA optimize",
        "PRAGMA incremental_vacuum",
        "EXPLAIN PRAGMA hard_heap_limit=1",
        "SELECT * FROM pragma_optimize",
        "SELECT optimize(f) FROM f",
        "SELECT load_extension('absent')",
        "SELECT fts3_tokenizer('t', zeroblob(8))",
    };
    change("CREATE TABLE t(x UNIQUE); INSERT INTO t VALUES (1); CREATE VIRTUAL TABLE f USING fts4;"
           "INSERT INTO f VALUES ('a')");
    change("INSERT INTO f VALUES ('b')");
    AUTO_BUF struct buf before = {0};
    AUTO_BUF struct buf after = {0};
    struct error err;
    ck_assert_int_eq(file_read(FILE_NAME, MIB, &before, &err), 0);
    for (size_t i = 0; i < COUNT_OF(attempts); i++)
        ck_assert_msg(query("read_query", attempts[i]).is_error, "%s ran", attempts[i]);
    ck_assert_int_eq(file_read(FILE_NAME, MIB, &after, &err), 0);
    ck_assert(span_equals(buf_view(&before), buf_view(&after)));
    ck_assert_int_lt(access("other.db", F_OK), 0);
}

TEST(the_statements_of_a_call_succeed_or_fail_together) {
    assert_json(
        change("CREATE TABLE t(x UNIQUE); INSERT INTO t VALUES (1), (2) RETURNING x"),
        "{`statements`:2,`changes`:2,`last_insert_rowid`:2,`columns`:[`x`],`rows`:[[1],[2]]}");
    static const char *const failures[][2] = {
        {"INSERT INTO t VALUES (3); INSERT INTO t VALUES (1)",
         "statement 2: UNIQUE constraint failed: t.x. Nothing was changed"},
        {"DROP TABLE t; BEGIN; oops", "syntax error. Nothing was changed"},
        {"ALTER TABLE t RENAME TO u; oops", "Nothing was changed"},
        {"BEGIN; DELETE FROM t", "cannot stay open between calls"},
        {"UPDATE t SET x = ?", "placeholders"},
        {" -- nothing", "no SQL statement"},
    };
    for (size_t i = 0; i < COUNT_OF(failures); i++)
        assert_refused(query("write_query", failures[i][0]), failures[i][1]);
    assert_json(rows("SELECT x FROM t"), "[[1],[2]]");
    assert_refused(query("write_query", "DELETE FROM t; COMMIT; INSERT INTO t VALUES (9); oops"),
                   "Statements 1 to 2 stand");
    change("VACUUM");
    assert_has_json(change(NUMBERS("LIMIT 900") "INSERT INTO t SELECT i FROM n RETURNING x").ptr,
                    "[500]],`truncated`:true}");
    assert_json(rows("SELECT count(*) FROM t"), "[[900]]");
}

TEST(a_wal_database_is_readable_in_a_folder_that_is_not_writable) {
    change("PRAGMA journal_mode=WAL; CREATE TABLE t(x); INSERT INTO t VALUES (5)");
    assert_json(rows("SELECT x FROM t"), "[[5]]");
    ck_assert_int_lt(access(FILE_NAME "-wal", F_OK), 0);
    uid_t self = geteuid();
    ck_assert(chmod(".", 0755) == 0 && chmod(FILE_NAME, 0444) == 0 && chmod("new", 0555) == 0);
    ck_assert(self != 0 || seteuid(12345) == 0); /* root heeds no permissions */
    assert_json(rows("SELECT x FROM t"), "[[5]]");
    assert_refused(query("write_query", "DELETE FROM t"), "share its folder writable");
    ck_assert(seteuid(self) == 0 && chmod("new", 0755) == 0);
}

TEST(a_file_that_is_no_database_is_named) {
    struct error err;
    change("CREATE TABLE t(x)");
    ck_assert_int_eq(file_replace(FILE_NAME, span_of("some other kind of file"), 0644, &err), 0);
    assert_refused(query("read_query", "SELECT 1"), FILE_NAME ": file is not a database");
}

TEST(two_servers_write_to_one_file) {
    change("CREATE TABLE t(x)");
    struct peer peers[] = {peer_start(server()), peer_start(server())};
    for (int i = 0; i < 20; i++)
        peer_call(&peers[i % 2], i, "write_query",
                  "{`sql`:`INSERT INTO t SELECT count(*) FROM t`}");
    for (int i = 0; i < 20; i++)
        assert_has_json(peer_receive(&peers[i % 2]), "`isError`:false");
    assert_json(rows("SELECT count(DISTINCT x) FROM t"), "[[20]]");
    peer_stop(&peers[1], 0);
    peer_stop(&peers[0], 0);
}

TEST(a_runaway_write_is_cancelled_and_rolled_back) {
    change("CREATE TABLE t(x)");
    struct peer peer = peer_start(server());
    peer_call(&peer, 1, "write_query",
              "{`sql`:`INSERT INTO t VALUES (1); " NUMBERS("") "SELECT max(i) FROM n`}");
    await(access(FILE_NAME "-journal", F_OK) == 0);
    peer_cancel(&peer, "1");
    change("INSERT INTO t VALUES (2)");
    assert_json(rows("SELECT x FROM t"), "[[2]]");
    peer_stop(&peer, 0);
    ck_assert_str_eq(peer_receive(&peer), "");
}
