#include "servers/sqlite/database.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "servers/core/cut.h"

#define CALL_MAX_S 600 /* ends a runaway query whose client never cancels */
#define LOCK_WAIT_S 15 /* for another connection to finish writing */
#define LOCK_STEP_MS 3
#define PROGRESS_STEPS 1000        /* of SQLite's virtual machine, between looks at the clock */
#define HEAP_MAX_BYTES (256 * MIB) /* a greedy query fails before the box runs out of memory */

/* Pragmas whose argument names what to look at. */
static const char *const inspecting_pragmas[] = {
    "foreign_key_check", "foreign_key_list", "index_info", "index_list", "index_xinfo",
    "integrity_check",   "quick_check",      "table_info", "table_list", "table_xinfo",
};
/* Pragmas that only report, as long as they have no argument. */
static const char *const reporting_pragmas[] = {
    "application_id", "auto_vacuum",  "collation_list", "compile_options", "data_version",
    "database_list",  "encoding",     "foreign_keys",   "freelist_count",  "function_list",
    "journal_mode",   "module_list",  "page_count",     "page_size",       "pragma_list",
    "schema_version", "user_version",
};

static bool is_among(const char *name, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (sqlite3_stricmp(name, names[i]) == 0)
            return true;
    return false;
}

/* Refuses what sqlite3_stmt_readonly lets through. Plain writes are left to that and to
 * query_only, since virtual tables prepare some of their own even to be read. */
static int authorize_reader(void *context, int action, const char *first, const char *second,
                            const char *schema, const char *trigger) {
    (void)context, (void)schema, (void)trigger;
    if (action == SQLITE_ATTACH || action == SQLITE_DETACH || action == SQLITE_TRANSACTION ||
        action == SQLITE_SAVEPOINT)
        return SQLITE_DENY;
    if (action != SQLITE_PRAGMA ||
        is_among(first, inspecting_pragmas, COUNT_OF(inspecting_pragmas)) ||
        (second == NULL && is_among(first, reporting_pragmas, COUNT_OF(reporting_pragmas))))
        return SQLITE_OK;
    return SQLITE_DENY;
}

static int note_traits(void *context, int action, const char *first, const char *second,
                       const char *schema, const char *trigger) {
    struct sql_traits *traits = context;
    (void)second, (void)schema, (void)trigger;
    traits->changes |= action == SQLITE_INSERT || action == SQLITE_UPDATE ||
                       action == SQLITE_DELETE || action == SQLITE_ALTER_TABLE;
    traits->creates_table |= action == SQLITE_CREATE_TABLE || action == SQLITE_CREATE_VTABLE;
    traits->begins |= action == SQLITE_TRANSACTION && strcmp(first, "BEGIN") == 0;
    return SQLITE_OK;
}

static int should_stop(void *context) {
    const struct sql_db *db = context;
    return db->call->cancelled || clock_ms() >= db->deadline;
}

static int wait_for_lock(void *context, int earlier_waits) {
    struct sql_db *db = context;
    if (earlier_waits == 0)
        db->lock_deadline = clock_ms() + (int64_t)LOCK_WAIT_S * 1000;
    clock_sleep_ms(LOCK_STEP_MS);
    return !should_stop(db) && clock_ms() < db->lock_deadline;
}

/* These return an SQLite code. */

