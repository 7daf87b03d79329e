#include "image/image.h"

#include <stdio.h>

#include "image/recipe.h"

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
    snprintf(image->source, sizeof image->source, "%s",
             document_text(document_get(config, "Labels"), LABEL_SOURCE));
    const cJSON *volume;
    cJSON_ArrayForEach(volume, document_get(config, "Volumes")) {
        if (volume->string != NULL)
            strv_add(&image->volumes, volume->string);
    }
    return strv_check(&image->volumes, err) < 0 ? -1 : 1;
}

void image_free(struct image *image) {
    strv_free(&image->volumes);
    *image = (struct image){0};
}
