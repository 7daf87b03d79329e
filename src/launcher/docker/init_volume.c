#include "launcher/docker/init_volume.h"

#include <stdio.h>

#include "base/file.h"
#include "launcher/docker/containers.h"
#include "launcher/docker/request.h"
#include "os/dirs.h"
#include "os/tar.h"
#include "wire/paths.h"

#define LOCK_LIMIT_MS 60000

/* The link comes last in the archive, so a box that starts meanwhile never runs half a file. */
static int pack_init(const struct box_config *config, struct buf *archive, struct error *err) {
    char name[sizeof "init-" + ID_BYTES];
    snprintf(name, sizeof name, "init-%s", config->id);
    const struct tar_entry entries[] = {
        {.path = name, .bytes = config->init->bytes, .executable = true},
        {.path = "init", .link_target = name, .executable = true},
    };
    return tar_write(entries, COUNT_OF(entries), archive, err);
}

static int copy_init(const struct engine *engine, const struct box_config *config,
                     const char *helper, struct error *err) {
    struct engine_call look = {0};
    if (engine_call(engine, &look, NULL, "/containers/%s/archive?path=" INIT_PATH, helper) == 0)
        return 0;
    AUTO_BUF struct buf archive = {0};
    if (pack_init(config, &archive, err) < 0)
        return -1;
    struct engine_call put = {.method = "PUT", .archive = buf_view(&archive)};
    return engine_call(engine, &put, err, "/containers/%s/archive?path=" INIT_DIR, helper);
}

/* The engine writes to a volume only through a container, so a helper is made and never started. */
static int fill_volume(const struct docker *docker, const struct box_config *config,
                       struct error *err) {
    const struct engine *engine = &docker->engine;
    /* The lock only saves simultaneous first runs from repeating the work. */
    AUTO_FD __attribute__((unused)) int lock = dirs_lock("init.lock", LOCK_LIMIT_MS, NULL);
    AUTO_JTREE cJSON *volume = request_for_init_volume(config);
    struct engine_call make_volume = {.method = "POST", .json = volume};
    if (engine_call(engine, &make_volume, err, "/volumes/create") < 0)
        return -1;

    AUTO_JTREE cJSON *request = request_for_init_helper(docker, config);
    char name[ID_BYTES + sizeof "-init"];
    char helper[HANDLE_BYTES];
    snprintf(name, sizeof name, "%s-init", config->id);
    if (container_create(engine, request, name, helper, err) < 0)
        return -1;
    int result = copy_init(engine, config, helper, err);
    (void)container_remove(engine, helper, true, NULL);
    return result;
}

int init_volume_ensure(const struct docker *docker, const struct box_config *config,
                       bool may_be_empty, struct error *err) {
    if (!may_be_empty) {
        struct engine_call look = {0};
        int result = engine_call(&docker->engine, &look, err, "/volumes/%s",
                                 request_init_volume_name(config).text);
        if (look.status != HTTP_NOT_FOUND)
            return result;
    }
    if (fill_volume(docker, config, err) < 0)
        return error_wrap(err, "cannot give the engine our init");
    return 0;
}
