#include "mounts/hide.h"

#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"
#include "mounts/hide_scan.h"
#include "mounts/inner_mounts.h"
#include "mounts/symlinks.h"
#include "os/dirs.h"
#include "os/path.h"

#define COVER_FILE "hidden/file"
#define COVER_FOLDER "hidden/folder"

/* Where the mount `outer` shows the host path, or NULL if it does not, or something else of the
 * user's is mounted there. The caller frees it. */
static char *target_in(const struct mounts *mounts, const struct mount *outer, const char *path) {
    const char *rest = hide_scan_covers(outer) ? path_below(path, outer->source) : NULL;
    if (rest == NULL)
        return NULL;
    char *target = text_format("%s%s", outer->target, rest);
    const struct mount *seen = inner_mounts_at(mounts, target);
    if (seen == outer || seen->role == MOUNT_PINNED || seen->role == MOUNT_PROTECTED)
        return target;
    free(target);
    return NULL;
}

bool hide_is_visible(const struct mounts *mounts, const char *path) {
    for (size_t i = 0; i < mounts->len; i++) {
        AUTO_FREE char *target = target_in(mounts, &mounts->items[i], path);
        if (target != NULL)
            return true;
    }
    return false;
}

static int refuse_mount(const struct mount *mount, const char *path, struct error *err) {
    return error_set(err,
                     "%s is to be hidden, so %s cannot be mounted at %s; drop the mount, or the "
                     "pattern or policy that hides it",
                     path, mount->source, mount->target);
}

/* Nothing can be mounted inside a cover, and nothing needs protecting there. */
static int clear_below(struct mounts *mounts, const char *target, const char *path,
                       struct error *err) {
    for (size_t i = mounts->len; i-- > 0;) {
        if (path_below(mounts->items[i].target, target) == NULL)
            continue;
        if (!mount_is_derived(&mounts->items[i]))
            return refuse_mount(&mounts->items[i], path, err);
        mounts_remove(mounts, i);
    }
    return 0;
}

static int cover_in(struct mounts *mounts, size_t outer, const char *path, struct error *err) {
    const struct mount *mount = &mounts->items[outer];
    if (hide_scan_covers(mount) && path_below(mount->source, path) != NULL)
        return refuse_mount(mount, path, err);
    AUTO_FREE char *target = target_in(mounts, mount, path);
    if (target == NULL)
        return 0;
    const char *rest = path_below(path, mount->source);
    struct stat status;
    if (symlinks_stat_below(mount->source, rest, &status) < 0)
        return errno == ENOENT ? 0 : error_errno(err, "cannot hide %s", path);
    if (S_ISLNK(status.st_mode))
        return error_set(err, "%s changed while it was being checked; try again", path);
    AUTO_FREE char *source =
        dirs_path(DIR_STATE, S_ISDIR(status.st_mode) ? COVER_FOLDER : COVER_FILE, err);
    if (source == NULL || clear_below(mounts, target, path, err) < 0)
        return -1;
    /* Under a new name, the next start might not match it. */
    if (inner_mounts_pin(mounts, outer, rest, err) < 0)
        return -1;
    struct mount cover = {.source = source, .target = target, .role = MOUNT_HIDDEN};
    if (mounts_put(mounts, &cover, err) < 0)
        return error_set(err, "cannot hide %s: %s; hide a folder that holds many of the matches",
                         path, error_text(err));
    return 0;
}

/* No option lets a box see OAuth tokens. Where a mount holds their folder, that is made now, so
 * that a later login is under the cover too. */
static int cover_logins(struct mounts *mounts, struct error *err) {
    AUTO_FREE char *folder = mounts->len > 0 ? dirs_path(DIR_STATE, LOGINS_FOLDER, NULL) : NULL;
    AUTO_FREE char *real = folder != NULL ? path_real(folder, NULL) : NULL;
    for (size_t i = 0; real != NULL && i < mounts->len; i++) {
        const char *source = mounts->items[i].source;
        if (!hide_scan_covers(&mounts->items[i]))
            continue;
        bool holds = path_within(real, source);
        if (path_within(source, real) || (holds && path_below(real, source) == NULL))
            return error_set(err,
                             "refusing to mount %s, which would show the box your logins to "
                             "remote servers; mount another folder",
                             source);
        if (!holds)
            continue;
        (void)dirs_create(real, 0700, false, NULL); /* if it cannot be made, it has no logins */
        if (cover_in(mounts, i, real, err) < 0)
            return -1;
    }
    return 0;
}

int hide_add_mounts(const struct hide_rules *rules, struct mounts *mounts, struct strv *hidden,
                    struct error *err) {
    if (hide_scan(rules, mounts, hidden, err) < 0)
        return -1;
    /* The paths are sorted, so a folder is covered before anything in it. */
    for (size_t i = 0; i < hidden->len; i++)
        for (size_t outer = 0; outer < mounts->len; outer++)
            if (cover_in(mounts, outer, hidden->items[i], err) < 0)
                return -1;
    return cover_logins(mounts, err);
}

/* The mode is what refuses a box: it has no capabilities, and cannot change a read-only mount. */
static int create_cover(const char *name, bool is_folder, struct error *err) {
    AUTO_FREE char *path = dirs_prepare(DIR_STATE, name, err);
    if (path == NULL)
        return -1;
    AUTO_FD int file = is_folder ? -1 : open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0);
    bool is_made = is_folder ? mkdir(path, 0) == 0 : file >= 0;
    struct stat status;
    if ((!is_made && errno != EEXIST) || lstat(path, &status) < 0)
        return error_errno(err, "cannot create %s", path);
    if (is_folder ? !S_ISDIR(status.st_mode) : !S_ISREG(status.st_mode) || status.st_size > 0)
        return error_set(err, "%s is not as mcp-box made it; remove it", path);
    if ((status.st_mode & 0777) != 0 && chmod(path, 0) < 0)
        return error_errno(err, "cannot close %s", path);
    return 0;
}

int hide_create_covers(const struct mounts *mounts, struct error *err) {
    if (mounts_with_role(mounts, MOUNT_HIDDEN) == NULL)
        return 0;
    if (create_cover(COVER_FILE, false, err) < 0)
        return -1;
    return create_cover(COVER_FOLDER, true, err);
}
