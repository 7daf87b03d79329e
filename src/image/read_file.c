#include "image/read_file.h"

#include <archive.h>
#include <archive_entry.h>

#include "engine/labels.h"
#include "image/image.h"
#include "os/owner.h"
#include "wire/paths.h"

#define HEADER_MAX_BYTES (64 * KIB) /* of an archive's first entry */
#define MANIFEST_MAX_BYTES (4 * MIB)

struct sample {
    size_t max_bytes;
    struct buf archive;
    bool is_cut;
};

static void sample_free(struct sample *sample) {
    buf_free(&sample->archive);
}

static int collect(void *context, struct span bytes, struct error *err) {
    struct sample *sample = context;
    buf_add_span(&sample->archive, bytes);
    sample->is_cut = sample->archive.len > sample->max_bytes;
    return sample->is_cut ? error_set(err, "it is too large") : 0;
}

/* The start of `path` as an archive. 1, 0 if there is no such file, or -1. */
static int take_sample(const struct engine *engine, const char *image, const char *path,
                       struct sample *sample, struct error *err) {
    AUTO_JTREE cJSON *request = cJSON_CreateObject();
    cJSON_AddStringToObject(request, "Image", image);
    jtree_append_string(cJSON_AddArrayToObject(request, "Entrypoint"), "/never-started");
    cJSON_AddTrueToObject(request, "NetworkDisabled");
    cJSON *labels = cJSON_AddObjectToObject(request, "Labels");
    cJSON_AddStringToObject(labels, LABEL_ID, "image-check");
    cJSON_AddStringToObject(labels, LABEL_OWNER, owner_label());
    AUTO_JTREE cJSON *reply = NULL;
    struct engine_call create = {.method = "POST", .json = request, .reply = &reply};
    if (engine_call(engine, &create, err, "/containers/create") < 0)
        return -1;
    const char *id = jtree_text(reply, "Id");
    struct engine_call get = {.consume = collect, .context = sample};
    int result = engine_call(engine, &get, err, "/containers/%s/archive?path=%s", id, path);
    struct engine_call remove = {.method = "DELETE"};
    (void)engine_call(engine, &remove, NULL, "/containers/%s?force=1&v=1", id);
    if (result == 0 || sample->is_cut)
        return 1;
    /* Podman describes a link that leads nowhere, and answers 404. */
    return get.status == HTTP_NOT_FOUND ? get.saw_path : -1;
}

/* The type of the first entry, or 0. A plain file's bytes go to `contents`, if that is given. */
static mode_t read_first(const struct sample *sample, struct buf *contents) {
    struct archive *archive = archive_read_new();
    struct archive_entry *entry;
    mode_t type = 0;
    if (archive != NULL && archive_read_support_format_tar(archive) == ARCHIVE_OK &&
        archive_read_open_memory(archive, sample->archive.data, sample->archive.len) ==
            ARCHIVE_OK &&
        archive_read_next_header(archive, &entry) == ARCHIVE_OK)
        type = archive_entry_filetype(entry);
    char bytes[16 * KIB];
    for (la_ssize_t count; type == AE_IFREG && contents != NULL &&
                           contents->len < sample->max_bytes &&
                           (count = archive_read_data(archive, bytes, sizeof bytes)) > 0;)
        buf_add(contents, bytes, (size_t)count);
    archive_read_free(archive);
    return type;
}

/* Before any container is made of the image, which newer engines refuse in words of their own. */
static int vet_volumes(const struct engine *engine, const char *name, struct error *err) {
    AUTO_IMAGE struct image image = {0};
    if (image_find(engine, name, &image, err) < 0)
        return -1;
    for (size_t i = 0; i < image.volumes.len; i++)
        if (image.volumes.items[i][0] != '/')
            return error_set(err,
                             "refusing the image: it has a volume at %.200s; use another image",
                             image.volumes.items[i]);
    return 0;
}

int image_vet(const struct engine *engine, const char *image, struct error *err) {
    if (vet_volumes(engine, image, err) < 0)
        return -1;
    AUTO(sample_free) struct sample sample = {.max_bytes = HEADER_MAX_BYTES};
    int found = take_sample(engine, image, INIT_DIR, &sample, err);
    if (found <= 0)
        return found;
    /* Podman follows a link, so what it sends does not show one. */
    if (engine_is_podman(engine))
        return error_set(err, "refusing the image: it has a " INIT_DIR " of its own, which could "
                              "replace the box's init; use another image");
    if (read_first(&sample, NULL) == AE_IFDIR)
        return 0;
    return error_set(err, "refusing the image: its " INIT_DIR " is not a folder, which could "
                          "replace the box's init; use another image");
}

bool image_lacks_file(const struct engine *engine, const char *image, const char *path) {
    AUTO(sample_free) struct sample sample = {.max_bytes = HEADER_MAX_BYTES};
    return take_sample(engine, image, path, &sample, NULL) == 0;
}

cJSON *image_read_manifest(const struct engine *engine, const char *image, struct error *err) {
    AUTO(sample_free) struct sample sample = {.max_bytes = MANIFEST_MAX_BYTES};
    AUTO_BUF struct buf text = {0};
    if (take_sample(engine, image, MANIFEST_PATH, &sample, err) <= 0)
        return NULL;
    read_first(&sample, &text);
    cJSON *manifest = cJSON_ParseWithLength(buf_str(&text), text.len);
    if (manifest == NULL)
        error_format(err, "the image's " MANIFEST_PATH " is not JSON of at most %zu MiB",
                     MANIFEST_MAX_BYTES / MIB);
    return manifest;
}
