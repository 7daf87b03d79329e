#include "box/volumes.h"

#include <stdio.h>

#include "base/text.h"
#include "mounts/unpack.h"
#include "os/dirs.h"
#include "os/path.h"

/* The folder appears whole or not at all. No volume's name starts with a dot. */
static int make_folder(const char *folder, const char *box_id, struct span archive,
                       struct error *err) {
    AUTO_FREE char *name = text_format("../.%s", box_id);
    AUTO_FREE char *draft = path_tidy(folder, name);
    int result = dirs_create(draft, 0700, true, err);
    if (result == 0)
        result = unpack_folder(archive, draft, VOLUME_COPY_MAX_BYTES, err);
    /* A box that started at the same time may have made it by now, and be using it. */
    if (result == 0 && !path_is_folder(folder) && rename(draft, folder) < 0 &&
        !path_is_folder(folder))
        result = error_errno(err, "cannot make %s", folder);
    dirs_remove(draft);
    return result;
}

static int fill(struct launcher *launcher, const struct box_config *config,
                const struct mount *volume, struct error *err) {
    AUTO_BUF struct buf archive = {0};
    int found = launcher->ops->read_image_path(launcher, config, volume->target,
                                               VOLUME_COPY_MAX_BYTES, &archive, err);
    return found <= 0 ? found : make_folder(volume->source, config->id, buf_view(&archive), err);
}

int volumes_fill(struct launcher *launcher, const struct box_config *config, struct error *err) {
    for (size_t i = 0; launcher->ops->read_image_path != NULL && i < config->mounts->len; i++) {
        const struct mount *mount = &config->mounts->items[i];
        if (mount->role != MOUNT_VOLUME || path_is_folder(mount->source))
            continue;
        if (fill(launcher, config, mount, err) == 0)
            continue;
        (void)error_wrap(err, "cannot copy the image's %s into a new volume", mount->target);
        return error_add_fix(err, "to start it empty, make the folder %s", mount->source);
    }
    return 0;
}
