#include "mounts/path_scan_add.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "mounts/symlinks.h"
#include "os/caller.h"
#include "os/path.h"
#include "os/path_trace.h"

#define WORK_MAX 2000000 /* in directory entries: a second or two */
#define PATHS_MAX 4096
#define HARD_LINK_LEVELS 64

bool path_scan_covers(const struct mount *mount) {
    return mount->writable && !mount->is_copy &&
           (mount->role == MOUNT_PLAIN || mount->role == MOUNT_WORKSPACE);
}

void path_scan_fail(struct path_scan *scan, const struct error *why) {
    if (scan->gap.text[0] == '\0')
        scan->gap = *why;
}

bool path_scan_spend(struct path_scan *scan, size_t cost) {
    scan->work += cost;
    if (scan->work <= WORK_MAX && scan->paths.len < PATHS_MAX)
        return true;
    if (scan->gap.text[0] == '\0')
        error_format(&scan->gap,
                     "there is too much in the writable mounts to find all the protected "
                     "paths; mount a narrower folder, or set `protect: false`");
    return false;
}

static bool is_same_file(const struct stat *one, const struct stat *other) {
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

/* What follows the mount's top in `path` ("" or "/..."), or NULL if the box cannot write there.
 * The top is also known by its identity, as a link may spell it in another case. */
static const char *below_top(struct path_scan *scan, const struct mount *mount, const char *path) {
    if (!path_scan_covers(mount))
        return NULL;
    const char *rest = path_below(path, mount->source);
    struct stat top;
    if (rest != NULL || lstat_cached(&scan->seen, mount->source, &top) < 0)
        return rest;
    AUTO_BUF struct buf step = {0};
    struct stat status;
    for (buf_add_str(&step, path); step.len > 1;
         buf_truncate(&step, path_parent_len(buf_view(&step))))
        if (lstat_cached(&scan->seen, buf_str(&step), &status) == 0 && is_same_file(&status, &top))
            return path + step.len;
    return NULL;
}

/* An `unprotect` entry is relative to a mount's top, or is a path on the host or in the box. */
static bool is_named_by(const char *entry, const struct mount *mount, const char *rest) {
    AUTO_FREE char *on_host = path_absolute(mount->source, entry, NULL);
    AUTO_FREE char *in_box = path_tidy(mount->target, entry);
    return span_is(span_of(on_host != NULL ? path_below(on_host, mount->source) : NULL), rest) ||
           span_is(span_of(path_below(in_box, mount->target)), rest);
}

/* Whether an `unprotect` entry names `path`, which has a real parent. Notes the entry as used. */
static bool match_unprotect(struct path_scan *scan, const char *path) {
    const struct strv *unprotect = &scan->spec->unprotect;
    for (size_t i = 0; unprotect->len > 0 && i < scan->mounts->len; i++) {
        const struct mount *mount = &scan->mounts->items[i];
        const char *rest = below_top(scan, mount, path);
        for (size_t j = 0; rest != NULL && j < unprotect->len; j++) {
            if (is_named_by(unprotect->items[j], mount, rest)) {
                strv_add(&scan->unprotected, unprotect->items[j]);
                return true;
            }
        }
    }
    return false;
}

/* Adds `path`, which has a real parent, as each writable mount that holds it spells it. */
static void add_in_mounts(struct path_scan *scan, const char *path) {
    if (match_unprotect(scan, path))
        return;
    for (size_t i = 0; i < scan->mounts->len; i++) {
        const struct mount *mount = &scan->mounts->items[i];
        const char *rest = below_top(scan, mount, path);
        if (rest == NULL)
            continue;
        struct strv *list = rest[0] != '\0' ? &scan->paths : &scan->tops;
        AUTO_FREE char *spelled = path_tidy(mount->source, rest + (rest[0] == '/'));
        if (!strv_has(list, spelled))
            strv_add(list, spelled);
    }
}

/* Follows the path's links. False if it has no end, as in a loop. Its links are known all the same.
 */
static bool trace(struct path_scan *scan, const char *path, struct path_trace *steps) {
    steps->cache = &scan->seen;
    bool has_end = path_trace_make(path, steps, NULL) == 0;
    path_scan_spend(scan, steps->links.len + steps->left.len);
    return has_end;
}

/* Whether the user has unprotected the path itself, as opposed to where it leads. */
static bool is_itself_unprotected(struct path_scan *scan, const char *path) {
    if (scan->spec->unprotect.len == 0)
        return false;
    AUTO_FREE char *parent = path_tidy(path, "..");
    AUTO_FREE char *real_parent = path_real(parent, NULL);
    AUTO_FREE char *placed = real_parent ? path_tidy(real_parent, strrchr(path, '/') + 1) : NULL;
    return placed != NULL && match_unprotect(scan, placed);
}

bool path_scan_add(struct path_scan *scan, const char *path) {
    if (is_itself_unprotected(scan, path))
        return false;
    AUTO_PATH_TRACE struct path_trace steps = {0};
    if (trace(scan, path, &steps))
        add_in_mounts(scan, buf_str(&steps.end));
    for (size_t i = 0; i < steps.links.len; i++)
        add_in_mounts(scan, steps.links.items[i]);
    return true;
}

typedef void entry_visitor(struct path_scan *scan, const char *path, const struct stat *status,
                           const void *context);

/* Visits all that is not a folder, down to `levels` names below `folder`. Links are not followed.
 */
static void walk(struct path_scan *scan, const char *folder, int levels, entry_visitor *visit,
                 const void *context) {
    DIR *listing = levels > 0 ? opendir(folder) : NULL;
    if (listing == NULL)
        return;
    for (const struct dirent *entry;
         path_scan_spend(scan, 1) && (entry = readdir(listing)) != NULL;) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        AUTO_FREE char *path = path_tidy(folder, entry->d_name);
        struct stat status;
        if (lstat(path, &status) < 0)
            continue;
        if (S_ISDIR(status.st_mode))
            walk(scan, path, levels - 1, visit, context);
        else
            visit(scan, path, &status, context);
    }
    closedir(listing);
}

