/* Keeps the end of what a child prints on its stderr, as the cause of a failure comes last. */
#pragma once

#include "base/buf.h"

struct stderr_tail {
    int fd;          /* our end of the pipe; -1 once that has ended */
    struct buf text; /* some KiB at most */
};

/* Waits up to `limit_ms` for `events` on `fd`, or for more on the stderr, which it then reads.
 * Returns the events that came, which may be none, or -1 with errno. */
int stderr_tail_poll(struct stderr_tail *tail, int fd, short events, int limit_ms);
/* Reads until the stderr ends, as it does when the child exits, or until a clock_ms deadline. */
void stderr_tail_read_all(struct stderr_tail *tail, int64_t deadline);
void stderr_tail_free(struct stderr_tail *tail);
