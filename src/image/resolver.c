#include "image/resolver.h"

#include <stdio.h>

#include "base/text.h"
#include "image/acquire.h"
#include "image/dockerfile.h"
#include "image/flake.h"
#include "image/pins.h"
#include "image/progress.h"
#include "os/env.h"

/* In the order they are tried. */
enum image_origin {
    ORIGIN_NIX,
    ORIGIN_REGISTRY,
    ORIGIN_DOCKER,
    ORIGIN_ANY
};

static const struct {
    const char *name;
    const char *phrase;
} origins[ORIGIN_ANY] = {
    [ORIGIN_NIX] = {"nix", "Nix"},
    [ORIGIN_REGISTRY] = {"registry", "the registry"},
    [ORIGIN_DOCKER] = {"docker", "the Dockerfile"},
};

static enum image_origin origin_named(const char *name) {
    enum image_origin origin = ORIGIN_NIX;
    while (origin < ORIGIN_ANY && strcmp(name, origins[origin].name) != 0)
        origin++;
    return origin;
}

bool resolver_is_source(const char *name) {
    return origin_named(name) != ORIGIN_ANY;
}

static int chosen_origin(enum image_origin *origin, struct error *err) {
    const char *name = env_or(SOURCE_VARIABLE, "");
    if ((*origin = origin_named(name)) == ORIGIN_ANY && name[0] != '\0')
        return error_set(err, SOURCE_VARIABLE " is '%.100s'; set it to nix, registry or docker",
                         name);
    return 0;
}

int resolver_get(const struct engine *engine, const char *name, enum refresh refresh,
                 struct image *image, struct error *err) {
    struct recipe recipe;
    enum image_origin chosen;
    if (recipe_open(name, &recipe, err) < 0 || chosen_origin(&chosen, err) < 0)
        return -1;
    int found = refresh == REFRESH_NEVER ? image_find(engine, recipe.tag, image, err) : 0;
    if (found != 0)
        return found < 0 ? -1 : 0;

    AUTO_STRV struct strv words = {0};
    strv_add(&words, name);
    strv_addf(&words, "%d", (int)refresh);
    /* Whoever has chosen a source must not be handed the work of another. */
    char key[sizeof recipe.tag + 16];
    snprintf(key, sizeof key, "%s %d", recipe.tag, (int)chosen);
    if (acquire_shared(engine, key, &words, err) < 0)
        return error_wrap(err, "cannot get the %s image", name);
    found = image_find(engine, recipe.tag, image, err);
    if (found == 0)
        return error_set(err, "the engine has no %s after building it; try `mcp-box build %s`",
                         recipe.tag, name);
    return found < 0 ? -1 : 0;
}

static int get_from(enum image_origin origin, bool is_chosen, const struct engine *engine,
                    const struct recipe *recipe, bool afresh, struct error *err) {
    switch (origin) {
    case ORIGIN_NIX:
        return flake_build(engine, recipe, is_chosen, err);
    case ORIGIN_REGISTRY:
        return pins_pull(engine, recipe, err);
    default:
        return dockerfile_build(engine, recipe, afresh, err);
    }
}

static int get_from_first(const struct engine *engine, const struct recipe *recipe, bool afresh,
                          struct error *err) {
    enum image_origin chosen;
    if (chosen_origin(&chosen, err) < 0)
        return -1;
    if (chosen != ORIGIN_ANY)
        return get_from(chosen, true, engine, recipe, afresh, err) < 0 ? -1 : 0;
    for (enum image_origin origin = ORIGIN_NIX; origin < ORIGIN_ANY; origin++) {
        int result = get_from(origin, false, engine, recipe, afresh, err);
        if (result == -1 && origin != ORIGIN_DOCKER)
            return error_set(err, "%.800s; `mcp-box build %s --source docker` does without %s",
                             error_text(err), recipe->name, origins[origin].phrase);
        if (result != IMAGE_UNAVAILABLE)
            return result;
        progress_report(PROGRESS_STEP, "not using %s for the %s image: %s", origins[origin].phrase,
                        recipe->name, error_text(err));
    }
    return -1;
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
    return get_from_first(&engine, &recipe, refresh == REFRESH_AFRESH, err);
}
