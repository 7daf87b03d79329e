/* Tells from the store whether a file, with those beside it, is a SQLite database. */
#pragma once

#include "checkpoint/database_files.h"
#include "checkpoint/item.h"

/* From the weakest sign to the strongest. */
enum likeness {
    LIKENESS_NONE,
    LIKENESS_POSSIBLE,  /* another checkpoint may show that it is one */
    LIKENESS_UNWRITTEN, /* empty, and named like one: a program may have just opened it */
    LIKENESS_SURE,
};

/* `parts` are the main file at `path` and its companions, at one checkpoint. */
enum likeness database_likeness(const struct store *store, const char *path,
                                const struct item parts[DATABASE_PARTS]);

/* Whether a main file by itself is LIKENESS_UNWRITTEN. Reads nothing. */
bool database_is_unwritten(const char *path, const struct item *main_file);
/* Whether it is absent or empty. Merely reading a database makes an empty WAL, which says the same
 * as none. */
bool database_part_holds_nothing(const struct item *part);
