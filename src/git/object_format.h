/* Reads objects and packs that a box has written. Each failure is a refusal (see library.h). */
#pragma once

#include "base/buf.h"
#include "git/library.h"

#define OBJECT_MAX_BYTES (256 * MIB)         /* each is held in memory */
#define IMPORT_MAX_BYTES ((uint64_t)2 << 30) /* unpacked, of all that crosses at one time */
#define IMPORT_MAX_OBJECTS 200000

struct object_link {
    git_oid id;
    git_object_t type; /* what it has to be; GIT_OBJECT_ANY for a tag's */
};

struct object_links {
    struct object_link *items;
    size_t len;
};

/* Unpacks a loose object's file, and appends its contents. */
int object_unpack(struct span file, git_object_t *type, struct buf *contents, struct error *err);
/* Appends the objects that this one names. Refuses a tree with a name that is not safe to check
 * out, or that it has twice. */
int object_list_links(git_object_t type, struct span contents, struct object_links *links,
                      struct error *err);
/* Checks that a pack unpacks within the limits, which libgit2 does not. Adds its size to *bytes. */
int pack_measure(struct span pack, uint64_t *bytes, struct error *err);
