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
 * 1, 0 if the image has nothing at that path, or -1. */
static int ask_engine(const struct docker *docker, const struct box_config *config,
                      const char *path, struct engine_call *look, struct error *err) {
    AUTO_JTREE cJSON *request = request_for_image_helper(docker, config);
    AUTO_FREE char *name = text_format("%s-look", config->id);
    char helper[HANDLE_BYTES];
    if (container_create(&docker->engine, request, name, helper, err) < 0)
        return -1;
    AUTO_BUF struct buf query = {0};
    engine_add_query(&query, "path", path);
    int result = engine_call(&docker->engine, look, err, "/containers/%s/archive%s", helper,
                             buf_str(&query));
    (void)container_remove(&docker->engine, helper, true, NULL);
    if (result == 0)
        return 1;
    return look->status == HTTP_NOT_FOUND ? 0 : -1;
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
    struct engine_call look = {.method = "HEAD"};
    int found = ask_engine(docker_of(launcher), config, path, &look, NULL);
    if (found >= 0 && file != NULL)
        (void)file_replace(file, span_of(found > 0 ? PRESENT : ABSENT), 0600, NULL);
    return found > 0;
}

struct download {
    struct buf *archive;
    size_t max_bytes;
};

static int collect(void *context, struct span bytes, struct error *err) {
    struct download *download = context;
    if (download->archive->len + bytes.len > download->max_bytes)
        return error_set(err, "it is over %zu MiB", download->max_bytes / MIB);
    buf_add_span(download->archive, bytes);
    return 0;
}

int docker_read_image_path(struct launcher *launcher, const struct box_config *config,
                           const char *path, size_t max_bytes, struct buf *archive,
                           struct error *err) {
    struct download download = {archive, max_bytes};
    struct engine_call get = {.consume = collect, .context = &download};
    return ask_engine(docker_of(launcher), config, path, &get, err);
}
