/* Turns an image archive, as it streams past, into one that is safe to give to the engine.
 *
 * Untrusted: all of the input. Its files go out under names of ours, so its own manifest, index and
 * tags mean nothing to the engine. Our manifest goes out last, and only if the input was whole and
 * its digests held; without it the engine loads nothing. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct repack_request {
    const char *tag;    /* the only one that the image gets */
    const char *source; /* for its LABEL_SOURCE */
    /* Yields what `docker save` writes, for one image: plain, gzip, xz, zstd or bzip2.
     * Returns the count, 0 at the end, or -1. It is read to its end, which it may still fail. */
    ssize_t (*read)(void *context, char *bytes, size_t capacity, struct error *err);
    void *context;
};

struct repack;

/* Borrows the request. NULL on failure. */
struct repack *repack_open(const struct repack_request *request, struct error *err);
/* Yields the new archive, as `read` does the old. */
ssize_t repack_read(struct repack *repack, char *bytes, size_t capacity, struct error *err);
/* Takes NULL. */
void repack_close(struct repack *repack);
