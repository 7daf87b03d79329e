/* Keeps the start and the end of a stream of any length; {0} is an empty capture. */
#pragma once

#include "base/buf.h"

/* Of each end. Two streams, sent twice and escaped sixfold, come to 3 MiB. */
#define SHELL_KEEP_BYTES (64 * KIB)

struct shell_capture {
    struct buf head;
    struct buf tail; /* all of a short stream, or the end of a long one */
    uint64_t total;
};

void shell_capture_add(struct shell_capture *capture, struct span bytes);
/* Appends the stream, with a notice in place of its middle if it is too long, and says if so.
 * `is_broken_off`: its writer was not done. */
bool shell_capture_put(const struct shell_capture *capture, bool is_broken_off, struct buf *out);
void shell_capture_free(struct shell_capture *capture);
