/* A SQLite database is up to four files, which only make sense together. */
#pragma once

#include <limits.h>

#include "base/span.h"

enum database_part {
    PART_MAIN,
    PART_WAL,
    PART_JOURNAL,
    PART_SHM, /* an index of the WAL, which SQLite rebuilds */
    DATABASE_PARTS,
};

#define DATABASE_DATA_PARTS PART_SHM /* those before it hold data */

struct part_name {
    char text[NAME_MAX + sizeof "-journal"];
};

/* `main` is a file's name, without its folder. */
struct part_name database_part_name(const char *main, size_t part);
/* The same for the main file's path. The caller frees it. */
char *database_part_path(const char *main, size_t part);
/* A name or path without its "-wal", "-journal" or "-shm"; all of it if it has none. */
struct span database_stem(const char *name);

/* Whether a main file, or a journal, starts with these bytes. */
bool database_is_main_file(struct span start);
bool database_is_journal(struct span start);

/* Whether any process has the database `name` in `folder` open. Outside Linux, or in another
 * user's file, this sees only a connection that is in a transaction or in WAL mode. */
bool database_is_open(int folder, const char *name);
