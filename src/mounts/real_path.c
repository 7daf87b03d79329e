#include "mounts/real_path.h"

#include "base/text.h"
#include "os/path.h"

/* What every image may keep its system in. Those in /var are often links into /run. */
static const char *const system_trees[] = {
    "/bin",      "/sbin",     "/lib",         "/lib32",         "/lib64",       "/libx32",
    "/usr",      "/etc",      "/nix",         "/opt/server",    "/opt/mcp-box", "/var/run",
    "/var/lock", HOME_TARGET, "/run/mcp-box", WORKSPACE_TARGET,
};
/* People keep projects in these parts of those trees. */
static const char *const source_folders[] = {"/usr/src", "/usr/local/src"};

void image_places_free(struct image_places *places) {
    strv_free(&places->trees);
    strv_free(&places->programs);
}

static bool is_system_path(const char *path) {
    for (size_t i = 0; i < COUNT_OF(source_folders); i++)
        if (path_below(path, source_folders[i]) != NULL)
            return false;
    for (size_t i = 0; i < COUNT_OF(system_trees); i++)
        if (path_overlaps(path, system_trees[i]))
            return true;
    return mount_check_target(path, NULL) < 0;
}

static bool covers_image(const char *path, const struct image_places *places) {
    for (size_t i = 0; i < places->trees.len; i++)
        if (path_overlaps(path, places->trees.items[i]))
            return true;
    for (size_t i = 0; i < places->programs.len; i++)
        if (path_below(places->programs.items[i], path) != NULL)
            return true;
    return false;
}

/* The engine would make the inner mount's mount point in the outer one's folder, on the host. */
static bool meets_another_folder(const struct mounts *mounts, const char *path) {
    for (size_t i = 0; i < mounts->len; i++) {
        const struct mount *mount = &mounts->items[i];
        if (!mount_is_derived(mount) && path_overlaps(path, mount->target) &&
            strcmp(mount->source, mount->target) != 0)
            return true;
    }
    return false;
}

static size_t count_in_workspace(const struct mounts *mounts) {
    size_t count = 0;
    for (size_t i = 0; i < mounts->len; i++)
        count += path_below(mounts->items[i].target, WORKSPACE_TARGET) != NULL;
    return count;
}

const char *real_path_obstacle(const struct mounts *mounts, const struct image_places *places) {
    const char *path = mounts_with_role(mounts, MOUNT_WORKSPACE)->source;
    if (strcmp(path, WORKSPACE_TARGET) == 0)
        return NULL;
    if (is_system_path(path))
        return "the box needs that path for itself";
    if (covers_image(path, places))
        return "the image keeps its own programs there";
    if (meets_another_folder(mounts, path))
        return "another folder is mounted there";
    if (mounts->len + count_in_workspace(mounts) > MOUNTS_MAX)
        return "that would take too many mounts";
    return NULL;
}

/* Whether a mount that is not a copy already decides what the box sees at `target`. */
static bool is_taken(const struct mounts *mounts, const char *real_path, const char *target) {
    for (size_t i = 0; i < mounts->len; i++) {
        const struct mount *mount = &mounts->items[i];
        if (!mount->is_copy && path_below(mount->target, real_path) != NULL &&
            path_below(target, mount->target) != NULL)
            return true;
    }
    return false;
}

static char *move_path(const char *target, const char *real_path) {
    const char *rest = path_below(target, WORKSPACE_TARGET);
    return rest != NULL ? text_format("%s%s", real_path, rest) : NULL;
}

/* Appends an "INODE PATH" field, with a path in the workspace moved to the real path. */
static void add_moved_field(struct strv *nested, const char *field, const char *real_path) {
    int inode_len = (int)strcspn(field, "/");
    AUTO_FREE char *moved = move_path(field + inode_len, real_path);
    strv_addf(nested, "%.*s%s", inode_len, field, moved != NULL ? moved : field + inode_len);
}

/* Has the init confirm each copy, as it does the original. */
static void copy_nested(const struct mounts *mounts, const char *real_path, struct strv *nested) {
    for (size_t i = 0, count = nested->len; i + 1 < count; i += 2) {
        AUTO_FREE char *moved = move_path(strchr(nested->items[i + 1], '/'), real_path);
        const struct mount *inner = moved != NULL ? mounts_with_target(mounts, moved) : NULL;
        if (inner == NULL || !inner->is_copy)
            continue;
        add_moved_field(nested, nested->items[i], real_path);
        add_moved_field(nested, nested->items[i + 1], real_path);
    }
}

int real_path_add(struct mounts *mounts, struct protection *protection,
                  const struct image_places *places, struct error *err) {
    const struct mount *workspace = mounts_with_role(mounts, MOUNT_WORKSPACE);
    if (workspace == NULL || real_path_obstacle(mounts, places) != NULL)
        return 0;
    const char *real_path = workspace->source;
    for (size_t i = 0, count = mounts->len; i < count; i++) {
        struct mount copy = mounts->items[i];
        AUTO_FREE char *target = move_path(copy.target, real_path);
        if (target == NULL || is_taken(mounts, real_path, target))
            continue;
        copy.target = target;
        copy.is_copy = true;
        if (mounts_put(mounts, &copy, err) < 0)
            return -1;
    }
    copy_nested(mounts, real_path, &protection->nested);
    return 0;
}

const char *real_path_of_workspace(const struct mounts *mounts) {
    const struct mount *workspace = mounts_with_role(mounts, MOUNT_WORKSPACE);
    const struct mount *there =
        workspace != NULL ? mounts_with_target(mounts, workspace->source) : NULL;
    return there != NULL && strcmp(there->source, workspace->source) == 0 ? workspace->source
                                                                          : NULL;
}

int real_path_add_data(struct mounts *mounts, const struct image_places *places,
                       struct error *err) {
    const struct mount *data = mounts_with_role(mounts, MOUNT_DATA);
    if (data == NULL || mounts_with_target(mounts, WORKSPACE_TARGET) != NULL)
        return 0;
    if (is_system_path(data->source) || covers_image(data->source, places))
        return 0;
    for (size_t i = 0; i < mounts->len; i++) {
        const struct mount *other = &mounts->items[i];
        bool is_in_data = other != data && path_below(other->target, DATA_TARGET) != NULL;
        if (is_in_data || path_overlaps(data->source, other->target))
            return 0; /* the copy would lack what is protected or hidden in the original */
    }
    struct mount copy = *data;
    copy.target = copy.source;
    copy.is_copy = true;
    return mounts_put(mounts, &copy, err);
}

const char *real_path_of_data(const struct mounts *mounts) {
    const struct mount *data = mounts_with_role(mounts, MOUNT_DATA);
    const struct mount *there = data != NULL ? mounts_with_target(mounts, data->source) : NULL;
    return there != NULL && there->is_copy && there->role == MOUNT_DATA ? there->target : NULL;
}

char *real_path_for(const struct mounts *mounts, const char *target) {
    const char *real_path = real_path_of_workspace(mounts);
    return real_path != NULL ? move_path(target, real_path) : NULL;
}
