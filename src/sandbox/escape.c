#include "sandbox/escape.h"

#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "host/path.h"

#define LINKS_MAX 40 /* the kernel's limit */

struct walk {
    const struct mounts *mounts;
    const char *end; /* where the whole path leads */
    bool may_stay_inside;
    int links;
    struct buf at; /* the real folder reached so far; empty for "/" */
};

static int check_link(const struct walk *walk, const char *link, struct error *err) {
    for (size_t i = 0; i < walk->mounts->len; i++) {
        const struct mount *mount = &walk->mounts->items[i];
        bool stays_inside = path_below(walk->end, mount->source) != NULL;
        if ((mount->writable || mount->role == MOUNT_WORKSPACE) &&
            path_below(link, mount->source) != NULL && !(stays_inside && walk->may_stay_inside))
            return error_set(err,
                             "%s is a symlink %s %s, where a box could have planted it; if you "
                             "mean %s, name that",
                             link, stays_inside ? "in" : "that leads out of", mount->source,
                             walk->end);
    }
    return 0;
}

/* Resolves `path` a step at a time, as the kernel would. */
static int follow(struct walk *walk, const char *path, struct error *err) {
    struct buf *at = &walk->at;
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
        if (++walk->links > LINKS_MAX)
            return error_set(err, "%s leads through too many symlinks", buf_str(at));
        if (check_link(walk, buf_str(at), err) < 0)
            return -1;
        buf_truncate(at, folder_len);
        if (follow(walk, target, err) < 0)
            return -1;
    }
    return buf_check(at, err);
}

static int check(const struct mounts *mounts, const char *path, bool may_stay_inside,
                 struct error *err) {
    AUTO_FREE char *end = path_real(path, err);
    struct walk walk = {.mounts = mounts, .end = end, .may_stay_inside = may_stay_inside};
    int result = end != NULL ? follow(&walk, path, err) : -1;
    buf_free(&walk.at);
    return result;
}

int escape_check(const struct mounts *mounts, const char *path, struct error *err) {
    return check(mounts, path, true, err);
}

int escape_check_writable(const struct mounts *mounts, const char *path, struct error *err) {
    return check(mounts, path, false, err);
}

int escape_stat_below(const char *top, const char *rest, struct stat *status) {
    AUTO_FD int folder = open(top, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO_FREE char *steps = text_format("%s", rest + (rest[0] == '/'));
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
