#include "mounts/inner_mounts.h"

#include "base/text.h"
#include "os/path.h"

const struct mount *inner_mounts_at(const struct mounts *mounts, const char *target) {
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
static int add_bind(struct mounts *mounts, size_t outer, const char *rest, size_t len,
                    enum mount_role role, struct error *err) {
    AUTO_FREE char *source = text_format("%s%.*s", mounts->items[outer].source, (int)len, rest);
    AUTO_FREE char *target = text_format("%s%.*s", mounts->items[outer].target, (int)len, rest);
    const struct mount *seen = inner_mounts_at(mounts, target);
    if (seen == NULL || !seen->writable || strcmp(seen->target, target) == 0 ||
        (seen != &mounts->items[outer] && seen->role != MOUNT_PINNED))
        return 0;
    struct mount bind = {
        .source = source, .target = target, .writable = role == MOUNT_PINNED, .role = role};
    if (mounts_put(mounts, &bind, err) == 0)
        return 0;
    return error_set(err, "cannot protect %s: %s; mount a narrower folder", source,
                     error_text(err));
}

int inner_mounts_protect(struct mounts *mounts, size_t outer, const char *rest, struct error *err) {
    return add_bind(mounts, outer, rest, strlen(rest), MOUNT_PROTECTED, err);
}

int inner_mounts_pin(struct mounts *mounts, size_t outer, const char *rest, struct error *err) {
    for (const char *slash = rest; (slash = strchr(slash + 1, '/')) != NULL;)
        if (add_bind(mounts, outer, rest, (size_t)(slash - rest), MOUNT_PINNED, err) < 0)
            return -1;
    return 0;
}
