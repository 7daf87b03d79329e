#include "image/resolver.h"

#include "base/text.h"
#include "image/acquire.h"
#include "image/dockerfile.h"

int resolver_get(const struct engine *engine, const char *name, enum refresh refresh,
                 struct image *image, struct error *err) {
    struct recipe recipe;
    if (recipe_open(name, &recipe, err) < 0)
        return -1;
    int found = refresh == REFRESH_NEVER ? image_find(engine, recipe.tag, image, err) : 0;
    if (found != 0)
        return found < 0 ? -1 : 0;

    AUTO_STRV struct strv words = {0};
    strv_add(&words, name);
    strv_addf(&words, "%d", (int)refresh);
    if (acquire_shared(engine, recipe.tag, &words, err) < 0)
        return error_wrap(err, "cannot get the %s image", name);
    found = image_find(engine, recipe.tag, image, err);
    if (found == 0)
        return error_set(err, "the engine has no %s after building it; try `mcp-box build %s`",
                         recipe.tag, name);
    return found < 0 ? -1 : 0;
}

int resolver_work(const struct strv *words, struct error *err) {
    uint64_t refresh;
    if (words->len != 2 || !text_to_uint(span_of(words->items[1]), REFRESH_AFRESH, &refresh))
        return error_set(err, "this verb is internal; use `mcp-box build`");
    struct engine engine;
    struct recipe recipe;
    if (engine_open(&engine, err) < 0 || recipe_open(words->items[0], &recipe, err) < 0)
        return -1;
    /* Another worker may have finished since our starter looked. */
    AUTO_IMAGE struct image image = {0};
    int found = refresh == REFRESH_NEVER ? image_find(&engine, recipe.tag, &image, err) : 0;
    if (found != 0)
        return found < 0 ? -1 : 0;
    return dockerfile_build(&engine, &recipe, refresh == REFRESH_AFRESH, err);
}
