/* Reads and writes an index through a copy that no box can reach, since libgit2 takes only paths.
 */
#pragma once

#include <sys/stat.h>

#include "base/buf.h"
#include "git/library.h"

/* Start with {0}. */
struct index_file {
    struct buf bytes; /* empty if there is no index yet */
    struct stat status;
    git_index *entries; /* NULL until it is parsed */
};

#define AUTO_INDEX_FILE AUTO(index_file_free)
void index_file_free(struct index_file *index);

/* Reads the bytes of `name` in an open folder. */
int index_file_read(struct index_file *index, int folder, const char *name, struct error *err);
/* Sets `entries`, unless it is set, by way of a file at `scratch`. */
int index_file_parse(struct index_file *index, const char *scratch, struct error *err);
/* The same for one that a box may have written. */
int index_file_parse_untrusted(struct index_file *index, const char *scratch, struct error *err);
/* Brings `bytes` up to date with `entries`. */
int index_file_pack(struct index_file *index, struct error *err);
/* The file keeps its time, by which git knows which files it cannot judge by their own times. */
int index_file_write(const struct index_file *index, int folder, const char *name,
                     struct error *err);

/* Whether the two say the same of a path, whatever they have cached of its file. May be NULL. */
bool index_entries_equal(const git_index_entry *a, const git_index_entry *b);
/* The entry with that path and stage, or NULL. */
const git_index_entry *index_find_like(git_index *index, const git_index_entry *entry);
/* Both are parsed. */
bool index_files_equal(const struct index_file *a, const struct index_file *b);
