#include "mounts/symlinks.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "os/path.h"
#include "os/path_trace.h"

#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

static int check_link(const struct mount *mount, const char *link, const char *end,
                      bool may_stay_inside, struct error *err) {
    if ((!mount->writable && mount->role != MOUNT_WORKSPACE) ||
        path_below(link, mount->source) == NULL)
        return 0;
    bool stays_inside = path_below(end, mount->source) != NULL;
    if (stays_inside && may_stay_inside)
        return 0;
    return error_set(err,
                     "%s is a symlink %s %s, where a box could have planted it; if you "
                     "mean %s, name that",
                     link, stays_inside ? "in" : "that leads out of", mount->source, end);
}

static int check(const struct mounts *mounts, const char *path, bool may_stay_inside,
                 struct error *err) {
    AUTO_PATH_TRACE struct path_trace trace = {0};
    if (path_trace_make(path, &trace, err) < 0)
        return -1;
    for (size_t i = 0; i < trace.links.len; i++)
        for (size_t j = 0; j < mounts->len; j++)
            if (check_link(&mounts->items[j], trace.links.items[i], buf_str(&trace.end),
                           may_stay_inside, err) < 0)
                return -1;
    return 0;
}

int symlinks_check(const struct mounts *mounts, const char *path, struct error *err) {
    return check(mounts, path, true, err);
}

int symlinks_check_writable(const struct mounts *mounts, const char *path, struct error *err) {
    return check(mounts, path, false, err);
}

int symlinks_open_parent(int top, const char *path, bool creates, const char **name) {
    int folder = openat(top, ".", FOLDER_FLAGS);
    for (const char *slash; folder >= 0 && (slash = strchr(path, '/')) != NULL; path = slash + 1) {
        AUTO_FREE char *step = text_copy(span_between(path, slash));
        AUTO_FD int outer = folder;
        if (creates)
            (void)mkdirat(outer, step, 0777); /* the open tells whether it is there */
        folder = openat(outer, step, FOLDER_FLAGS);
    }
    *name = path;
    return folder;
}

int symlinks_stat_below(const char *top, const char *rest, struct stat *status) {
    AUTO_FD int top_fd = open(top, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (top_fd < 0)
        return -1;
    const char *name;
    AUTO_FD int parent = symlinks_open_parent(top_fd, rest + (rest[0] == '/'), false, &name);
    return parent < 0 ? -1 : fstatat(parent, name, status, AT_SYMLINK_NOFOLLOW);
}
