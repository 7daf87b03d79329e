#include "launcher/docker/data_volumes.h"

#include "base/file.h"
#include "base/text.h"
#include "launcher/docker/containers.h"
#include "launcher/docker/image_path.h"
#include "launcher/docker/request.h"
#include "os/dirs.h"
#include "os/tar.h"
#include "wire/paths.h"

#define HELPER_SUFFIX "-data"
#define LOCK_LIMIT_MS 60000
#define REMOVAL_LIMIT_S 5

/* 1 if the engine has the volume, 0 if not, or -1. */
static int find_volume(const struct engine *engine, const char *name, struct error *err) {
    struct engine_call look = {0};
    if (engine_call(engine, &look, err, "/volumes/%s", name) == 0)
        return 1;
    return look.status == HTTP_NOT_FOUND ? 0 : -1;
}

/* As on this machine, a new named volume starts with what the image has in its place. For any other
 * volume, `archive` stays empty. */
static int read_first_contents(struct docker *docker, const struct box_config *config,
                               const struct mount *mount, struct buf *archive, struct error *err) {
    if (mount->role != MOUNT_VOLUME)
        return 0;
    int found = find_volume(&docker->engine, mount->source, err);
    if (found != 0)
        return found;
    return docker_read_image_path(&docker->launcher, config, mount->target, VOLUME_COPY_MAX_BYTES,
                                  archive, err);
}

/* The engine writes to a volume only through a container, so a helper is made and never started. */
static int unpack(const struct docker *docker, const struct box_config *config,
                  const struct mount *mount, struct span archive, struct error *err) {
    AUTO_JTREE cJSON *request = request_for_data_helper(docker, config, mount->source);
    AUTO_FREE char *name = text_format("%s" HELPER_SUFFIX, config->id);
    char helper[HANDLE_BYTES];
    if (container_create(&docker->engine, request, name, helper, err) < 0)
        return -1;
    struct engine_call put = {.method = "PUT", .archive = archive};
    int result =
        engine_call(&docker->engine, &put, err, "/containers/%s/archive?path=" INIT_DIR, helper);
    (void)container_remove(&docker->engine, helper, true, NULL);
    return result;
}

/* Removes a new volume that could not be filled, which the next start would take for a filled one.
 * This is done even if the start was abandoned, and the helper is then still there. The engine
 * keeps a volume that another box has begun to use. */
static void remove_unfilled(const struct docker *docker, const struct box_config *config,
                            const struct mount *mount) {
    struct engine engine = docker->engine;
    engine.abandon = NULL;
    struct engine_call call = {.method = "DELETE", .quiet_limit_s = REMOVAL_LIMIT_S};
    (void)engine_call(&engine, &call, NULL,
                      "/containers/" CONTAINER_PREFIX "%s" HELPER_SUFFIX "?v=1&force=1",
                      config->id);
    bool has_answered = call.status != 0;
    if (has_answered)
        (void)engine_call(&engine, &call, NULL, "/volumes/%s", mount->source);
}

/* A new volume is root's. It is given away at every start, since the start that made it may have
 * been killed first. Where the engine shifts the IDs in an archive, only the mode lets the box in.
 */
static int ensure(struct docker *docker, const struct box_config *config, const struct mount *mount,
                  struct error *err) {
    AUTO_FREE char *lock_name = text_format("volumes/%s.lock", mount->source);
    AUTO_FD __attribute__((unused)) int lock =
        mount->role == MOUNT_VOLUME ? dirs_lock(lock_name, LOCK_LIMIT_MS, NULL) : -1;
    AUTO_BUF struct buf contents = {0};
    if (read_first_contents(docker, config, mount, &contents, err) < 0)
        return -1;
    struct tar_folder folder = {.name = DATA_HELPER_FOLDER,
                                .owner = REMOTE_USER,
                                .mode = docker->info.remaps_users ? 0777 : 0700,
                                .contents = buf_view(&contents)};
    AUTO_BUF struct buf archive = {0};
    if (tar_write_folder(&folder, &archive, err) < 0)
        return -1;
    int result = unpack(docker, config, mount, buf_view(&archive), err);
    if (result < 0 && contents.len > 0)
        remove_unfilled(docker, config, mount);
    return result;
}

int data_volumes_ensure(struct docker *docker, const struct box_config *config, struct error *err) {
    for (size_t i = 0; i < config->mounts->len; i++) {
        const struct mount *mount = &config->mounts->items[i];
        if (mount->is_named && ensure(docker, config, mount, err) < 0)
            return error_wrap(err, "cannot prepare the volume %s", mount->source);
    }
    return 0;
}

int docker_remove_volume(struct launcher *launcher, const char *name, bool is_dry_run,
                         struct error *err) {
    const struct engine *engine = &docker_of(launcher)->engine;
    if (is_dry_run)
        return find_volume(engine, name, err);
    struct engine_call call = {.method = "DELETE"};
    if (engine_call(engine, &call, err, "/volumes/%s", name) == 0)
        return 1;
    if (call.status == HTTP_CONFLICT)
        return error_set(err, "a box is using the volume %s; stop it first", name);
    return call.status == HTTP_NOT_FOUND ? 0 : -1;
}
