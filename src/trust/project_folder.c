#include "trust/project_folder.h"

#include <sys/stat.h>

#include "mounts/path_scan.h"
#include "os/caller.h"
#include "os/path.h"

int project_folder_open(struct project_folder *folder, const char *spec_path, struct error *err) {
    const char *home = caller_home(err);
    AUTO_FREE char *real_home = home != NULL ? path_real(home, err) : NULL;
    if (real_home == NULL)
        return -1;
    folder->path = path_tidy(spec_path, "..");
    folder->has_inside = !path_within(real_home, folder->path);
    return 0;
}

int project_folder_add_mounts(struct project_folder *folder, const struct mounts *mounts,
                              struct error *err) {
    for (size_t i = 0; i < mounts->len; i++) {
        if (!mounts->items[i].writable || mount_is_private(&mounts->items[i]))
            continue;
        AUTO_FREE char *real = path_real(mounts->items[i].source, err);
        if (real == NULL)
            return -1;
        if (!strv_has(&folder->writable, real))
            strv_add(&folder->writable, real);
    }
    return 0;
}

/* A name does not show all that is protected: git's config or a link may point at any folder. */
void project_folder_find_protected(struct project_folder *folder) {
    bool has_whole = false;
    bool has_part = false;
    for (size_t i = 0; folder->has_inside && i < folder->writable.len; i++) {
        const char *rest = path_below(folder->writable.items[i], folder->path);
        has_whole |= rest != NULL && rest[0] == '\0';
        has_part |= rest != NULL && rest[0] != '\0';
    }
    if (!has_whole && !has_part)
        return;
    struct mount whole = {.source = folder->path, .target = folder->path, .writable = true};
    struct mounts mounts = {.items = &whole, .len = 1};
    struct spec plain = {.protects = true};
    AUTO_PATH_SCAN struct path_scan scan = {.spec = &plain, .mounts = &mounts};
    folder->has_unknown_paths = path_scan_projects(&scan, has_part, &(struct error){0}) < 0;
    strv_add_all(&folder->protected_paths, &scan.tops);
    /* Links are left out: the scan also lists where a link leads, if that is in the folder. */
    for (size_t i = 0; i < scan.paths.len; i++)
        if (!path_is_link(scan.paths.items[i]))
            strv_add(&folder->protected_paths, scan.paths.items[i]);
}

void project_folder_free(struct project_folder *folder) {
    free(folder->path);
    strv_free(&folder->writable);
    strv_free(&folder->protected_paths);
    *folder = (struct project_folder){0};
}

/* This also finds a dangling link, which path_real leaves as it is. */
static bool passes_a_link(const char *path) {
    AUTO_BUF struct buf step = {0};
    buf_add_str(&step, path);
    for (; step.len > 1; buf_truncate(&step, path_parent_len(buf_view(&step))))
        if (path_is_link(buf_str(&step)))
            return true;
    return false;
}

/* The engine follows a mount's path some time after we have, and by then a running box may have
 * put a link in it. */
static bool can_be_swapped(const struct project_folder *folder, const char *named,
                           const char *real) {
    AUTO_FREE char *parent = path_tidy(real, "..");
    for (size_t i = 0; i < folder->writable.len; i++)
        if (path_within(parent, folder->writable.items[i]))
            return true;
    return folder->writable.len > 0 && passes_a_link(named);
}

/* Protected paths are known by their place in a folder, so a mount that starts at or inside one
 * would get round that. */
static bool may_be_protected(const struct project_folder *folder, const char *real) {
    const char *rest = path_below(real, folder->path);
    struct stat status;
    if (rest == NULL || strstr(rest, "/.") != NULL)
        return true;
    if (stat(real, &status) == 0 && !S_ISDIR(status.st_mode))
        return true;
    for (size_t i = 0; i < folder->protected_paths.len; i++)
        if (path_within(real, folder->protected_paths.items[i]))
            return true;
    /* A mount of the whole folder needs no approval for an unfinished search: its box then refuses
     * to start, and says how to mend that. */
    return folder->has_unknown_paths && rest[0] != '\0';
}

enum mount_place project_folder_place(const struct project_folder *folder, const char *named,
                                      const char *real, bool writable) {
    if (!folder->has_inside || !path_within(real, folder->path))
        return MOUNT_OUTSIDE;
    if (writable && may_be_protected(folder, real))
        return MOUNT_OVER_PROTECTED;
    return can_be_swapped(folder, named, real) ? MOUNT_SWAPPABLE : MOUNT_INSIDE;
}
