/* What a checkpoint knows of one path. */
#pragma once

#include "checkpoint/store.h"

#define TREE_MAX_DEPTH 100 /* each level holds a descriptor, and macOS allows 256 */
#define TREE_PATH_MAX_BYTES 4096
#define TREE_MAX_ITEMS 500000 /* about 70 MiB of memory */

/* The letters are stored. */
enum item_kind {
    ITEM_ABSENT = 0,
    ITEM_FILE = 'f',
    ITEM_LINK = 'l',
    ITEM_FOLDER = 'd',
    /* Left out: that it is there is recorded, and its contents are not. */
    ITEM_GIT = 'g',
    ITEM_EXCLUDED = 'x',
    ITEM_LARGE = 'b',
    ITEM_SPECIAL = 's',
    ITEM_UNREADABLE = 'u',
    ITEM_DEEP = 't',
    ITEM_BUSY = 'w',
    ITEM_NO_ROOM = 'n',
    /* Only within a stored listing: a run of its items, stored apart. */
    ITEM_PAGE = 'p',
    /* Never stored: stands for a folder whose listing cannot be read. */
    ITEM_DAMAGED = '!',
};

struct item {
    /* Contents, a link's target or a listing. For a file that is left out, its times. */
    struct object_id id;
    uint32_t left_out; /* how many items are left out, at or below this path */
    uint32_t uid;
    uint32_t gid;
    uint16_t mode; /* all twelve bits */
    uint8_t kind;
};

bool item_is_left_out(const struct item *item);
/* Whether it holds data that the store lacks, which an undo must therefore not destroy. */
bool item_is_irreplaceable(const struct item *item);
/* Whether it is a file or a link, whose bytes are in the store. */
bool item_has_contents(const struct item *item);
/* Equal but for the owner and, in a folder, what it holds. */
bool item_same(const struct item *a, const struct item *b);
/* Why an item of this kind is left out, or NULL. */
const char *item_reason(enum item_kind kind);

/* Appends `prefix` and the path as git writes them: in quotes, with C's escapes, if it holds
 * anything that is unsafe to print. The workspace's own path, "", is written as ".". */
void item_put_path(struct buf *out, const char *prefix, const char *path);
