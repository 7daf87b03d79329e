#include "mounts/host_paths.h"

#include <unistd.h>

#include "mounts/places.h"
#include "os/dirs.h"
#include "os/env.h"
#include "os/path.h"
#include "os/platform.h"
#include "os/program.h"
#include "os/settings.h"
#include "spec/specset.h"

/* Whether the user has knowingly mounted the place, or a part of it, writable. */
static bool is_handed_over(const struct path_scan *scan, const struct place *place) {
    if (!scan->spec->allows_sensitive_mounts)
        return false;
    AUTO_FREE char *real = path_real(place->path, NULL);
    for (size_t i = 0; real != NULL && i < scan->mounts->len; i++)
        if (path_scan_covers(&scan->mounts->items[i]) &&
            path_within(real, scan->mounts->items[i].source))
            return true;
    return false;
}

static int add_place(const struct place *place, void *context, struct error *err) {
    struct path_scan *scan = context;
    if (place->is_absent || place->kind == PLACE_RUNTIME || is_handed_over(scan, place))
        return 0;
    /* A dangling link, or a chain of links, may lead from the place through a mount. */
    if (!scan->spec->allows_sensitive_mounts)
        path_scan_require(scan, place->path, EXTENT_TREE, place_purpose(place));
    AUTO_STRV struct strv links = {0};
    size_t folder_count;
    bool has_all_links = place_links(place, &links, &folder_count);
    path_scan_spend(scan, folder_count * PATH_SCAN_FOLDER_COST);
    for (size_t i = 0; i < links.len; i++)
        path_scan_require(scan, links.items[i], EXTENT_TREE, "a link in a sensitive place");
    if (!has_all_links)
        return error_set(err, "there is too much in %s to find its links; set `protect: false`",
                         place->path);
    return 0;
}

static int add_specs(struct path_scan *scan, struct error *err) {
    AUTO_STRV struct strv paths = {0};
    AUTO_FREE char *config = dirs_path(DIR_CONFIG, "", err);
    AUTO_FREE char *approvals = dirs_path(DIR_STATE, APPROVALS_FOLDER, err);
    if (config == NULL || approvals == NULL)
        return -1;
    if (specset_standing_paths(&paths, err) < 0)
        return -1;
    strv_add(&paths, config);
    strv_add(&paths, approvals);
    for (size_t i = 0; i < paths.len; i++) {
        path_scan_require(scan, paths.items[i], EXTENT_TREE, "which mcp-box obeys");
        path_scan_add_hard_links(scan, paths.items[i]);
    }
    /* A project's spec needs approval again once it changes, so watching a link to it is enough. */
    for (size_t i = 0; i < scan->spec->own_files.len; i++)
        path_scan_add(scan, scan->spec->own_files.items[i]);
    return 0;
}

/* Adds a file that a setting names. If it is absent, watching it is enough, since every run that
 * would use it fails until it exists. */
static int add_named_file(struct path_scan *scan, const char *name, const char *what,
                          struct error *err) {
    if (name == NULL)
        return 0;
    AUTO_FREE char *path = path_absolute(NULL, name, err);
    if (path == NULL)
        return -1;
    if (access(path, F_OK) == 0)
        path_scan_require(scan, path, EXTENT_ENTRIES, what);
    else
        path_scan_add(scan, path);
    return 0;
}

static int add_certificates(struct path_scan *scan, struct error *err) {
    const char *const variables[] = {setting_name(SETTING_CA_BUNDLE), "SSL_CERT_FILE",
                                     "NIX_SSL_CERT_FILE"};
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (add_named_file(scan, env_get(variables[i]), "whose certificates mcp-box trusts", err) <
            0)
            return -1;
    return 0;
}

/* A client starts the mcp-box that is on PATH, which may be a link or another copy. */
static int add_programs(struct path_scan *scan, struct error *err) {
    AUTO_FREE char *own = platform_own_path(err);
    AUTO_FREE char *on_path = program_find("mcp-box", NULL);
    AUTO_FREE char *nix = program_find("nix", NULL);
    if (own == NULL)
        return -1;
    const char *named_nix = setting_text(SETTING_NIX);
    const char *const programs[] = {own, on_path, named_nix != NULL ? named_nix : nix};
    for (size_t i = 0; i < COUNT_OF(programs); i++)
        if (add_named_file(scan, programs[i], "a program that runs on the host", err) < 0)
            return -1;
    return 0;
}

static int add_all(struct path_scan *scan, struct error *err) {
    if (add_specs(scan, err) < 0)
        return -1;
    if (add_certificates(scan, err) < 0)
        return -1;
    if (add_programs(scan, err) < 0)
        return -1;
    return places_each(add_place, scan, err);
}

void path_scan_host(struct path_scan *scan) {
    struct error err;
    if (add_all(scan, &err) < 0)
        scan->gap = err;
}
