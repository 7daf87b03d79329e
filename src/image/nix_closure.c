#include "image/nix_closure.h"

#include "base/text.h"
#include "image/nix_host.h"
#include "image/progress.h"
#include "os/dirs.h"

void nix_closure_free(struct nix_closure *closure) {
    strv_free(&closure->options);
    nix_result_free(&closure->result);
    strv_free(&closure->paths);
}

/* A flake's nixConfig can name caches, keys and hooks. Nix also accepts whatever the user once
 * told it to remember, so it gets a data folder that remembers nothing. */
int nix_closure_begin(struct nix_closure *closure, const struct engine *engine, struct error *err) {
    const char *system = nix_system(engine, err);
    AUTO_FREE char *data = system != NULL ? dirs_path(DIR_CACHE, "sources/nix-data", err) : NULL;
    if (data == NULL)
        return -1;
    if (setenv("XDG_DATA_HOME", data, 1) < 0 || setenv("NIX_DATA_HOME", data, 1) < 0)
        out_of_memory();
    closure->system = system;
    closure->is_foreign = nix_host_ability(system) != NIX_NATIVE;
    strv_add(&closure->options, "--option");
    strv_add(&closure->options, "accept-flake-config");
    strv_add(&closure->options, "false");
    return 0;
}

cJSON *nix_closure_ask(const struct nix_closure *closure, const char *const *command,
                       const char *subject, struct error *err) {
    AUTO_STRV struct strv words = {0};
    for (; *command != NULL; command++)
        strv_add(&words, *command);
    strv_add(&words, "--json");
    strv_add(&words, "--no-write-lock-file");
    strv_add_all(&words, &closure->options);
    if (closure->is_foreign) {
        /* With --system, Nix would try to run that system's programs here; allow it no jobs. */
        strv_add(&words, "--system");
        strv_add(&words, closure->system);
        strv_add(&words, "--max-jobs");
        strv_add(&words, "0");
    }
    strv_add(&words, "--");
    strv_add(&words, subject);
    return nix_ask(&words, err);
}

bool nix_is_store_path(const char *installable) {
    return installable[0] == '/' && strstr(installable, "/nix/store/") != NULL &&
           strchr(installable, '#') == NULL;
}

/* For another system than Nix's own, the derivation is found first, and then built by its path
 * without --system, so that Nix hands it to a builder. */
int nix_closure_build(struct nix_closure *closure, const char *installable, struct error *err) {
    if (!closure->is_foreign || nix_is_store_path(installable))
        return nix_build(installable, &closure->options, &closure->result, err);
    AUTO_JTREE cJSON *plan =
        nix_closure_ask(closure, (const char *[]){"build", "--dry-run", NULL}, installable, err);
    if (plan == NULL)
        return IMAGE_UNAVAILABLE;
    const char *derivation = jtree_text(cJSON_GetArrayItem(plan, 0), "drvPath");
    const cJSON *output = nix_main_output(plan);
    if (derivation[0] != '/' || output == NULL)
        return error_set(err, "Nix named no derivation for %s", installable);
    AUTO_FREE char *exact = text_format("%s^%s", derivation, output->string);
    return nix_build(exact, &closure->options, &closure->result, err);
}

static int add_package(const struct engine *engine, const char *installable,
                       struct nix_packages *packages, struct error *err) {
    AUTO_NIX_CLOSURE struct nix_closure closure = {0};
    progress_report(PROGRESS_STEP, "building %s with Nix", installable);
    if (nix_closure_begin(&closure, engine, err) < 0)
        return -1;
    if (nix_closure_build(&closure, installable, err) < 0)
        return -1;
    if (nix_list_closure(closure.result.path, &closure.paths, err) < 0)
        return -1;
    for (size_t i = 0; i < closure.paths.len; i++)
        if (!strv_has(&packages->closure, closure.paths.items[i]))
            strv_add(&packages->closure, closure.paths.items[i]);
    *ARRAY_ADD(packages->results, packages->len) = closure.result;
    closure.result = (struct nix_result){0};
    return 0;
}

int nix_packages_build(const struct engine *engine, const struct strv *installables,
                       struct nix_packages *packages, struct error *err) {
    for (size_t i = 0; i < installables->len; i++)
        if (add_package(engine, installables->items[i], packages, err) < 0)
            return error_wrap(err, "the package nix:%.200s", installables->items[i]);
    return 0;
}

void nix_packages_free(struct nix_packages *packages) {
    for (size_t i = 0; i < packages->len; i++)
        nix_result_free(&packages->results[i]);
    free(packages->results);
    strv_free(&packages->closure);
    *packages = (struct nix_packages){0};
}
