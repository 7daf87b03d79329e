#include "spec/mount.h"

#include <sys/stat.h>

#include "base/text.h"
#include "base/utf8.h"
#include "os/path.h"
#include "wire/paths.h"

static bool exists(const char *base, const char *path) {
    struct stat status;
    AUTO_FREE char *absolute = path_absolute(base, path, NULL);
    return absolute != NULL && lstat(absolute, &status) == 0;
}

/* Cuts `text` at the colon before DST and returns DST, or NULL if there is none. */
static const char *split_target(char *text, const char *base) {
    if (exists(base, text))
        return NULL;
    for (char *colon = text; (colon = strchr(colon, ':')) != NULL; colon++) {
        *colon = '\0';
        if (strchr(colon + 1, ':') == NULL || (colon[1] == '/' && exists(base, text)))
            return colon + 1;
        *colon = ':';
    }
    return NULL;
}

int mount_check_target(const char *target, struct error *err) {
    static const char *const trees[] = {"/proc", "/sys", "/dev", INIT_DIR};
    static const char *const places[] = {"/", "/tmp", "/run", HOME_TARGET, "/run/mcp-box"};
    bool taken = false;
    for (size_t i = 0; i < COUNT_OF(trees); i++)
        taken |= path_below(target, trees[i]) != NULL;
    for (size_t i = 0; i < COUNT_OF(places); i++)
        taken |= strcmp(target, places[i]) == 0;
    if (taken)
        return error_set(err,
                         "%s in the box belongs to the sandbox; mount it elsewhere, as in "
                         "SRC:/mnt/name",
                         target);
    return 0;
}

int mount_parse(const char *text, const char *base, struct mount *mount, struct error *err) {
    *mount = (struct mount){.writable = text_ends(text, ":rw")};
    size_t mode_len = mount->writable || text_ends(text, ":ro") ? strlen(":rw") : 0;
    AUTO_FREE char *source = text_copy((struct span){text, strlen(text) - mode_len});
    const char *target = split_target(source, base);
    if (source[0] == '\0' || (target != NULL && target[0] != '/'))
        return error_set(err,
                         "cannot read '%s' as SRC[:DST][:ro|rw], where SRC exists and DST is "
                         "an absolute path",
                         text);
    mount->source = path_absolute(base, source, err);
    if (mount->source == NULL)
        return -1;
    mount->target = path_tidy("/", target != NULL ? target : mount->source);
    return mount_check_target(mount->target, err);
}

void mount_free(struct mount *mount) {
    free(mount->source);
    free(mount->target);
    *mount = (struct mount){0};
}

bool mount_is_private(const struct mount *mount) {
    return mount->role == MOUNT_DATA || mount->role == MOUNT_VOLUME || mount->role == MOUNT_HOME;
}

bool mount_is_derived(const struct mount *mount) {
    return mount->role == MOUNT_PROTECTED || mount->role == MOUNT_HIDDEN ||
           mount->role == MOUNT_PINNED;
}

static struct mount *slot_for(struct mounts *mounts, const char *target) {
    const struct mount *same = mounts_with_target(mounts, target);
    if (same != NULL)
        return &mounts->items[same - mounts->items];
    return ARRAY_ADD(mounts->items, mounts->len);
}

int mounts_put(struct mounts *mounts, const struct mount *mount, struct error *err) {
    if (!utf8_is_valid(span_of(mount->source)) || !utf8_is_valid(span_of(mount->target)))
        return error_set(err, "the engine takes only UTF-8 paths; rename %s", mount->source);
    if (mounts->len == MOUNTS_MAX)
        return error_set(err, "a box takes at most %d mounts", MOUNTS_MAX);
    struct mount copy = *mount;
    copy.source = text_copy(span_of(mount->source));
    copy.target = text_copy(span_of(mount->target));
    struct mount *slot = slot_for(mounts, copy.target);
    mount_free(slot);
    *slot = copy;
    return 0;
}

int mounts_put_workspace(struct mounts *mounts, const char *source, struct error *err) {
    AUTO(mount_free) struct mount mount = {.writable = true, .role = MOUNT_WORKSPACE};
    mount.source = text_copy(span_of(source));
    mount.target = text_copy(span_of(WORKSPACE_TARGET));
    return mounts_put(mounts, &mount, err);
}

const struct mount *mounts_with_role(const struct mounts *mounts, enum mount_role role) {
    for (size_t i = 0; i < mounts->len; i++)
        if (mounts->items[i].role == role)
            return &mounts->items[i];
    return NULL;
}

const struct mount *mounts_with_target(const struct mounts *mounts, const char *target) {
    for (size_t i = 0; i < mounts->len; i++)
        if (strcmp(mounts->items[i].target, target) == 0)
            return &mounts->items[i];
    return NULL;
}

void mounts_remove(struct mounts *mounts, size_t index) {
    struct mount *removed = &mounts->items[index];
    mount_free(removed);
    memmove(removed, removed + 1, (--mounts->len - index) * sizeof *removed);
}

void mounts_drop_role(struct mounts *mounts, enum mount_role role) {
    for (size_t i = mounts->len; i-- > 0;)
        if (mounts->items[i].role == role)
            mounts_remove(mounts, i);
}

void mounts_free(struct mounts *mounts) {
    for (size_t i = 0; i < mounts->len; i++)
        mount_free(&mounts->items[i]);
    free(mounts->items);
    *mounts = (struct mounts){0};
}
