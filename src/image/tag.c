#include "image/tag.h"

#include <stdio.h>

#include "base/text.h"
#include "image/base.h"
#include "image/dir_source.h"
#include "spec/image_options.h"

#define FORMAT "1" /* of the images and their metadata; part of every tag */

/* The recipes that a kind of source may use. */
static const char *const recipes_of[][2] = {
    [SOURCE_NPM] = {"npm"},
    [SOURCE_PYPI] = {"pypi"},
    [SOURCE_GIT] = {"npm", "pypi"},
};

/* The hashes that recipes had in release 0.1.0. What it installed goes on running, at the version
 * that it resolved and with no network, until `build` makes it again. */
static const struct {
    const char *name;
    const char *hash;
} released[] = {
    {"npm", "b01006bc618a6220ac1068c4eb0917f3363ff73165cdc115b08cdb73ba24564f"},
    {"pypi", "f1a12147d83be0e7f2184ce3df5f0841e89cc6e51c0b7974a9cd92381504aa07"},
};

enum form {
    FORM_OWN,
    FORM_ALIAS,
    FORM_RELEASED,
};

struct recipes {
    struct recipe items[COUNT_OF(recipes_of[0])];
    size_t len;
    struct digest manifests; /* of the user's own code; else empty */
};

static int open_recipes(const struct source *source, struct recipes *recipes, struct error *err) {
    *recipes = (struct recipes){0};
    const char *own_recipe;
    if (source->kind == SOURCE_DIR)
        return dir_source_identify(source, &recipes->manifests, &own_recipe, err) < 0
                   ? -1
                   : recipe_open(own_recipe, &recipes->items[recipes->len++], err);
    if (source->kind == SOURCE_BUILTIN)
        return recipe_open(source->package, &recipes->items[recipes->len++], err);
    if (source->kind >= COUNT_OF(recipes_of))
        return 0;
    const char *const *names = recipes_of[source->kind];
    for (size_t i = 0; i < COUNT_OF(recipes->items) && names[i] != NULL; i++)
        if (recipe_open(names[i], &recipes->items[recipes->len++], err) < 0)
            return -1;
    return 0;
}

/* A built-in's own image may as well come from Nix or a registry, so no setting counts for it. */
static bool follows_base_setting(const struct source *source, const struct recipes *recipes) {
    return source->kind != SOURCE_BUILTIN && source->base == NULL && recipes->len > 0;
}

static bool has_base_from_setting(const struct source *source, const struct recipes *recipes) {
    for (size_t i = 0; follows_base_setting(source, recipes) && i < recipes->len; i++)
        if (base_from_setting(&recipes->items[i]) != NULL)
            return true;
    return false;
}

static void hash_text(struct sha256 *hash, const char *text) {
    sha256_add(hash, (struct span){text, strlen(text) + 1});
}

/* An option that is not set adds nothing, so a new option changes no existing tag. */
static void hash_option(struct sha256 *hash, const char *name, const char *value) {
    if (value == NULL || value[0] == '\0')
        return;
    hash_text(hash, name);
    hash_text(hash, value);
}

static void hash_options(struct sha256 *hash, const struct source *source) {
    AUTO_BUF struct buf choices = {0};
    source_put_choices(source, &choices);
    hash_option(hash, "choices", buf_str(&choices));
    hash_option(hash, "base", source->base);
    for (size_t i = 0; i < source->packages.len; i++)
        hash_option(hash, "package", source->packages.items[i]);
}

static const char *recipe_hash(const struct recipe *recipe, enum form form) {
    for (size_t i = 0; form == FORM_RELEASED && i < COUNT_OF(released); i++)
        if (strcmp(released[i].name, recipe->name) == 0)
            return released[i].hash;
    return recipe->hash.hex;
}

char *tag_repository(const struct source *source) {
    char name[SOURCE_NAME_BYTES];
    source_name(source, name);
    return text_format(IMAGE_REPOSITORY "%s/%s", source_kind_name(source->kind),
                       source->kind == SOURCE_BUILTIN ? source->package : name);
}

static void make_tag(const struct source *source, const struct recipes *recipes, enum form form,
                     char tag[TAG_BYTES]) {
    struct sha256 hash = sha256_begin();
    hash_text(&hash, FORMAT);
    hash_text(&hash, source->text);
    hash_text(&hash, source->install_scripts ? "scripts" : "");
    /* A built-in's pin is only our own version. */
    hash_text(&hash, source->pin != NULL && source->kind != SOURCE_BUILTIN ? source->pin : "");
    for (size_t i = 0; i < recipes->len; i++) {
        hash_text(&hash, recipe_hash(&recipes->items[i], form));
        if (form == FORM_OWN && follows_base_setting(source, recipes))
            hash_option(&hash, "setting", base_from_setting(&recipes->items[i]));
    }
    hash_options(&hash, source);
    hash_option(&hash, "manifests", recipes->manifests.hex);
    if (form == FORM_ALIAS)
        hash_text(&hash, "alias");
    AUTO_FREE char *repository = tag_repository(source);
    snprintf(tag, TAG_BYTES, "%s:%.32s", repository, sha256_end(&hash).hex);
}

int tag_of_source(const struct source *source, char tag[TAG_BYTES], struct error *err) {
    struct recipes recipes;
    if (open_recipes(source, &recipes, err) < 0)
        return -1;
    if (source->kind == SOURCE_BUILTIN && !source_has_additions(source))
        snprintf(tag, TAG_BYTES, "%s", recipes.items[0].tag);
    else
        make_tag(source, &recipes, FORM_OWN, tag);
    return 0;
}

int tag_alias(const struct source *source, char tag[TAG_BYTES], struct error *err) {
    struct recipes recipes;
    tag[0] = '\0';
    if (open_recipes(source, &recipes, err) < 0)
        return -1;
    if (has_base_from_setting(source, &recipes))
        make_tag(source, &recipes, FORM_ALIAS, tag);
    return 0;
}

int tag_fallbacks(const struct source *source, struct strv *tags, struct error *err) {
    struct recipes recipes;
    char tag[TAG_BYTES];
    if (open_recipes(source, &recipes, err) < 0)
        return -1;
    if (!follows_base_setting(source, &recipes))
        return 0;
    if (!has_base_from_setting(source, &recipes)) {
        make_tag(source, &recipes, FORM_ALIAS, tag);
        strv_add(tags, tag);
    }
    make_tag(source, &recipes, FORM_RELEASED, tag);
    strv_add(tags, tag);
    return 0;
}
