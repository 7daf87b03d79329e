/* An object's file, which is a loose blob as git writes it: "blob SIZE", a NUL and the contents,
 * compressed with zlib. libgit2 does not read these, as it never returns from one that is cut
 * short. */
#pragma once

#include "base/buf.h"

#define OBJECT_MAX_BYTES (256 * MIB)
#define OBJECT_DAMAGED (-2) /* a failure that concerns only this object */

struct object_head {
    size_t size;
    char start[16]; /* of the contents, padded with zeros */
};

int object_encode(struct span contents, struct buf *file, struct error *err);
/* Replaces what `contents` holds. Returns 0, OBJECT_DAMAGED, or -1 if zlib has no memory. */
int object_decode(struct span file, struct buf *contents);
/* Needs only the first kilobyte of the file. False if that is damaged. */
bool object_decode_head(struct span file, struct object_head *head);
