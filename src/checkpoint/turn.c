#include "checkpoint/turn.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "os/dirs.h"
#include "os/sha256.h"

#define PREFIX "turn-"

/* The file may be pruned while we wait for it, and its lock would then keep nobody out. */
static int open_locked(int folder, const char *name, int operation, int timeout_ms) {
    int64_t deadline = clock_ms() + timeout_ms;
    do {
        struct stat status;
        int fd = openat(folder, name, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        if (fd < 0 || fd_lock(fd, operation, clock_left_ms(deadline)) < 0 ||
            fstat(fd, &status) < 0) {
            fd_close(&fd);
            return -1;
        }
        if (status.st_nlink > 0)
            return fd;
        fd_close(&fd);
    } while (clock_left_ms(deadline) > 0);
    errno = EWOULDBLOCK;
    return -1;
}

static int take(const struct store *store, const char *workspace, int operation,
                struct error *err) {
    AUTO_FREE char *name = text_format(PREFIX "%.16s", sha256_of(span_of(workspace)).hex);
    int fd = open_locked(store->top_fd, name, operation, STORE_WAIT_MS);
    if (fd >= 0)
        return fd;
    if (errno == ENOENT)
        return error_set(err, "the store %s has been deleted; restart the box", store->path);
    if (errno != EWOULDBLOCK)
        return error_errno(err, "cannot lock %s/%s", store->path, name);
    return error_set_kind(err, ERROR_TRY_AGAIN, "%s is busy with %s; try again",
                          operation == LOCK_SH ? "an undo" : "another mcp-box", workspace);
}

int turn_take_for_box(const struct store *store, const char *workspace, struct error *err) {
    return take(store, workspace, LOCK_SH, err);
}

int turn_take_for_undo(const struct store *store, const char *workspace, struct error *err) {
    return take(store, workspace, LOCK_EX, err);
}

void turn_remove_unused(const struct store *store) {
    AUTO_STRV struct strv names = {0};
    (void)dirs_list(store->path, "", &names, NULL);
    for (size_t i = 0; i < names.len; i++) {
        if (!span_starts(span_of(names.items[i]), PREFIX))
            continue;
        AUTO_FD int fd = open_locked(store->top_fd, names.items[i], LOCK_EX, 0);
        if (fd >= 0)
            (void)unlinkat(store->top_fd, names.items[i], 0);
    }
}
