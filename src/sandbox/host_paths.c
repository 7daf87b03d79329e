/* The part of survey.h that starts from the host's side: from the files that mcp-box loads or runs,
 * and from the links in sensitive places. Any of them may lead into a mount. */
#include "sandbox/survey.h"

#include <unistd.h>

#include "host/dirs.h"
#include "host/env.h"
#include "host/path.h"
#include "host/platform.h"
#include "host/program.h"
#include "sandbox/places.h"
#include "spec/catalog.h"

/* Whether the user has knowingly mounted the place, or a part of it, writable. */
static bool is_handed_over(const struct survey *survey, const struct place *place) {
    if (!survey->spec->allows_sensitive_mounts)
        return false;
    struct error ignored;
    AUTO_FREE char *real = path_real(place->path, &ignored);
    for (size_t i = 0; real != NULL && i < survey->mounts->len; i++)
        if (survey_covers(&survey->mounts->items[i]) &&
            path_within(real, survey->mounts->items[i].source))
            return true;
    return false;
}

static int add_place(const struct place *place, void *context, struct error *err) {
    struct survey *survey = context;
    if (place->is_absent || place->kind == PLACE_RUNTIME || is_handed_over(survey, place))
        return 0;
    /* A dangling link, or a chain of links, may lead from the place through a mount. */
    if (!survey->spec->allows_sensitive_mounts)
        survey_require(survey, place->path, EXTENT_TREE, place_purpose(place));
    AUTO_STRV struct strv links = {0};
    survey_spend(survey, place_links(place, &links) * SURVEY_FOLDER_COST);
    for (size_t i = 0; i < links.len; i++)
        survey_require(survey, links.items[i], EXTENT_TREE, "a link in a sensitive place");
    if (links.failed)
        return error_set(err, "there is too much in %s to find its links; set `protect: false`",
                         place->path);
    return 0;
}

static int add_specs(struct survey *survey, struct error *err) {
    AUTO_STRV struct strv paths = {0};
    AUTO_FREE char *config = dirs_path(DIR_CONFIG, "", err);
    AUTO_FREE char *approvals = dirs_path(DIR_STATE, APPROVALS_FOLDER, err);
    if (config == NULL || approvals == NULL || catalog_standing_paths(&paths, err) < 0)
        return -1;
    strv_add(&paths, config);
    strv_add(&paths, approvals);
    for (size_t i = 0; i < paths.len; i++) {
        survey_require(survey, paths.items[i], EXTENT_TREE, "which mcp-box obeys");
        survey_add_hard_links(survey, paths.items[i]);
    }
    /* A project's spec needs approval again once it changes, so watching a link to it is enough. */
    for (size_t i = 0; i < survey->spec->own_files.len; i++)
        survey_add(survey, survey->spec->own_files.items[i]);
    return strv_check(&paths, err);
}

/* A name that leads nowhere is watched: no run gets past it. */
static int add_named_file(struct survey *survey, const char *name, const char *what,
                          struct error *err) {
    if (name == NULL)
        return 0;
    AUTO_FREE char *path = path_absolute(NULL, name, err);
    if (path == NULL)
        return -1;
    if (access(path, F_OK) == 0)
        survey_require(survey, path, EXTENT_ENTRIES, what);
    else
        survey_add(survey, path);
    return 0;
}

static int add_certificates(struct survey *survey, struct error *err) {
    static const char *const variables[] = {"MCP_BOX_CA_BUNDLE", "SSL_CERT_FILE",
                                            "NIX_SSL_CERT_FILE"};
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (add_named_file(survey, env_get(variables[i]), "whose certificates mcp-box trusts",
                           err) < 0)
            return -1;
    return 0;
}

/* A client starts the mcp-box that is on PATH, which may be a link or another copy. */
static int add_programs(struct survey *survey, struct error *err) {
    AUTO_FREE char *own = platform_own_path(err);
    AUTO_FREE char *on_path = program_find("mcp-box", NULL);
    AUTO_FREE char *nix = program_find("nix", NULL);
    if (own == NULL)
        return -1;
    const char *const programs[] = {own, on_path, env_or("MCP_BOX_NIX", nix)};
    for (size_t i = 0; i < COUNT_OF(programs); i++)
        if (add_named_file(survey, programs[i], "a program that runs on the host", err) < 0)
            return -1;
    return 0;
}

void survey_host(struct survey *survey) {
    struct error err;
    if (add_specs(survey, &err) < 0 || add_certificates(survey, &err) < 0 ||
        add_programs(survey, &err) < 0 || places_each(add_place, survey, &err) < 0)
        survey->gap = err;
}
