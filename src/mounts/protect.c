#include "mounts/protect.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>

#include "base/text.h"
#include "mounts/hide.h"
#include "mounts/inner_mounts.h"
#include "mounts/mounts.h"
#include "mounts/path_scan.h"
#include "mounts/symlinks.h"
#include "os/path.h"
#include "os/say.h"

/* The rest of a host path that lies inside a writable mount of the user's, or NULL. */
static const char *writable_part(const struct mount *mount, const char *path) {
    const char *rest =
        mount->writable && !mount_is_private(mount) ? path_below(path, mount->source) : NULL;
    return rest != NULL && rest[0] != '\0' ? rest : NULL;
}

/* Mounts the path read-only, if it exists in the mount `outer`. Each folder above it gets a mount
 * too, since a box could otherwise rename that folder and put another in its place. */
static int protect_path(struct mounts *mounts, size_t outer, const char *path, struct error *err) {
    const struct mount *mount = &mounts->items[outer];
    const char *rest = writable_part(mount, path);
    struct stat status;
    if (rest == NULL)
        return 0;
    if (symlinks_stat_below(mount->source, rest, &status) < 0)
        return errno == ENOENT || errno == ENOTDIR || errno == ELOOP
                   ? 0
                   : error_set(err, "cannot protect %s: %s; `chmod u+rx` the folders above it",
                               path, strerror(errno));
    if (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode))
        return 0;
    if (inner_mounts_pin(mounts, outer, rest, err) < 0)
        return -1;
    return inner_mounts_protect(mounts, outer, rest, err);
}

static int note_nested(const struct mount *outer, const struct mount *inner, struct strv *nested,
                       struct error *err) {
    const char *rest = path_below(inner->source, outer->source);
    struct stat top;
    struct stat below;
    if (rest == NULL || rest[0] == '\0' || stat(outer->source, &top) < 0)
        return 0;
    bool is_made_later = inner->role == MOUNT_WORKSPACE || inner->role == MOUNT_HIDDEN;
    if (symlinks_stat_below(outer->source, rest, &below) < 0)
        return is_made_later ? 0 : error_errno(err, "cannot mount %s", inner->source);
    if (S_ISLNK(below.st_mode))
        return error_set(err, "%s changed while it was being checked; try again", inner->source);
    strv_addf(nested, "%llu %s", (unsigned long long)top.st_ino, outer->target);
    strv_addf(nested, "%llu %s", (unsigned long long)below.st_ino, inner->target);
    return 0;
}

enum safeguard protect_safeguard_of(const struct mounts *mounts, const char *path) {
    enum safeguard found = SAFEGUARD_NOT_NEEDED;
    for (size_t i = 0; i < mounts->len; i++) {
        const struct mount *outer = &mounts->items[i];
        const char *rest = outer->role != MOUNT_PINNED ? writable_part(outer, path) : NULL;
        if (rest == NULL)
            continue;
        AUTO_FREE char *target = text_format("%s%s", outer->target, rest);
        const struct mount *seen = inner_mounts_at(mounts, target);
        if (seen == NULL || seen == outer || seen->role == MOUNT_PINNED)
            return SAFEGUARD_NONE;
        if (!seen->writable && strcmp(seen->target, target) == 0)
            found = SAFEGUARD_OWN_MOUNT;
    }
    return found;
}

/* Whether its folder has an entry of exactly that spelling. */
static bool is_listed(const char *path) {
    AUTO_FREE char *folder = path_tidy(path, "..");
    DIR *listing = opendir(folder);
    if (listing == NULL)
        return false;
    const struct dirent *entry = readdir(listing);
    while (entry != NULL && strcmp(entry->d_name, strrchr(path, '/') + 1) != 0)
        entry = readdir(listing);
    bool is_found = entry != NULL;
    closedir(listing);
    return is_found;
}

bool protect_has_other_spellings(const char *path) {
    AUTO_FREE char *other = text_format("%s", path);
    for (char *at = strrchr(other, '/'); *at != '\0'; at++) {
        unsigned char letter = (unsigned char)*at;
        *at = (char)(isupper(letter) ? tolower(letter) : toupper(letter));
    }
    /* Inodes are not compared, as some file systems give each spelling a number of its own. */
    struct stat status;
    if (strcmp(other, path) == 0 || lstat(path, &status) < 0 || lstat(other, &status) < 0)
        return false;
    return !is_listed(path) || !is_listed(other);
}

