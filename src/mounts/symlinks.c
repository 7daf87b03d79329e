#include "mounts/symlinks.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "os/path.h"
#include "os/path_trace.h"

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
    AUTO_PATH_TRACE struct path_trace route = {0};
    if (path_trace_make(path, &route, err) < 0)
        return -1;
    for (size_t i = 0; i < route.links.len; i++)
        for (size_t j = 0; j < mounts->len; j++)
            if (check_link(&mounts->items[j], route.links.items[i], buf_str(&route.end),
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

int symlinks_stat_below(const char *top, const char *rest, struct stat *status) {
    AUTO_FD int folder = open(top, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO_FREE char *steps = text_format("%s", rest + (rest[0] == '/'));
    if (folder < 0)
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
