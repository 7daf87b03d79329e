#include "image/builtin.h"

#include <unistd.h>

#include "base/file.h"
#include "image/additions.h"
#include "image/base.h"
#include "image/dockerfile.h"
#include "image/job.h"
#include "image/load.h"
#include "image/nix.h"
#include "image/nix_host.h"
#include "image/pins.h"
#include "image/progress.h"
#include "os/dirs.h"
#include "os/path.h"
#include "os/settings.h"
#include "spec/image_options.h"

/* The Nix package sets this to a flake reference when it is given `imageNixpkgs`. */
#ifndef IMAGE_NIXPKGS
#define IMAGE_NIXPKGS NULL
#endif

static int write_asset(const char *folder, const struct asset *asset, struct error *err) {
    AUTO_FREE char *path = path_tidy(folder, asset->path);
    AUTO_FREE char *parent = path_tidy(path, "..");
    return dirs_create(parent, 0700, false, err) < 0 ? -1
                                                     : file_replace(path, asset->bytes, 0600, err);
}

static int build_in(const char *folder, const struct recipe *recipe, const char *system,
                    struct nix_result *result, struct error *err) {
    for (size_t i = 0; i < asset_count; i++)
        if ((recipe_includes(recipe, &assets[i]) || strcmp(assets[i].path, "flake.nix") == 0) &&
            write_asset(folder, &assets[i], err) < 0)
            return IMAGE_UNAVAILABLE;
    /* Nix refuses a path with a symlink in it, which /tmp is on macOS. */
    AUTO_FREE char *real = path_real(folder, err);
    if (real == NULL)
        return -1;
    AUTO_BUF struct buf installable = {0};
    /* A stream script is a program for the image's system. Any other host needs the tarball. */
    buf_printf(&installable, "path:%s#packages.%s.image-%s%s", real, system, recipe->name,
               strcmp(system, OWN_NIX_SYSTEM) == 0 ? "" : ".tarball");
    AUTO_STRV struct strv options = {0};
    const char *nixpkgs =
        setting_is_set(SETTING_NIXPKGS) ? setting_text(SETTING_NIXPKGS) : IMAGE_NIXPKGS;
    if (nixpkgs != NULL) {
        strv_add(&options, "--override-input");
        strv_add(&options, "nixpkgs");
        strv_add(&options, nixpkgs);
    }
    progress_report(PROGRESS_STEP, "building the %s image with Nix", recipe->name);
    return nix_build(buf_str(&installable), &options, result, err);
}

/* Has Nix build the image from the embedded flake. A Nix with no builder for the engine is tried
 * only if the user chose it, as their binary cache may hold the image. */
static int from_nix(const struct image_job *job, const struct recipe *recipe, struct error *err) {
    const struct engine *engine = job->engine;
    bool is_chosen = job->origin[0] != '\0';
    AUTO_FREE char *nix = nix_find(err);
    const char *system = nix != NULL ? nix_system(engine, err) : NULL;
    if (system == NULL)
        return IMAGE_UNAVAILABLE;
    if (!is_chosen && nix_host_ability(system) == NIX_NO_BUILDER) {
        error_format(err, "it has no builder for %s", system);
        return IMAGE_UNAVAILABLE;
    }
    /* Not in TMPDIR or the cache: Nix's versions disagree on how to spell an odd path in a URL. */
    char folder[] = "/tmp/mcp-box-flake-XXXXXX";
    if (mkdtemp(folder) == NULL) {
        error_format_errno(err, "cannot make a folder in /tmp");
        return IMAGE_UNAVAILABLE;
    }
    AUTO_NIX_RESULT struct nix_result built = {0};
    int result = build_in(folder, recipe, system, &built, err);
    dirs_remove(folder);
    if (result == 0 && access(built.path, R_OK) < 0) {
        error_format_errno(err, "it built %s, but not in a store that can be read here",
                           built.path);
        return IMAGE_UNAVAILABLE;
    }
    return result < 0 ? result : load_file(engine, built.path, recipe->tag, "nix", err);
}

static int from_registry(const struct image_job *job, const struct recipe *recipe,
                         struct error *err) {
    return pins_pull(job->engine, recipe, err);
}

