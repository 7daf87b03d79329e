#include "cli/verb.h"

#include "host/say.h"
#include "image/acquire.h"
#include "image/resolver.h"

static int choose_recipes(const struct invocation *call, struct strv *recipes, struct error *err) {
    AUTO_CATALOG struct catalog catalog = {0};
    if (invocation_catalog(call, &catalog, err) < 0)
        return -1;
    for (size_t i = 0; call->operands.len == 0 && i < catalog.len; i++)
        if (catalog.items[i].kind == ENTRY_SERVER && catalog.items[i].is_builtin)
            strv_add(recipes, catalog.items[i].name);
    for (size_t i = 0; i < call->operands.len; i++) {
        const struct entry *entry =
            catalog_require(&catalog, ENTRY_SERVER, call->operands.items[i], err);
        const struct entry *profile = entry != NULL ? resolve_profile(&catalog, entry, err) : NULL;
        if (profile == NULL)
            return -1;
        if (!strv_has(recipes, profile->name))
            strv_add(recipes, profile->name);
    }
    return strv_check(recipes, err);
}

static int run(const struct invocation *call, struct error *err) {
    if ((invocation_flag(call, "all") != NULL) == (call->operands.len > 0))
        return invocation_misuse(call->verb, "name the servers to build, or pass --all");
    const char *source = invocation_flag(call, "source");
    if (source != NULL && !resolver_is_source(source))
        return invocation_misuse(call->verb, "--source takes nix, registry or docker");
    if (source != NULL && setenv(SOURCE_VARIABLE, source, 1) < 0)
        return error_no_memory(err);
    AUTO_STRV struct strv recipes = {0};
    struct engine engine;
    if (choose_recipes(call, &recipes, err) < 0 || engine_open(&engine, err) < 0)
        return -1;
    enum refresh refresh = invocation_flag(call, "no-cache") ? REFRESH_AFRESH : REFRESH_CACHED;
    for (size_t i = 0; i < recipes.len; i++) {
        AUTO_IMAGE struct image image = {0};
        if (resolver_get(&engine, recipes.items[i], refresh, &image, err) < 0)
            return -1;
        say("%s is ready: %s (source: %s)", recipes.items[i], image.tag, image.source);
    }
    return 0;
}

const struct verb verb_build = {
    .name = "build",
    .operands = "SERVER... | --all",
    .summary = "Build or refresh images",
    .details = "`run` gets a missing image by itself; building first keeps a client from waiting.",
    .max_operands = SIZE_MAX,
    .takes_file = true,
    .flags = {{"all", NULL, "Every built-in server", 0},
              {"source", "SOURCE", "Use only nix, registry or docker (the Dockerfile)", 0},
              {"no-cache", NULL, "Reuse no layers, so as to get newer packages", 0}},
    .run = run,
};

static int run_worker(const struct invocation *call, struct error *err) {
    (void)err;
    return acquire_as_worker(resolver_work, &call->operands);
}

const struct verb verb_acquire = {
    .name = ACQUIRE_VERB, .max_operands = SIZE_MAX, .run = run_worker};