static void warn_of_unused(const struct path_scan *scan) {
    const struct strv *unprotect = &scan->spec->unprotect;
    for (size_t i = 0; scan->spec->protects && i < unprotect->len; i++)
        if (!strv_has(&scan->unprotected, unprotect->items[i]))
            say("warning: --unprotect %s names no protected path; `mcp-box inspect` lists them",
                unprotect->items[i]);
}

/* Adds the mounts for the scan's paths and for the hidden ones, and moves both to `protection`. */
static int protect_found_paths(struct path_scan *scan, struct mounts *mounts,
                               struct protection *protection, struct error *err) {
    size_t named = mounts->len;
    protection->paths = scan->paths;
    scan->paths = (struct strv){0};
    /* The paths are sorted, so a folder gets its mount before anything in it. */
    for (size_t i = 0; i < protection->paths.len; i++)
        for (size_t outer = 0; outer < named; outer++)
            if (protect_path(mounts, outer, protection->paths.items[i], err) < 0)
                return -1;
    if (hide_add_mounts(&scan->spec->hide, mounts, &protection->hidden, err) < 0)
        return -1;
    for (size_t outer = 0; outer < named; outer++)
        for (size_t inner = 0; mounts->items[outer].writable && inner < mounts->len; inner++)
            if (note_nested(&mounts->items[outer], &mounts->items[inner], &protection->nested,
                            err) < 0)
                return -1;
    return 0;
}

int protect_mounts(const struct spec *spec, struct mounts *mounts, struct protection *protection,
                   struct error *err) {
    AUTO_PATH_SCAN struct path_scan scan = {.spec = spec, .mounts = mounts};
    if (path_scan_run(&scan, err) < 0)
        return -1;
    warn_of_unused(&scan);
    return protect_found_paths(&scan, mounts, protection, err);
}

/* Refuses a mount that now leads elsewhere. The spec was approved, and the checkpoints are taken,
 * for the folders as they were. */
static int check_unmoved(const struct mounts *before, const struct mounts *now, struct error *err) {
    for (size_t i = 0; i < now->len; i++) {
        const struct mount *mount = &now->items[i];
        if (i >= before->len || strcmp(before->items[i].source, mount->source) != 0)
            return error_set(err, "the folder for %s is now %s; start the server again to use it",
                             mount->target, mount->source);
    }
    return 0;
}

/* Keeps the earlier strings of the spec's own mounts, which are equal to the new ones, as other
 * modules hold pointers to them. */
static void carry_over_paths(struct mounts *before, struct mounts *now, size_t named) {
    for (size_t i = 0; i < named; i++) {
        struct mount earlier = before->items[i];
        before->items[i] = now->items[i];
        now->items[i] = earlier;
    }
}

int protect_again(const struct spec *spec, struct mounts *mounts, struct protection *protection,
                  struct error *err) {
    AUTO(mounts_free) struct mounts fresh = {0};
    AUTO(protection_free) struct protection renewed = {0};
    AUTO_PATH_SCAN struct path_scan scan = {.spec = spec, .mounts = &fresh};
    if (mounts_check(spec, &fresh, err) < 0)
        return -1;
    if (check_unmoved(mounts, &fresh, err) < 0)
        return -1;
    size_t named = fresh.len;
    if (path_scan_run(&scan, err) < 0)
        return -1;
    if (protect_found_paths(&scan, &fresh, &renewed, err) < 0)
        return -1;
    carry_over_paths(mounts, &fresh, named);
    mounts_free(mounts);
    protection_free(protection);
    *mounts = fresh;
    *protection = renewed;
    fresh = (struct mounts){0};
    renewed = (struct protection){0};
    return 0;
}

void protection_free(struct protection *protection) {
    strv_free(&protection->paths);
    strv_free(&protection->hidden);
    strv_free(&protection->nested);
}