static void add_if_link(struct path_scan *scan, const char *path, const struct stat *status,
                        const void *unused) {
    (void)unused;
    if (S_ISLNK(status->st_mode))
        path_scan_add(scan, path);
}

/* A hook or a settings file is often a link to one among the sources. */
bool path_scan_add_with_links(struct path_scan *scan, const char *path, int levels) {
    if (path == NULL || !path_scan_add(scan, path))
        return false;
    if (path_is_folder(path) && symlinks_check(scan->mounts, path, NULL) == 0)
        walk(scan, path, levels, add_if_link, NULL);
    return true;
}

static void add_if_same(struct path_scan *scan, const char *path, const struct stat *status,
                        const void *wanted) {
    if (is_same_file(status, wanted))
        add_in_mounts(scan, path);
}

void path_scan_add_hard_links(struct path_scan *scan, const char *path) {
    struct stat wanted;
    if (stat(path, &wanted) < 0 || !S_ISREG(wanted.st_mode) || wanted.st_nlink < 2)
        return;
    /* A box has the caller's rights, so it cannot change a file of the Nix store, for one. */
    if (wanted.st_uid != caller_identity().uid && (wanted.st_mode & (S_IWGRP | S_IWOTH)) == 0)
        return;
    for (size_t i = 0; i < scan->mounts->len; i++) {
        const struct mount *mount = &scan->mounts->items[i];
        struct stat top;
        if (path_scan_covers(mount) && stat(mount->source, &top) == 0 &&
            top.st_dev == wanted.st_dev)
            walk(scan, mount->source, HARD_LINK_LEVELS, add_if_same, &wanted);
    }
}

/* A path that path_scan_require was given, and what the host uses it as. */
struct path_use {
    const char *path;
    const char *what;
};

static void refuse(struct path_scan *scan, const struct mount *mount, struct path_use use,
                   const char *step, const char *obstacle, const char *fix) {
    if (scan->gap.text[0] != '\0')
        return;
    error_format(&scan->gap,
                 "refusing to mount %s writable: a box could change %s (%s), as %s %s; %s, mount "
                 "the folder read-only, or pass --allow-sensitive-mount",
                 mount->source, use.path, use.what, strcmp(step, use.path) == 0 ? "it" : step,
                 obstacle, fix);
}

/* Whether a read-only mount can be put over the path. One that cannot be looked at counts, so that
 * protect.c reports it. */
static bool is_mountable(const char *path) {
    struct stat status;
    if (lstat(path, &status) < 0)
        return errno != ENOENT && errno != ENOTDIR && errno != ENAMETOOLONG;
    return S_ISDIR(status.st_mode) || S_ISREG(status.st_mode);
}

/* Keeps one step on the way to a path as it is, by protecting it or else the nearest folder above
 * it. */
static void keep_step(struct path_scan *scan, struct path_use use, const char *step) {
    if (match_unprotect(scan, step))
        return;
    AUTO_BUF struct buf holder = {0};
    buf_add_str(&holder, step);
    for (size_t i = 0; i < scan->mounts->len; i++) {
        const struct mount *mount = &scan->mounts->items[i];
        const char *rest = below_top(scan, mount, step);
        if (rest == NULL || rest[0] == '\0')
            continue;
        while (holder.len > 1 && !is_mountable(buf_str(&holder)))
            buf_truncate(&holder, path_parent_len(buf_view(&holder)));
        if (step + holder.len > rest)
            add_in_mounts(scan, buf_str(&holder));
        else if (path_is_link(step))
            refuse(scan, mount, use, step, "is a symlink, which cannot be made read-only",
                   "use the real path");
        else
            refuse(scan, mount, use, step, "does not exist yet", "create it");
    }
}

static void refuse_mounts_of(struct path_scan *scan, struct path_use use, const char *end,
                             enum extent extent) {
    struct stat status;
    bool is_file = lstat_cached(&scan->seen, end, &status) == 0 && S_ISREG(status.st_mode);
    bool is_tree = extent == EXTENT_TREE && !is_file;
    for (size_t i = 0; i < scan->mounts->len; i++) {
        const struct mount *mount = &scan->mounts->items[i];
        const char *rest = below_top(scan, mount, end);
        bool is_top = rest != NULL && rest[0] == '\0';
        if (is_top && !match_unprotect(scan, end))
            refuse(scan, mount, use, end, "is the mount itself", "mount the folder above");
        else if (rest == NULL && is_tree && path_scan_covers(mount) &&
                 path_within(mount->source, end))
            refuse(scan, mount, use, end, "holds the mount", "mount another place");
    }
}

void path_scan_require(struct path_scan *scan, const char *path, enum extent extent,
                       const char *what) {
    if (scan->spec->allows_sensitive_mounts) {
        path_scan_add(scan, path);
        return;
    }
    struct path_use use = {path, what};
    AUTO_PATH_TRACE struct path_trace steps = {0};
    bool has_end = trace(scan, path, &steps);
    for (size_t i = 0; i < steps.links.len; i++)
        keep_step(scan, use, steps.links.items[i]);
    for (size_t i = 0; i < steps.left.len; i++)
        keep_step(scan, use, steps.left.items[i]);
    if (!has_end)
        return;
    keep_step(scan, use, buf_str(&steps.end));
    refuse_mounts_of(scan, use, buf_str(&steps.end), extent);
}
