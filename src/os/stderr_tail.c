#include "os/stderr_tail.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

#define READ_STEP_BYTES (4 * KIB)
#define KEPT_MAX_BYTES (16 * KIB)

static void read_once(struct stderr_tail *tail) {
    char bytes[READ_STEP_BYTES];
    ssize_t count = read(tail->fd, bytes, sizeof bytes);
    if (count > 0)
        buf_add(&tail->text, bytes, (size_t)count);
    else if (count == 0 || (errno != EAGAIN && errno != EINTR))
        fd_close(&tail->fd);
    buf_keep_last(&tail->text, KEPT_MAX_BYTES);
}

int stderr_tail_poll(struct stderr_tail *tail, int fd, short events, int limit_ms) {
    struct pollfd ends[] = {{.fd = fd, .events = events}, {.fd = tail->fd, .events = POLLIN}};
    if (poll(ends, COUNT_OF(ends), limit_ms) < 0)
        return errno == EINTR ? 0 : -1;
    if (ends[1].revents != 0)
        read_once(tail);
    return ends[0].revents;
}

void stderr_tail_read_all(struct stderr_tail *tail, int64_t deadline) {
    while (tail->fd >= 0) {
        int left_ms = clock_left_ms(deadline);
        if (stderr_tail_poll(tail, -1, 0, left_ms) < 0 || left_ms == 0)
            return;
    }
}

void stderr_tail_free(struct stderr_tail *tail) {
    fd_close(&tail->fd);
    buf_free(&tail->text);
}
