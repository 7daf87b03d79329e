#include "checkpoint/turn.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

#include "base/file.h"
#include "base/text.h"
#include "os/sha256.h"

/* Workspaces share 256 empty files, so these never need pruning. */
static int take(const struct store *store, const char *workspace, int operation,
                struct error *err) {
    AUTO_FREE char *name = text_format("turn-%.2s", sha256_of(span_of(workspace)).hex);
    int fd = openat(store->top_fd, name, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd >= 0 && fd_lock(fd, operation, STORE_WAIT_MS) == 0)
        return fd;
    fd_close(&fd);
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
