/* Query results as JSON that a JavaScript client reads without loss. */
#pragma once

#include "servers/sqlite/database.h"

#define SQL_PAGE_BYTES (256 * KIB)     /* of JSON: a page ends with the row that reaches this */
#define SQL_CELL_MAX_BYTES (256 * KIB) /* of a text or blob: the rest is cut */
#define SQL_ROW_MAX_BYTES MIB          /* of JSON: past this, a row's cells are cut shorter */

/* Steps the statement and appends the members `columns` and `rows`, leaving out the first
 * `offset` rows. Returns how many it appended, or -1. *has_more: it stopped before the end. */
int64_t sql_put_page(struct sql_db *db, sqlite3_stmt *statement, int64_t offset, int64_t limit,
                     struct buf *out, bool *has_more, struct error *err);
/* Steps the statement and appends an array with one object a row, keyed by column name. */
int sql_put_records(struct sql_db *db, sqlite3_stmt *statement, struct buf *out, struct error *err);
void sql_put_integer(struct buf *out, int64_t value);