/* `base` may be NULL for the usual one. */
static int build_dockerfile(const struct image_job *job, const struct recipe *recipe,
                            const char *base, const char *tag, struct error *err) {
    AUTO_JTREE cJSON *labels = cJSON_CreateObject();
    cJSON_AddStringToObject(labels, LABEL_RECIPE, recipe->name);
    cJSON_AddStringToObject(labels, LABEL_SOURCE, "docker");
    struct dockerfile_options options = {.recipe = recipe,
                                         .base = base,
                                         .tag = tag,
                                         .labels = labels,
                                         .kind = base != NULL ? BUILD_SCRIPTS : BUILD_OURS,
                                         .ignores_cache = job->refresh == REFRESH_AFRESH};
    progress_report(PROGRESS_STEP, "building the %s image from its Dockerfile", recipe->name);
    return dockerfile_build(job->engine, &options, err);
}

static int from_dockerfile(const struct image_job *job, const struct recipe *recipe,
                           struct error *err) {
    return build_dockerfile(job, recipe, NULL, recipe->tag, err);
}

static const struct origin_row {
    const char *name;
    const char *phrase;
    /* Returns 0, IMAGE_UNAVAILABLE or -1. */
    int (*get)(const struct image_job *job, const struct recipe *recipe, struct error *err);
} origins[] = {
    {.name = "nix", .phrase = "Nix", .get = from_nix},
    {.name = "registry", .phrase = "the registry", .get = from_registry},
    {.name = "docker", .phrase = "the Dockerfile", .get = from_dockerfile},
};

static const struct origin_row *origin_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(origins); i++)
        if (strcmp(name, origins[i].name) == 0)
            return &origins[i];
    return NULL;
}

bool builtin_is_origin(const char *name) {
    return origin_named(name) != NULL;
}

int builtin_make(struct image_job *job, struct error *err) {
    struct recipe recipe;
    if (recipe_open(job->source->package, &recipe, err) < 0)
        return -1;
    const struct origin_row *origin = origin_named(job->origin);
    if (origin != NULL)
        return origin->get(job, &recipe, err) < 0 ? -1 : 0;
    const struct origin_row *last = &origins[COUNT_OF(origins) - 1];
    for (origin = origins; origin < last; origin++) {
        int result = origin->get(job, &recipe, err);
        if (result == 0)
            return 0;
        if (result != IMAGE_UNAVAILABLE)
            return error_add_fix(err, "`mcp-box build %s --source docker` does without %s",
                                 recipe.name, origin->phrase);
        progress_report(PROGRESS_STEP, "not using %s for the %s image: %s", origin->phrase,
                        recipe.name, error_text(err));
    }
    return last->get(job, &recipe, err);
}

static bool wants_debian_packages(const struct source *source) {
    for (size_t i = 0; i < source->packages.len; i++)
        if (!span_starts(span_of(source->packages.items[i]), NIX_PACKAGE_PREFIX))
            return true;
    return false;
}

/* Gives the draft's name to the image that the packages go on top of. That is the built-in's own
 * if it will do. Only one from the Dockerfile is known to have apt. */
static int make_parent(struct image_job *job, const struct recipe *recipe, struct error *err) {
    const struct source *source = job->source;
    if (source->base != NULL) {
        AUTO_FREE char *base = base_get(job->engine, recipe, source, false, err);
        return base != NULL ? build_dockerfile(job, recipe, base, job->draft, err) : -1;
    }
    AUTO_IMAGE struct image plain = {0};
    int found =
        job->refresh == REFRESH_AFRESH ? 0 : image_find(job->engine, recipe->tag, &plain, err);
    if (found < 0)
        return -1;
    if (wants_debian_packages(source) && strcmp(plain.source, "docker") != 0)
        return build_dockerfile(job, recipe, NULL, job->draft, err);
    if (found == 0 && builtin_make(job, err) < 0)
        return -1;
    return image_tag(job->engine, recipe->tag, job->draft, err);
}

int builtin_make_with_additions(struct image_job *job, struct error *err) {
    struct recipe recipe;
    if (recipe_open(job->source->package, &recipe, err) < 0)
        return -1;
    cJSON_AddStringToObject(job->metadata, "recipe", recipe.tag);
    if (make_parent(job, &recipe, err) < 0)
        return -1;
    AUTO_FREE char *whole = additions_add_packages(job, job->draft, err);
    return whole != NULL ? image_tag(job->engine, whole, job->draft, err) : -1;
}
