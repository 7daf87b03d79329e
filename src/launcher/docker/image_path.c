#include "launcher/docker/image_path.h"

#include "base/file.h"
#include "base/text.h"
#include "launcher/docker/containers.h"
#include "launcher/docker/request.h"
#include "os/dirs.h"
#include "os/sha256.h"

#define PRESENT "present\n"
#define ABSENT "absent\n"

/* The engine shows files only through a container, so a helper is made and never started. Returns
 * PRESENT, ABSENT, or NULL if the engine does not say. */
static const char *ask_engine(const struct docker *docker, const struct box_config *config,
                              const char *path) {
    AUTO_JTREE cJSON *request = request_for_image_helper(docker, config);
    AUTO_FREE char *name = text_format("%s-look", config->id);
    char helper[HANDLE_BYTES];
    if (container_create(&docker->engine, request, name, helper, NULL) < 0)
        return NULL;
    AUTO_BUF struct buf query = {0};
    engine_add_query(&query, "path", path);
    struct engine_call look = {.method = "HEAD"};
    int result = engine_call(&docker->engine, &look, NULL, "/containers/%s/archive%s", helper,
                             buf_str(&query));
    (void)container_remove(&docker->engine, helper, true, NULL);
    if (result == 0)
        return PRESENT;
    return look.status == HTTP_NOT_FOUND ? ABSENT : NULL;
}

/* An image never changes under its ID, so the answer is kept. */
bool docker_image_has_path(struct launcher *launcher, const struct box_config *config,
                           const char *path) {
    AUTO_FREE char *key = text_format("%s %s", config->image->id, path);
    AUTO_FREE char *name = text_format("image-paths/%s", sha256_of(span_of(key)).hex);
    AUTO_FREE char *file = dirs_prepare(DIR_CACHE, name, NULL);
    AUTO_BUF struct buf kept = {0};
    if (file != NULL)
        (void)file_read(file, sizeof PRESENT, &kept, NULL);
    if (span_is(buf_view(&kept), PRESENT) || span_is(buf_view(&kept), ABSENT))
        return span_is(buf_view(&kept), PRESENT);
    const char *answer = ask_engine(docker_of(launcher), config, path);
    if (answer != NULL && file != NULL)
        (void)file_replace(file, span_of(answer), 0600, NULL);
    return span_is(span_of(answer), PRESENT);
}
