/* Keeps the start and the end of a stream of any length; {0} is an empty capture. */
#pragma once

#include "base/buf.h"

/* Of each end. Two streams, sent twice and escaped sixfold, come to 3 MiB. */
#define SHELL_KEEP_BYTES (64 * KIB)

struct shell_capture {
    struct buf head;
    struct buf tail; /* what follows the head, or at least the last SHELL_KEEP_BYTES of that */
    uint64_t total;
};

void shell_capture_add(struct shell_capture *capture, struct span bytes);
/* Appends the stream, with a notice in place of its middle if it is too long, and says if so. */
bool shell_capture_put(const struct shell_capture *capture, struct buf *out);
void shell_capture_free(struct shell_capture *capture);
