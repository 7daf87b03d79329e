/* Changes parts of a text and keeps every other byte. Start with {.original = ...}. */
#pragma once

#include "base/buf.h"

struct splice {
    struct span original;
    size_t copied; /* how much of the original has been dealt with */
    bool changed;
    struct buf out;
};

#define AUTO_SPLICE AUTO(splice_free)

/* Drops `part`, which lies in the original after any part cut before. What the caller appends to
 * the returned buffer takes its place. */
struct buf *splice_cut(struct splice *splice, struct span part);

/* Keeps those items of a JSON array in the original for which `keep` says so. It may cut within an
 * item that it keeps, by calling splice_cut from `edit`, which may be NULL. */
void splice_filter(struct splice *splice, struct span array,
                   bool (*keep)(void *context, struct span item),
                   void (*edit)(void *context, struct splice *splice, struct span item),
                   void *context);

/* The whole text, borrowed; the original itself if nothing was cut. Call it once. */
int splice_finish(struct splice *splice, struct span *text, struct error *err);
void splice_free(struct splice *splice);