static int connect_to(struct sql_db *db, const char *name, int flags) {
    sql_close(db);
    sqlite3_hard_heap_limit64((sqlite3_int64)HEAP_MAX_BYTES);
    int code = sqlite3_open_v2(name, &db->handle, flags | SQLITE_OPEN_NOMUTEX, NULL);
    if (code != SQLITE_OK)
        return code;
    sqlite3_busy_handler(db->handle, wait_for_lock, db);
    sqlite3_progress_handler(db->handle, PROGRESS_STEPS, should_stop, db);
    code = sqlite3_db_config(db->handle, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    /* Debian's build lets SQL name a tokenizer by its address, and load libraries. */
    if (code == SQLITE_OK)
        code = sqlite3_db_config(db->handle, SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER, 0, NULL);
    if (code == SQLITE_OK)
        code = sqlite3_db_config(db->handle, SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, 0, NULL);
    return code;
}

static int connect_reader(struct sql_db *db, const char *name, int flags) {
    int code = connect_to(db, name, flags);
    if (code == SQLITE_OK)
        code = sqlite3_exec(db->handle, "PRAGMA query_only=1; PRAGMA schema_version", NULL, NULL,
                            NULL);
    return code == SQLITE_OK ? sqlite3_set_authorizer(db->handle, authorize_reader, NULL) : code;
}

/* SQLite cannot read a WAL database where it cannot create the log. With no log there, though,
 * nobody has it open and the file is complete, so it can be read without locks. */
static int connect_without_log(struct sql_db *db, int earlier_code) {
    AUTO_FREE char *log = text_format("%s-wal", db->path);
    AUTO_FREE char *journal = text_format("%s-journal", db->path);
    if (access(log, F_OK) == 0 || access(journal, F_OK) == 0)
        return earlier_code;
    AUTO_BUF struct buf uri = {0};
    buf_add_str(&uri, "file:");
    for (const char *at = db->path; *at != '\0'; at++)
        buf_printf(&uri, "%%%02X", (unsigned char)*at);
    buf_add_str(&uri, "?immutable=1");
    return connect_reader(db, buf_str(&uri), SQLITE_OPEN_READONLY | SQLITE_OPEN_URI);
}

static void begin_call(struct sql_db *db, const struct builtin_call *call) {
    db->call = call;
    db->path = call->settings;
    db->deadline = clock_ms() + (int64_t)CALL_MAX_S * 1000;
}

int sql_open_reader(struct sql_db *db, const struct builtin_call *call, struct error *err) {
    begin_call(db, call);
    db->is_absent = access(db->path, F_OK) < 0 && errno == ENOENT;
    /* Writable where the file is, so that SQLite can recover from a crashed writer and remove
     * its own -wal and -shm files. */
    int code = connect_reader(db, db->is_absent ? ":memory:" : db->path, SQLITE_OPEN_READWRITE);
    if (code == SQLITE_CANTOPEN || code == SQLITE_READONLY)
        code = connect_without_log(db, code);
    return code == SQLITE_OK ? 0 : sql_fail(db, err);
}

/* A failure shows when the file is opened. */
static void make_parents(const char *path) {
    AUTO_FREE char *copy = text_copy(span_of(path));
    for (char *slash = copy; (slash = strchr(slash + 1, '/')) != NULL;) {
        *slash = '\0';
        mkdir(copy, 0777);
        *slash = '/';
    }
}

int sql_open_writer(struct sql_db *db, const struct builtin_call *call, struct error *err) {
    begin_call(db, call);
    if (access(db->path, F_OK) < 0)
        make_parents(db->path);
    if (connect_to(db, db->path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE) != SQLITE_OK ||
        sqlite3_set_authorizer(db->handle, note_traits, &db->traits) != SQLITE_OK)
        return sql_fail(db, err);
    return 0;
}

void sql_close(struct sql_db *db) {
    sqlite3_close_v2(db->handle);
    db->handle = NULL;
}

int sql_prepare(struct sql_db *db, const char **text, sqlite3_stmt **statement, struct error *err) {
    db->traits = (struct sql_traits){0};
    if (sqlite3_prepare_v2(db->handle, *text, -1, statement, text) != SQLITE_OK)
        return sql_fail(db, err);
    return 0;
}

void sql_finalize(sqlite3_stmt **statement) {
    sqlite3_finalize(*statement);
    *statement = NULL;
}

int sql_fail(const struct sql_db *db, struct error *err) {
    const char *message = sqlite3_errmsg(db->handle);
    switch (sqlite3_errcode(db->handle)) {
    case SQLITE_INTERRUPT:
        if (db->call->cancelled)
            return error_set(err, "the query was cancelled");
        return error_set(err, "the query was stopped after %d s; narrow it", CALL_MAX_S);
    case SQLITE_AUTH:
        return error_set(err, "read_query only reads: it runs no ATTACH, no transaction and no "
                              "PRAGMA that could change something; use write_query");
    case SQLITE_BUSY:
        return error_set(err, "%s by another connection; try again", message);
    case SQLITE_NOMEM:
        return error_set(err, "the query needs more than %zu MiB of memory; narrow it",
                         HEAP_MAX_BYTES / MIB);
    case SQLITE_CANTOPEN:
    case SQLITE_READONLY:
        return error_set(err,
                         "%s: %s (to change it, share its folder writable and name it with "
                         "--db)",
                         db->path, message);
    case SQLITE_NOTADB:
    case SQLITE_CORRUPT:
        return error_set(err, "%s: %s", db->path, message);
    default:
        if (db->is_absent)
            return error_set(err, "%.*s (%s does not exist yet)", EXCERPT(message, 600), db->path);
        return error_set(err, "%.*s", EXCERPT(message, 800));
    }
}

int sql_refuse_placeholders(sqlite3_stmt *statement, struct error *err) {
    if (sqlite3_bind_parameter_count(statement) == 0)
        return 0;
    return error_set(err, "placeholders such as ? get no value here; write the values in the SQL");
}
