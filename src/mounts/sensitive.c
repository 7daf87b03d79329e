#include "mounts/sensitive.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "engine/locate.h"
#include "mounts/places.h"
#include "os/caller.h"
#include "os/path.h"
#include "os/platform.h"
#include "os/wsl.h"

/* Whether the mount is or holds `path`. If `path` goes through a symlink, holding
 * the link counts too: the box could point it elsewhere. */
static bool holds(const struct mount *mount, const char *path) {
    AUTO_FREE char *step = path_tidy("/", path);
    for (; strlen(step) > 1; step[path_parent_len(span_of(step))] = '\0') {
        AUTO_FREE char *real = path_real(step, NULL);
        if (path_within(real != NULL ? real : step, mount->source))
            return true;
        if (real != NULL && strcmp(real, step) == 0)
            return false;
    }
    return strcmp(mount->source, "/") == 0;
}

static int refuse(const struct mount *mount, const char *relation, const char *path,
                  const char *what, struct error *err) {
    bool is_same = strcmp(mount->source, path) == 0;
    return error_set(err,
                     "refusing to mount %s: it %s %s%s%s; mount a narrower or different folder, or "
                     "pass --allow-sensitive-mount",
                     mount->source, is_same ? "is" : relation, is_same ? "" : path,
                     is_same ? "" : ", ", what);
}

static int check_not_held(const struct mount *mount, const char *path, const char *what,
                          struct error *err) {
    return path != NULL && holds(mount, path) ? refuse(mount, "holds", path, what, err) : 0;
}

static int check_apart(const struct mount *mount, const char *path, const char *what,
                       struct error *err) {
    AUTO_FREE char *real = path_real(path, NULL);
    if (path_within(mount->source, real != NULL ? real : path))
        return refuse(mount, "lies in", path, what, err);
    return check_not_held(mount, path, what, err);
}

static int check_place(const struct place *place, void *context, struct error *err) {
    const struct mount *mount = context;
    /* A mount that exists can hold an absent place only by holding the home folder. */
    if (place->is_absent && access(mount->source, F_OK) == 0)
        return 0;
    return check_apart(mount, place->path, place_purpose(place), err);
}

static int check_binary(const struct mount *mount, struct error *err) {
    AUTO_FREE char *binary = platform_own_path(err);
    if (binary == NULL)
        return -1;
    return check_not_held(mount, binary, "the mcp-box binary, which the box could replace", err);
}

/* Windows' files are slow to reach, so a home is looked into only if the mount lies in it. */
static int check_windows_homes(struct mount *mount, struct error *err) {
    AUTO_STRV struct strv homes = {0};
    wsl_windows_homes(&homes);
    for (size_t i = 0; i < homes.len; i++) {
        const char *home = homes.items[i];
        if (check_not_held(mount, home, "a home folder on Windows", err) < 0)
            return -1;
        if (path_within(mount->source, home) &&
            places_each_on_windows(home, check_place, mount, err) < 0)
            return -1;
    }
    return 0;
}

int sensitive_check(const struct mount *mount, struct error *err) {
    const char *home = caller_home(err);
    if (home == NULL || check_not_held(mount, home, "your home folder", err) < 0)
        return -1;
    if (check_not_held(mount, caller_registered_home(), "your home folder", err) < 0)
        return -1;
    struct mount checked = *mount;
    if (places_each(check_place, &checked, err) < 0)
        return -1;
    if (check_windows_homes(&checked, err) < 0)
        return -1;
    return mount->writable ? check_binary(mount, err) : 0;
}

/* What belongs to somebody else, such as a package's file, is no credential of the caller's. */
static int check_linked_credential(const struct mounts *mounts, const char *link,
                                   struct error *err) {
    struct stat status;
    if (stat(link, &status) < 0 || status.st_uid != caller_identity().uid)
        return 0;
    AUTO_FREE char *real = path_real(link, err);
    AUTO_FREE char *what = text_format("to which %s leads from where credentials are kept", link);
    if (real == NULL)
        return -1;
    for (size_t i = 0; i < mounts->len; i++)
        if (!mount_is_private(&mounts->items[i]) &&
            check_apart(&mounts->items[i], real, what, err) < 0)
            return -1;
    return 0;
}

static int check_links_in(const struct place *place, void *context, struct error *err) {
    /* The links in /etc lead to what packages install, even for root. */
    if (place->kind != PLACE_CREDENTIALS || path_below(place->path, "/etc") != NULL)
        return 0;
    AUTO_STRV struct strv links = {0};
    size_t folder_count;
    bool has_all_links = place_links(place, &links, &folder_count);
    for (size_t i = 0; i < links.len; i++)
        if (check_linked_credential(context, links.items[i], err) < 0)
            return -1;
    if (has_all_links)
        return 0;
    return error_set(err, "there is too much in %s to find its links; pass --allow-sensitive-mount",
                     place->path);
}

int sensitive_check_links(const struct mounts *mounts, struct error *err) {
    struct mounts checked = *mounts;
    return mounts->len > 0 ? places_each(check_links_in, &checked, err) : 0;
}

int sensitive_check_engine(const struct mount *mount, struct error *err) {
    AUTO_STRV struct strv sockets = {0};
    locate_all_sockets(&sockets);
    for (size_t i = 0; i < sockets.len; i++)
        if (access(sockets.items[i], F_OK) == 0 && holds(mount, sockets.items[i]))
            return error_set(err,
                             "refusing to mount %s: the engine's socket %s would give the box the "
                             "whole host; mount a folder that does not hold it",
                             mount->source, sockets.items[i]);
    return 0;
}
