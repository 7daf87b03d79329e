#include "servers/sqlite/rows.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/json.h"
#include "base/text.h"
#include "base/utf8.h"
#include "servers/core/cut.h"
#include "servers/core/protocol.h"

#define EXACT_MAX (((int64_t)1 << 53) - 1) /* JavaScript rounds integers past this */
#define NAME_MAX_BYTES 256                 /* an unnamed column is called by its whole expression */
#define ESCAPE_MAX_BYTES 6                 /* of JSON, for one byte of text */

void sql_put_integer(struct buf *out, int64_t value) {
    if (value >= -EXACT_MAX && value <= EXACT_MAX)
        buf_printf(out, "%" PRId64, value);
    else
        buf_printf(out, "{\"integer\":\"%" PRId64 "\"}", value);
}

/* SQLite has no NaN: it stores NULL. */
static void put_real(struct buf *out, double value) {
    if (isinf(value)) {
        buf_printf(out, "{\"real\":\"%sInfinity\"}", value < 0 ? "-" : "");
        return;
    }
    char digits[32];
    for (int precision = 15; precision <= 17; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, value);
        if (strtod(digits, NULL) == value)
            break;
    }
    buf_add_str(out, digits);
    if (strpbrk(digits, ".e") == NULL)
        buf_add_str(out, ".0");
}

static void put_bytes(struct buf *out, struct span all, bool is_text, size_t max_bytes) {
    struct span kept = is_text ? cut_head(all, max_bytes) : span_head(all, max_bytes);
    if (is_text && utf8_is_valid(kept)) {
        buf_add_str(out, kept.len < all.len ? "{\"text\":" : "");
        json_put_string(out, kept);
        if (kept.len == all.len)
            return;
    } else {
        buf_add_str(out, is_text ? "{\"text_hex\":\"" : "{\"blob\":\"");
        text_put_hex(out, (const unsigned char *)kept.ptr, kept.len);
        buf_add_char(out, '"');
    }
    if (kept.len < all.len)
        buf_printf(out, ",\"truncated\":true,\"bytes\":%zu", all.len);
    buf_add_char(out, '}');
}

static void put_cell(struct buf *out, sqlite3_stmt *statement, int column, size_t max_bytes) {
    int type = sqlite3_column_type(statement, column);
    if (type == SQLITE_INTEGER) {
        sql_put_integer(out, sqlite3_column_int64(statement, column));
    } else if (type == SQLITE_FLOAT) {
        put_real(out, sqlite3_column_double(statement, column));
    } else if (type == SQLITE_NULL) {
        buf_add_str(out, "null");
    } else {
        const void *bytes = type == SQLITE_TEXT ? sqlite3_column_text(statement, column)
                                                : sqlite3_column_blob(statement, column);
        if (bytes == NULL && sqlite3_errcode(sqlite3_db_handle(statement)) == SQLITE_NOMEM)
            out->failed = true;
        size_t len = bytes != NULL ? (size_t)sqlite3_column_bytes(statement, column) : 0;
        put_bytes(out, (struct span){bytes, len}, type == SQLITE_TEXT, max_bytes);
    }
}

static void put_name(struct buf *out, sqlite3_stmt *statement, int column) {
    json_put_string(out, cut_head(span_of(sqlite3_column_name(statement, column)), NAME_MAX_BYTES));
}

static void put_row(struct buf *out, sqlite3_stmt *statement) {
    int columns = sqlite3_column_count(statement);
    size_t start = out->len;
    size_t fair_share = SQL_ROW_MAX_BYTES / ESCAPE_MAX_BYTES / (size_t)(columns > 0 ? columns : 1);
    for (size_t max_bytes = SQL_CELL_MAX_BYTES;; max_bytes = fair_share) {
        bool is_last_try = max_bytes == fair_share;
        buf_add_char(out, '[');
        for (int i = 0; i < columns && (is_last_try || out->len - start < SQL_ROW_MAX_BYTES); i++) {
            buf_add_str(out, i > 0 ? "," : "");
            put_cell(out, statement, i, max_bytes);
        }
        buf_add_char(out, ']');
        if (is_last_try || out->len - start <= SQL_ROW_MAX_BYTES)
            return;
        buf_truncate(out, start);
    }
}

int64_t sql_put_page(struct sql_db *db, sqlite3_stmt *statement, int64_t offset, int64_t limit,
                     struct buf *out, bool *has_more, struct error *err) {
    /* Columns are final only after a step: the schema may have changed since the prepare. */
    int code = sqlite3_step(statement);
    buf_add_str(out, "\"columns\":[");
    for (int i = 0; i < sqlite3_column_count(statement); i++) {
        buf_add_str(out, i > 0 ? "," : "");
        put_name(out, statement, i);
    }
    buf_add_str(out, "],\"rows\":[");
    for (; code == SQLITE_ROW && offset > 0; offset--)
        code = sqlite3_step(statement);
    int64_t count = 0;
    for (size_t end = out->len + SQL_PAGE_BYTES;
         code == SQLITE_ROW && count < limit && out->len < end; code = sqlite3_step(statement)) {
        buf_add_str(out, count++ > 0 ? "," : "");
        put_row(out, statement);
    }
    buf_add_char(out, ']');
    *has_more = code == SQLITE_ROW;
    return code == SQLITE_ROW || code == SQLITE_DONE ? count : sql_fail(db, err);
}

int sql_put_records(struct sql_db *db, sqlite3_stmt *statement, struct buf *out,
                    struct error *err) {
    int code;
    buf_add_char(out, '[');
    for (size_t count = 0; (code = sqlite3_step(statement)) == SQLITE_ROW; count++) {
        buf_add_str(out, count > 0 ? ",{" : "{");
        for (int i = 0; i < sqlite3_column_count(statement); i++) {
            buf_add_str(out, i > 0 ? "," : "");
            put_name(out, statement, i);
            buf_add_char(out, ':');
            put_cell(out, statement, i, SQL_CELL_MAX_BYTES);
        }
        buf_add_char(out, '}');
        if (out->len > RESULT_MAX_BYTES)
            return error_set(err, "the schema is too large to send; query sqlite_schema in pages");
    }
    buf_add_char(out, ']');
    return code == SQLITE_DONE ? 0 : sql_fail(db, err);
}
