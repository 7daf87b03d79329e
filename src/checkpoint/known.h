/* Which stamp went with which contents when a workspace was last recorded, so that the next box
 * need not read its files. It is only a cache: whatever goes wrong, the files are read instead. */
#pragma once

#include "checkpoint/node.h"

/* {0} knows nothing. */
struct known {
    struct buf bytes;
};

/* Both need the vault's lock. */
void known_load(struct known *known, const struct vault *vault, const char *workspace);
void known_save(const struct node *root, const struct vault *vault, const char *workspace);

/* Fills in the node's contents, if its stamp is known and its object is as it was. */
bool known_find(const struct known *known, const struct vault *vault, struct node *node);
void known_free(struct known *known);
