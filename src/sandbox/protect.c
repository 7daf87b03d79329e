#include "sandbox/protect.h"

#include <errno.h>

#include "base/text.h"
#include "host/path.h"
#include "host/platform.h"
#include "host/say.h"
#include "sandbox/escape.h"
#include "sandbox/survey.h"

/* The mount through which the box sees `target`. */
static const struct mount *innermost(const struct mounts *mounts, const char *target) {
    const struct mount *found = NULL;
    for (size_t i = 0; i < mounts->len; i++) {
        const struct mount *mount = &mounts->items[i];
        if (path_below(target, mount->target) != NULL &&
            (found == NULL || strlen(mount->target) > strlen(found->target)))
            found = mount;
    }
    return found;
}

/* Mounts the first `len` bytes of `rest` over itself, unless the box sees something else there or
 * cannot write to it anyway. */
static int cover(struct mounts *mounts, size_t outer, const char *rest, size_t len,
                 enum mount_role role, struct error *err) {
    AUTO_FREE char *source = text_format("%s%.*s", mounts->items[outer].source, (int)len, rest);
    AUTO_FREE char *target = text_format("%s%.*s", mounts->items[outer].target, (int)len, rest);
    if (source == NULL || target == NULL)
        return error_no_memory(err);
    const struct mount *seen = innermost(mounts, target);
    if (seen == NULL || !seen->writable || strcmp(seen->target, target) == 0 ||
        (seen != &mounts->items[outer] && seen->role != MOUNT_PINNED))
        return 0;
    if (mounts_put(mounts, &(struct mount){source, target, role == MOUNT_PINNED, role}, err) == 0)
        return 0;
    return error_set(err, "cannot protect %s: %s; mount a narrower folder", source, err->text);
}

/* A mount point cannot be renamed, but the folder that holds it can, unless it is one too. */
static int shield(struct mounts *mounts, size_t outer, const char *path, struct error *err) {
    const struct mount *mount = &mounts->items[outer];
    const char *rest =
        mount->writable && mount->role != MOUNT_DATA ? path_below(path, mount->source) : NULL;
    struct stat status;
    if (rest == NULL || rest[0] == '\0')
        return 0;
    if (escape_stat_below(mount->source, rest, &status) < 0)
        return errno == ENOENT || errno == ENOTDIR || errno == ELOOP
                   ? 0
                   : error_set(err, "cannot protect %s: %s; `chmod u+rx` the folders above it",
                               path, strerror(errno));
    if (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode))
        return 0;
    for (const char *slash = rest; (slash = strchr(slash + 1, '/')) != NULL;)
        if (cover(mounts, outer, rest, (size_t)(slash - rest), MOUNT_PINNED, err) < 0)
            return -1;
    return cover(mounts, outer, rest, strlen(rest), MOUNT_PROTECTED, err);
}

static int note_nested(const struct mount *outer, const struct mount *inner, struct strv *nested,
                       struct error *err) {
    const char *rest = path_below(inner->source, outer->source);
    struct stat top;
    struct stat below;
    if (rest == NULL || rest[0] == '\0' || stat(outer->source, &top) < 0)
        return 0;
    if (escape_stat_below(outer->source, rest, &below) < 0)
        return inner->role == MOUNT_WORKSPACE ? 0
                                              : error_errno(err, "cannot mount %s", inner->source);
    if (S_ISLNK(below.st_mode))
        return error_set(err, "%s changed while it was being checked; try again", inner->source);
    strv_addf(nested, "%llu %s", (unsigned long long)top.st_ino, outer->target);
    strv_addf(nested, "%llu %s", (unsigned long long)below.st_ino, inner->target);
    return strv_check(nested, err);
}

static struct tripwire look_at(char *path) {
    struct stat status;
    struct tripwire wire = {.path = path};
    if (lstat(path, &status) < 0)
        return wire;
    wire.inode = status.st_ino;
    if (S_ISLNK(status.st_mode))
        wire.link_changed = platform_change_time(&status);
    return wire;
}

static int set_wires(struct survey *survey, struct protection *protection, struct error *err) {
    if ((protection->wires = calloc(survey->paths.len + 1, sizeof *protection->wires)) == NULL)
        return error_no_memory(err);
    for (; protection->len < survey->paths.len; protection->len++) {
        protection->wires[protection->len] = look_at(survey->paths.items[protection->len]);
        survey->paths.items[protection->len] = NULL;
    }
    return 0;
}

static void warn_of_unused(const struct survey *survey) {
    const struct strv *unprotect = &survey->spec->unprotect;
    for (size_t i = 0; survey->spec->protects && i < unprotect->len; i++)
        if (!strv_has(&survey->excused, unprotect->items[i]))
            say("warning: --unprotect %s names no protected path; `mcp-box inspect` lists them",
                unprotect->items[i]);
}

int protect_mounts(const struct spec *spec, struct mounts *mounts, struct protection *protection,
                   struct error *err) {
    AUTO_SURVEY struct survey survey = {.spec = spec, .mounts = mounts};
    if (survey_run(&survey, err) < 0)
        return -1;
    warn_of_unused(&survey);
    size_t named = mounts->len;
    /* The paths are sorted, so a folder is covered before anything in it. */
    for (size_t i = 0; i < survey.paths.len; i++)
        for (size_t outer = 0; outer < named; outer++)
            if (shield(mounts, outer, survey.paths.items[i], err) < 0)
                return -1;
    for (size_t outer = 0; outer < named; outer++)
        for (size_t inner = 0; mounts->items[outer].writable && inner < mounts->len; inner++)
            if (note_nested(&mounts->items[outer], &mounts->items[inner], &protection->nested,
                            err) < 0)
                return -1;
    return set_wires(&survey, protection, err);
}

/* A new folder is reported, and not all that is in it. */
static void report(struct strv *changed, const char *path) {
    if (changed->len == 0 || path_below(path, changed->items[changed->len - 1]) == NULL)
        strv_add(changed, path);
}

static bool lies_in_a_wire(const struct protection *protection, const char *path) {
    for (size_t i = 0; i < protection->len; i++)
        if (path_below(path, protection->wires[i].path) != NULL)
            return true;
    return false;
}

int protect_look(const struct spec *spec, const struct mounts *mounts,
                 struct protection *protection, bool thorough, struct strv *changed,
                 struct error *err) {
    for (size_t i = 0; i < protection->len; i++) {
        struct tripwire *wire = &protection->wires[i];
        struct tripwire now = look_at(wire->path);
        if (now.inode != 0 && (now.inode != wire->inode || now.link_changed != wire->link_changed))
            report(changed, wire->path);
        *wire = now;
    }
    AUTO_SURVEY struct survey survey = {.spec = spec, .mounts = mounts};
    int result = thorough ? survey_run(&survey, err) : 0;
    for (size_t i = 0; i < survey.paths.len; i++)
        if (!lies_in_a_wire(protection, survey.paths.items[i]) &&
            look_at(survey.paths.items[i]).inode != 0)
            report(changed, survey.paths.items[i]);
    return result;
}

void protection_free(struct protection *protection) {
    for (size_t i = 0; i < protection->len; i++)
        free(protection->wires[i].path);
    free(protection->wires);
    strv_free(&protection->nested);
    *protection = (struct protection){0};
}
