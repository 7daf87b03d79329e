#include "image/recipe.h"

#include <stdio.h>

#include "base/text.h"

bool recipe_includes(const struct recipe *recipe, const struct asset *asset) {
    char own[sizeof recipe->name + 16];
    snprintf(own, sizeof own, "images/%s/", recipe->name);
    struct span path = span_of(asset->path);
    struct span prefix;
    for (struct span rest = recipe->sources; text_split(&rest, '\n', &prefix);)
        if (prefix.len > 0 && span_equals(span_head(path, prefix.len), prefix))
            return true;
    return span_starts(path, own) || span_starts(path, "nix/images/") ||
           span_is(path, "flake.lock");
}

int recipe_open(const char *name, struct recipe *recipe, struct error *err) {
    char path[sizeof recipe->name + 16];
    snprintf(recipe->name, sizeof recipe->name, "%s", name);
    snprintf(path, sizeof path, "images/%s/sources", recipe->name);
    const struct asset *sources = asset_find(path);
    if (sources == NULL)
        return error_set(err, "this binary has no recipe for the image '%s'", name);
    recipe->sources = sources->bytes;
    snprintf(recipe->dockerfile, sizeof recipe->dockerfile, "images/%.63s/Dockerfile", name);

    struct sha256 hash = sha256_begin();
    for (size_t i = 0; i < asset_count; i++) {
        if (!recipe_includes(recipe, &assets[i]))
            continue;
        sha256_add(&hash, (struct span){assets[i].path, strlen(assets[i].path) + 1});
        sha256_add(&hash, span_of(assets[i].sha256));
    }
    recipe->hash = sha256_end(&hash);
    snprintf(recipe->tag, sizeof recipe->tag, IMAGE_REPOSITORY "%s:%.16s", recipe->name,
             recipe->hash.hex);
    return 0;
}
