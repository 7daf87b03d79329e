#include "image/builtin.h"

#include "base/text.h"
#include "image/builtin_nix.h"
#include "image/dockerfile.h"
#include "image/job.h"
#include "image/pins.h"
#include "image/progress.h"

static int from_nix(const struct image_job *job, const struct recipe *recipe, struct error *err) {
    return builtin_nix_build(job->engine, recipe, job->origin[0] != '\0', err);
}

static int from_registry(const struct image_job *job, const struct recipe *recipe,
                         struct error *err) {
    return pins_pull(job->engine, recipe, err);
}

static int from_dockerfile(const struct image_job *job, const struct recipe *recipe,
                           struct error *err) {
    AUTO_JTREE cJSON *labels = cJSON_CreateObject();
    cJSON_AddStringToObject(labels, LABEL_RECIPE, recipe->name);
    cJSON_AddStringToObject(labels, LABEL_SOURCE, "docker");
    struct dockerfile_options options = {.recipe = recipe,
                                         .tag = recipe->tag,
                                         .labels = labels,
                                         .ignores_cache = job->refresh == REFRESH_AFRESH};
    progress_report(PROGRESS_STEP, "building the %s image from its Dockerfile", recipe->name);
    return dockerfile_build(job->engine, &options, err);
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
