#include "image/image.h"

#include <stdio.h>

#include "image/recipe.h"
#include "image/reference.h"

bool image_is_local_name(const char *name) {
    return span_starts(span_of(name), "localhost/");
}

/* Prefers the digest that was asked for. */
static const char *registry_digest(const cJSON *found, const char *tag) {
    const char *best = "";
    const cJSON *item;
    cJSON_ArrayForEach(item, document_get(found, "RepoDigests")) {
        const char *digest = cJSON_GetStringValue(item);
        if (digest != NULL && !image_is_local_name(digest) &&
            (best[0] == '\0' || strcmp(digest, tag) == 0))
            best = digest;
    }
    return best;
}

int image_find(const struct engine *engine, const char *tag, struct image *image,
               struct error *err) {
    AUTO_DOCUMENT cJSON *found = NULL;
    struct engine_call call = {.reply = &found};
    image_free(image);
    if (engine_call(engine, &call, err, "/images/%s/json", tag) < 0)
        return call.status == HTTP_NOT_FOUND ? 0 : -1;
    const cJSON *config = document_get(found, "Config");
    snprintf(image->tag, sizeof image->tag, "%s", tag);
    snprintf(image->id, sizeof image->id, "%s", document_text(found, "Id"));
    snprintf(image->digest, sizeof image->digest, "%s", registry_digest(found, tag));
    /* A label came with a pulled image, and says only how its maker got it. */
    snprintf(image->source, sizeof image->source, "%s",
             image->digest[0] != '\0'
                 ? "registry"
                 : document_text(document_get(config, "Labels"), LABEL_SOURCE));
    const cJSON *volume;
    cJSON_ArrayForEach(volume, document_get(config, "Volumes")) {
        if (volume->string != NULL)
            strv_add(&image->volumes, volume->string);
    }
    image->details = found;
    found = NULL;
    return strv_check(&image->volumes, err) < 0 ? -1 : 1;
}

int image_tag(const struct engine *engine, const char *name, const char *tag, struct error *err) {
    struct reference parts;
    if (reference_parse(name, &parts, err) < 0 || reference_parse(tag, &parts, err) < 0)
        return -1;
    struct engine_call call = {.method = "POST"};
    return engine_call(engine, &call, err, "/images/%s/tag?repo=%.*s&tag=%.*s", name,
                       SPAN_ARG(parts.name), SPAN_ARG(parts.tag));
}

void image_free(struct image *image) {
    strv_free(&image->volumes);
    cJSON_Delete(image->details);
    *image = (struct image){0};
}
