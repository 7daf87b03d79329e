#include "mounts/mounts.h"

#include <errno.h>
#include <sys/stat.h>

#include "mounts/file_mount.h"
#include "mounts/sensitive.h"
#include "mounts/symlinks.h"
#include "os/dirs.h"
#include "os/path.h"
#include "os/say.h"

static int check_kind(const struct mount *mount, struct error *err) {
    struct stat status;
    if (stat(mount->source, &status) < 0) {
        if (errno == ENOENT && mount->role != MOUNT_PLAIN)
            return 0;
        return error_errno(err, "cannot mount %s", mount->source);
    }
    if (mount->role == MOUNT_WORKSPACE && !S_ISDIR(status.st_mode))
        return error_set(err,
                         "the workspace %s is not a folder; name a folder, or use --mount for a "
                         "single file",
                         mount->source);
    if (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode))
        return error_set(err,
                         "cannot mount %s: a socket, pipe or device would reach outside the box; "
                         "mount only folders and files",
                         mount->source);
    return 0;
}

static int check_mount(const struct spec *spec, const struct mount *named, struct mounts *real,
                       struct error *err) {
    AUTO_FREE char *source = path_real(named->source, err);
    if (source == NULL)
        return -1;
    struct mount mount = *named;
    mount.source = source;
    bool is_ours = mount_is_private(&mount);
    if (!is_ours && sensitive_check_engine(&mount, err) < 0)
        return -1;
    if (!is_ours && !spec->allows_sensitive_mounts && sensitive_check(&mount, err) < 0)
        return -1;
    return check_kind(&mount, err) < 0 ? -1 : mounts_put(real, &mount, err);
}

static int check_links(const struct spec *spec, const struct mounts *real, struct error *err) {
    for (size_t i = 0; i < spec->mounts.len; i++) {
        const struct mount *mount = &spec->mounts.items[i];
        if ((mount->writable ? symlinks_check_writable : symlinks_check)(real, mount->source, err) <
            0)
            return error_wrap(err, "refusing to mount %s", mount->source);
    }
    /* The code's mount is of where this path leads. */
    if (spec->source.kind == SOURCE_DIR && symlinks_check(real, spec->source.package, err) < 0)
        return error_wrap(err, "refusing to run %s", spec->source.package);
    return 0;
}

int mounts_check(const struct spec *spec, struct mounts *real, struct error *err) {
    for (size_t i = 0; i < spec->mounts.len; i++)
        if (check_mount(spec, &spec->mounts.items[i], real, err) < 0)
            return -1;
    if (spec->serves_mounts && !spec->is_command && spec->args.len == 0 && !spec->follows_project)
        return error_set(err, "%s has no folder to serve; add --workspace DIR or --mount DIR",
                         spec->label);
    if (check_links(spec, real, err) < 0)
        return -1;
    if (file_mount_check(real, err) < 0)
        return -1;
    return spec->allows_sensitive_mounts ? 0 : sensitive_check_links(real, err);
}

int mounts_create(const struct mounts *real, struct error *err) {
    for (size_t i = 0; i < real->len; i++) {
        const struct mount *mount = &real->items[i];
        if (mount->role != MOUNT_WORKSPACE && !mount_is_private(mount))
            continue;
        bool is_new_workspace = mount->role == MOUNT_WORKSPACE && !path_is_folder(mount->source);
        if (dirs_create(mount->source, mount_is_private(mount) ? 0700 : 0777, true, err) < 0)
            return -1;
        if (is_new_workspace)
            say("made the folder %s for the workspace, as it did not exist", mount->source);
    }
    return 0;
}
