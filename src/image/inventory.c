#include "image/inventory.h"

#include <stdio.h>
#include <strings.h>

#include "base/text.h"
#include "image/recipe.h"
#include "os/jtree.h"
#include "os/path.h"
#include "spec/reference.h"

#define LINKS_MAX 4 /* an archive links a repeated layer straight to the first */

static const struct inventory_file *find(const struct inventory *inventory, const char *name,
                                         struct error *err) {
    AUTO_FREE char *tidy = path_tidy("/", name);
    const char *path = tidy;
    for (int links = 0; path != NULL && links <= LINKS_MAX; links++) {
        const struct inventory_file *file = NULL;
        for (size_t i = 0; i < inventory->len; i++)
            if (strcmp(inventory->files[i].path, path) == 0)
                file = &inventory->files[i];
        if (file != NULL && file->target == NULL)
            return file;
        path = file != NULL ? file->target : NULL;
    }
    error_format(err, "it has no '%.200s'", name);
    return NULL;
}

/* For a file named HEX.json or blobs/sha256/HEX. Other names say nothing of the contents. */
static int check_name(const struct inventory_file *file, struct error *err) {
    struct span name = span_of(strrchr(file->path, '/') + 1);
    struct span claim = span_head(name, sizeof file->digest.hex - 1);
    if (reference_is_sha256(claim) && !span_is(claim, file->digest.hex))
        return error_set(err, "'%s' does not match its digest", file->path + 1);
    return 0;
}

static cJSON *read_document(const struct inventory *inventory, const char *name,
                            struct error *err) {
    const struct inventory_file *file = find(inventory, name, err);
    if (file == NULL || check_name(file, err) < 0)
        return NULL;
    cJSON *document = cJSON_ParseWithLength(buf_str(&file->json), file->json.len);
    if (document == NULL)
        error_format(err, "its '%.200s' is not JSON of at most %zu KiB", name,
                     INVENTORY_MAX_JSON_BYTES / KIB);
    return document;
}

static int check_layer(const struct inventory_file *layer, const char *listed, struct error *err) {
    /* The listed digest is of the unpacked layer, which the engine checks as it unpacks. */
    if (layer->is_compressed)
        return check_name(layer, err);
    AUTO_FREE char *actual = text_format("sha256:%s", layer->digest.hex);
    if (strcmp(listed, actual) != 0)
        return error_set(err, "the layer '%s' does not match its digest", layer->path + 1);
    return 0;
}

static int list_layers(const struct inventory *inventory, const cJSON *names, const cJSON *digests,
                       cJSON *out, struct error *err) {
    if (!cJSON_IsArray(names) || !cJSON_IsArray(digests) ||
        cJSON_GetArraySize(names) != cJSON_GetArraySize(digests) ||
        cJSON_GetArraySize(names) > INVENTORY_MAX_FILES)
        return error_set(err, "its manifest and its settings do not list the same layers");
    for (const cJSON *name = names->child, *digest = digests->child; name != NULL && digest != NULL;
         name = name->next, digest = digest->next) {
        if (!cJSON_IsString(name) || !cJSON_IsString(digest))
            return error_set(err, "its list of layers is damaged");
        const struct inventory_file *layer = find(inventory, name->valuestring, err);
        if (layer == NULL || check_layer(layer, digest->valuestring, err) < 0)
            return -1;
        char ours[32];
        snprintf(ours, sizeof ours, INVENTORY_FILE_FORMAT, (size_t)(layer - inventory->files));
        jtree_append_string(out, ours);
    }
    return 0;
}

/* The engine ignores the case of names, and so does this. */
static void drop_every(cJSON *parent, const char *name) {
    for (cJSON *item = parent != NULL ? parent->child : NULL, *next; item != NULL; item = next) {
        next = item->next;
        if (item->string != NULL && strcasecmp(item->string, name) == 0)
            cJSON_Delete(cJSON_DetachItemViaPointer(parent, item));
    }
}

/* Leaves one member of that name, which is an object. */
static cJSON *object_within(cJSON *parent, const char *name) {
    cJSON *child = cJSON_DetachItemFromObjectCaseSensitive(parent, name);
    drop_every(parent, name);
    if (cJSON_IsObject(child) && cJSON_AddItemToObject(parent, name, child))
        return child;
    cJSON_Delete(child);
    return cJSON_AddObjectToObject(parent, name);
}

int inventory_conclude(const struct inventory *inventory, const char *tag, const char *source,
                       struct buf *config, struct buf *manifest, struct error *err) {
    AUTO_JTREE cJSON *theirs = read_document(inventory, "manifest.json", err);
    if (theirs == NULL)
        return -1;
    if (!cJSON_IsArray(theirs) || cJSON_GetArraySize(theirs) != 1)
        return error_set(err, "its manifest does not list exactly one image");
    AUTO_JTREE cJSON *settings = read_document(inventory, jtree_text(theirs->child, "Config"), err);
    if (settings == NULL)
        return -1;

    AUTO_JTREE cJSON *ours = cJSON_CreateArray();
    cJSON *image = jtree_append_object(ours);
    cJSON_AddStringToObject(image, "Config", INVENTORY_CONFIG);
    jtree_append_string(cJSON_AddArrayToObject(image, "RepoTags"), tag);
    if (list_layers(inventory, jtree_get(theirs->child, "Layers"),
                    jtree_get(jtree_get(settings, "rootfs"), "diff_ids"),
                    cJSON_AddArrayToObject(image, "Layers"), err) < 0)
        return -1;
    cJSON *defaults = object_within(settings, "config");
    drop_every(defaults, "OnBuild"); /* commands that a build on top of the image would run */
    cJSON *labels = object_within(defaults, "Labels");
    drop_every(labels, LABEL_SOURCE);
    cJSON_AddStringToObject(labels, LABEL_SOURCE, source);
    return jtree_print(settings, false, config, err) < 0 ? -1
                                                         : jtree_print(ours, false, manifest, err);
}

void inventory_free(struct inventory *inventory) {
    for (size_t i = 0; i < inventory->len; i++) {
        free(inventory->files[i].path);
        free(inventory->files[i].target);
        buf_free(&inventory->files[i].json);
    }
    inventory->len = 0;
}
