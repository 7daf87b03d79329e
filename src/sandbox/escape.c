#include "sandbox/escape.h"

#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "host/path.h"

#define LINKS_MAX 40 /* the kernel's limit */

static int check_link(const struct mounts *mounts, const char *link, const char *end,
                      struct error *err) {
    for (size_t i = 0; i < mounts->len; i++) {
        const struct mount *mount = &mounts->items[i];
        if ((mount->writable || mount->role == MOUNT_WORKSPACE) &&
            path_below(link, mount->source) != NULL && path_below(end, mount->source) == NULL)
            return error_set(err,
                             "%s is a symlink that leads out of %s, where a box could have planted "
                             "it; if you mean %s, name that",
                             link, mount->source, end);
    }
    return 0;
}

/* Resolves `path` from the real folder `at` a step at a time, as the kernel would. */
static int walk(const struct mounts *mounts, struct buf *at, const char *path, const char *end,
                int *links, struct error *err) {
    if (path[0] == '/')
        buf_truncate(at, 0);
    struct span step;
    for (struct span rest = span_of(path); text_split(&rest, '/', &step);) {
        size_t folder_len = at->len;
        char target[PATH_MAX];
        if (span_is(step, "..")) {
            size_t parent_len = path_parent_len(buf_view(at));
            buf_truncate(at, parent_len > 1 ? parent_len : 0);
        }
        if (step.len == 0 || span_is(step, ".") || span_is(step, ".."))
            continue;
        buf_printf(at, "/%.*s", SPAN_ARG(step));
        ssize_t len = readlink(buf_str(at), target, sizeof target - 1);
        if (len < 0)
            continue;
        target[len] = '\0';
        if (++*links > LINKS_MAX)
            return error_set(err, "%s leads through too many symlinks", buf_str(at));
        if (check_link(mounts, buf_str(at), end, err) < 0)
            return -1;
        buf_truncate(at, folder_len);
        if (walk(mounts, at, target, end, links, err) < 0)
            return -1;
    }
    return buf_check(at, err);
}

int escape_check(const struct mounts *mounts, const char *path, struct error *err) {
    AUTO_FREE char *end = path_real(path, err);
    AUTO_BUF struct buf at = {0};
    int links = 0;
    return end != NULL ? walk(mounts, &at, path, end, &links, err) : -1;
}

int escape_stat_below(const char *top, const char *rest, struct stat *status) {
    AUTO_FD int folder = open(top, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO_FREE char *steps = strdup(rest + (rest[0] == '/'));
    if (folder < 0 || steps == NULL)
        return -1;
    char *name = steps;
    for (char *slash; (slash = strchr(name, '/')) != NULL; name = slash + 1) {
        *slash = '\0';
        int next = openat(folder, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        fd_close(&folder);
        if ((folder = next) < 0)
            return -1;
    }
    return fstatat(folder, name, status, AT_SYMLINK_NOFOLLOW);
}
