#include "image/catalog.h"

#include "base/text.h"
#include "image/additions.h"
#include "image/metadata.h"

static uint64_t size_of(const cJSON *image) {
    int64_t size = jtree_number(image, "Size");
    return size > 0 ? (uint64_t)size : 0;
}

static uint64_t own_size_of(const cJSON *images, const cJSON *image) {
    const char *parent = jtree_text(image, "ParentId");
    const cJSON *other;
    cJSON_ArrayForEach(other, images) {
        if (strcmp(jtree_text(other, "Id"), parent) == 0)
            return size_of(image) > size_of(other) ? size_of(image) - size_of(other) : 0;
    }
    return size_of(image);
}

static void add_image(const cJSON *images, const cJSON *image, struct catalog *catalog) {
    struct listed_image listed = {
        .id = text_copy(span_of(jtree_text(image, "Id"))),
        .metadata = cJSON_Parse(jtree_text(jtree_get(image, "Labels"), LABEL_METADATA)),
        .bytes = size_of(image),
        .own_bytes = own_size_of(images, image),
        .created_s = jtree_number(image, "Created")};
    const cJSON *tag;
    cJSON_ArrayForEach(tag, jtree_get(image, "RepoTags")) {
        if (cJSON_IsString(tag) && span_starts(span_of(tag->valuestring), IMAGE_REPOSITORY))
            strv_add(&listed.tags, tag->valuestring);
    }
    strv_sort(&listed.tags);
    *ARRAY_ADD(catalog->items, catalog->len) = listed;
}

int catalog_read(const struct engine *engine, struct catalog *catalog, struct error *err) {
    AUTO_JTREE cJSON *images = NULL;
    catalog_free(catalog);
    if (engine_call(engine, &(struct engine_call){.reply = &images}, err, "/images/json?all=1") < 0)
        return -1;
    const cJSON *image;
    cJSON_ArrayForEach(image, images) {
        add_image(images, image, catalog);
    }
    return 0;
}

void catalog_free(struct catalog *catalog) {
    for (size_t i = 0; i < catalog->len; i++) {
        free(catalog->items[i].id);
        strv_free(&catalog->items[i].tags);
        cJSON_Delete(catalog->items[i].metadata);
    }
    free(catalog->items);
    *catalog = (struct catalog){0};
}

int catalog_remove(const struct engine *engine, const struct catalog *catalog, const char *name,
                   uint64_t *freed_bytes, struct error *err) {
    AUTO_JTREE cJSON *report = NULL;
    struct engine_call call = {.method = "DELETE", .reply = &report};
    if (engine_call(engine, &call, err, "/images/%s", name) < 0)
        return call.status == HTTP_CONFLICT || call.status == HTTP_NOT_FOUND ? 0 : -1;
    const cJSON *item;
    cJSON_ArrayForEach(item, report) {
        const char *deleted = jtree_text(item, "Deleted"); /* Podman leaves out the "sha256:" */
        for (size_t i = 0; deleted[0] != '\0' && i < catalog->len; i++)
            if (text_ends(catalog->items[i].id, deleted))
                *freed_bytes += catalog->items[i].own_bytes;
    }
    return 1;
}

bool catalog_needs_addition(const struct catalog *catalog, const char *tag) {
    for (size_t i = 0; i < catalog->len; i++) {
        AUTO_STRV struct strv additions = {0};
        jtree_read_strings(jtree_get(catalog->items[i].metadata, "additions"), &additions);
        if (catalog->items[i].tags.len > 0 && strv_has(&additions, tag))
            return true;
    }
    return false;
}

bool catalog_is_addition(const char *tag) {
    return span_starts(span_of(tag), ADDITIONS_REPOSITORY ":");
}
