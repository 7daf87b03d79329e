/* A folder as it is stored. A git tree has no place for full modes, owners, empty folders, a
 * nested .git or a file that is left out, so a folder is a blob: a heading, and then for each item,
 * in order of name, its kind (1 byte), mode (2), UID (4), GID (4), left_out (4), ID (20), name and
 * a NUL. Numbers are big-endian.
 *
 * A long listing is cut into pages, at points that depend only on the names, so a change to one
 * file stores and reads one page. */
#pragma once

#include "checkpoint/item.h"

struct named_item {
    const char *name;
    struct item item;
};

/* {0} is an empty one. */
struct dirlist {
    struct named_item *items;
    size_t len;
    char **texts; /* what the names of a loaded listing point into */
    size_t text_count;
};

#define AUTO_DIRLIST AUTO(dirlist_free)
void dirlist_free(struct dirlist *listing);

/* Borrows the name. Add them in strcmp's order. */
void dirlist_add(struct dirlist *listing, const char *name, const struct item *item);
/* Stores it, and sets the folder's `id` and `left_out`. */
int dirlist_store(struct store *store, const struct dirlist *listing, struct item *folder,
                  struct error *err);

/* Appends the items of one blob, pages as they are, borrowing names from `bytes`. Every name that
 * it yields is one step down from its folder: never empty, ".", ".." or with a slash. */
int dirlist_parse(struct span bytes, struct dirlist *listing, struct error *err);
/* The same for a stored blob. This and the next three may fail with OBJECT_DAMAGED. */
int dirlist_read(struct store *store, const struct object_id *id, struct dirlist *listing,
                 struct error *err);
/* The items of `folder`; none if it is anything else. */
int dirlist_load(struct store *store, const struct item *folder, struct dirlist *listing,
                 struct error *err);
/* The same for the folder at `path` in `tree`. */
int dirlist_load_at(struct store *store, const struct item *tree, struct span path,
                    struct dirlist *listing, struct error *err);
/* The same for two folders, without the pages that they share. */
int dirlist_load_pair(struct store *store, const struct item *folders[2],
                      struct dirlist listings[2], struct error *err);

/* An absent item if there is none of this name. */
const struct item *dirlist_find(const struct dirlist *listing, const char *name);
