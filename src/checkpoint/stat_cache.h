/* Which stamp went with which contents when a workspace was last recorded, so that the next box
 * need not read its files. It is only a cache: whatever goes wrong, the files are read instead. */
#pragma once

#include "checkpoint/node.h"

/* {0} knows nothing. */
struct stat_cache {
    struct buf bytes;
};

/* Both need the store's lock. */
void stat_cache_load(struct stat_cache *cache, const struct store *store, const char *workspace);
void stat_cache_save(const struct node *root, const struct store *store, const char *workspace);

/* Fills in the node's contents, if its stamp is known and its object is as it was. */
bool stat_cache_find(const struct stat_cache *cache, const struct store *store, struct node *node);
void stat_cache_free(struct stat_cache *cache);
