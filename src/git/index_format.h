/* Reads the layout of an index that a box has written, before libgit2 does. libgit2 follows an
 * extension's nesting to any depth, and holds each path whole however tightly it was stored. */
#pragma once

#include "base/buf.h"

#define INDEX_MAX_BYTES (128 * MIB) /* about a million files; also the limit of their paths */

/* Appends the same index with no extensions, and zeros for its checksum. Each failure is a refusal
 * (see library.h). */
int index_strip(struct span index, struct buf *out, struct error *err);
