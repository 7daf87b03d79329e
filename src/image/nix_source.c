/* Nix packages: an image that holds a package's closure and nothing else. */
#include "image/job.h"

#include <unistd.h>

#include "base/text.h"
#include "image/additions.h"
#include "image/load.h"
#include "image/nix.h"
#include "image/nix_host.h"
#include "image/progress.h"
#include "image/upload.h"
#include "os/ca_bundle.h"
#include "os/dirs.h"
#include "os/path.h"

#define CA_PATH "etc/ssl/certs/ca-certificates.crt"

struct closure {
    const struct image_job *job;
    const char *system;  /* the engine's */
    bool is_foreign;     /* that is not Nix's own system */
    struct strv options; /* for every call of Nix */
    struct nix_result result;
    struct strv paths;
};

#define AUTO_CLOSURE AUTO(closure_free)

static void closure_free(struct closure *closure) {
    strv_free(&closure->options);
    nix_result_free(&closure->result);
    strv_free(&closure->paths);
}

/* A flake's nixConfig can name caches, keys and hooks. Nix also accepts whatever the user once
 * told it to remember, so it gets a data folder that remembers nothing. */
static int closure_begin(struct closure *closure, struct error *err) {
    const char *system = nix_system(closure->job->engine, err);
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

/* `command` ends in NULL. The caller deletes the answer; NULL on failure. */
static cJSON *ask_nix(const struct closure *closure, const char *const *command,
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

static bool is_store_path(const char *installable) {
    return installable[0] == '/' && strstr(installable, "/nix/store/") != NULL &&
           strchr(installable, '#') == NULL;
}

/* For another system than Nix's own, the derivation is found first, and then built by its path
 * without --system, so that Nix hands it to a builder. */
static int build(struct closure *closure, const char *installable, struct error *err) {
    if (!closure->is_foreign || is_store_path(installable))
        return nix_build(installable, &closure->options, &closure->result, err);
    AUTO_JTREE cJSON *plan =
        ask_nix(closure, (const char *[]){"build", "--dry-run", NULL}, installable, err);
    if (plan == NULL)
        return IMAGE_UNAVAILABLE;
    const char *derivation = jtree_text(cJSON_GetArrayItem(plan, 0), "drvPath");
    const cJSON *output = nix_main_output(plan);
    if (derivation[0] != '/' || output == NULL)
        return error_set(err, "Nix named no derivation for %s", installable);
    AUTO_FREE char *exact = text_format("%s^%s", derivation, output->string);
    return nix_build(exact, &closure->options, &closure->result, err);
}

static int list_programs(const struct closure *closure, const char *installable, cJSON *metadata,
                         struct error *err) {
    AUTO_FREE char *folder = text_format("%s/bin", closure->result.path);
    AUTO_STRV struct strv names = {0};
    if (access(folder, F_OK) == 0 && dirs_list(folder, "", &names, err) < 0)
        return -1;
    cJSON *programs = cJSON_AddObjectToObject(metadata, "programs");
    for (size_t i = 0; i < names.len; i++)
        cJSON_AddStringToObject(programs, names.items[i], names.items[i]); /* found through PATH */
    if (names.len < 2)
        return 0;
    static const char *const ask_main[] = {
        "eval", "--apply", "p: { main = p.meta.mainProgram or p.pname or \"\"; }", NULL};
    /* This fails for a store path, which has nothing to evaluate. Then the user chooses. */
    AUTO_JTREE cJSON *meta = ask_nix(closure, ask_main, installable, NULL);
    cJSON_AddStringToObject(metadata, "main", jtree_text(meta, "main"));
    return 0;
}

/* Scripts and libraries call these two by their usual paths. */
static int link_if_present(struct tar *tar, const struct closure *closure, const char *link,
                           const char *program, struct error *err) {
    for (size_t i = 0; i < closure->paths.len; i++) {
        AUTO_FREE char *target = text_format("%s/bin/%s", closure->paths.items[i], program);
        if (access(target, X_OK) == 0)
            return tar_add_link(tar, link, target, err);
    }
    return 0;
}

static int add_etc(struct tar *tar, struct error *err) {
    AUTO_BUF struct buf trusted = {0};
    if (ca_bundle_read_system(&trusted, err) < 0)
        return -1;
    if (tar_add_file(tar, CA_PATH, buf_view(&trusted), false, err) < 0)
        return -1;
    if (tar_add_link(tar, "etc/passwd", "/run/mcp-box/passwd", err) < 0)
        return -1;
    return tar_add_link(tar, "etc/group", "/run/mcp-box/group", err);
}

static int add_zones(struct tar *tar, struct error *err) {
    AUTO_FREE char *zones = additions_find_zones();
    if (zones == NULL)
        return 0;
    if (strcmp(zones, ZONES_PATH) != 0 && tar_add_link(tar, &ZONES_PATH[1], zones, err) < 0)
        return -1;
    return tar_add_disk(tar, zones, err);
}

static int fill_root(struct tar *tar, const void *context, struct error *err) {
    static const char *const folders[] = {"bin", "etc",     "etc/ssl",  "etc/ssl/certs",
                                          "usr", "usr/bin", "usr/share"};
    const struct closure *closure = context;
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (tar_add_folder(tar, folders[i], err) < 0)
            return -1;
    if (add_etc(tar, err) < 0)
        return -1;
    if (add_zones(tar, err) < 0)
        return -1;
    if (link_if_present(tar, closure, "usr/bin/env", "env", err) < 0)
        return -1;
    if (link_if_present(tar, closure, "bin/sh", "sh", err) < 0)
        return -1;
    for (size_t i = 0; i < closure->paths.len; i++)
        if (tar_add_disk(tar, closure->paths.items[i], err) < 0)
            return -1;
    return 0;
}

static int import_root(const struct closure *closure, struct error *err) {
    AUTO_FREE char *search = text_format("ENV PATH=%s/bin:/usr/bin:/bin", closure->result.path);
    AUTO_BUF struct buf path = {0};
    buf_add_str(&path, "/images/create?fromSrc=-");
    engine_add_query(&path, "repo", closure->job->draft);
    /* Podman takes one variable at a time. */
    engine_add_query(&path, "changes", search);
    engine_add_query(&path, "changes", "ENV SSL_CERT_FILE=/" CA_PATH);
    struct upload upload = {.path = &path, .fill = fill_root, .fill_context = closure};
    return upload_send(closure->job->engine, &upload, err);
}

/* As dockerTools names the scripts that print an image. */
static bool is_stream_script(const char *path) {
    const char *name = strchr(strrchr(path, '/'), '-');
    return span_starts(span_of(name), "-stream-") && !path_is_folder(path);
}

int nix_source_build(struct image_job *job, const char *installable, struct error *err) {
    AUTO_CLOSURE struct closure closure = {.job = job};
    progress_report(PROGRESS_STEP, "building %s with Nix", job->source->text);
    if (closure_begin(&closure, err) < 0)
        return -1;
    int built = build(&closure, installable, err);
    if (built < 0)
        return built;
    const char *result = closure.result.path;
    if (is_stream_script(result))
        return error_set(err, "its result is a stream script, which is never run on the host; name "
                              "the image's tarball, such as #default.tarball with lib.mkImage");
    /* load_file would run one that is executable. */
    if (!path_is_folder(result) && access(result, X_OK) < 0)
        return load_file(job->engine, result, job->draft, "nix", err);
    if (nix_list_closure(result, &closure.paths, err) < 0)
        return -1;
    if (list_programs(&closure, installable, job->metadata, err) < 0)
        return -1;
    progress_report(PROGRESS_STEP, "loading its closure of %zu store paths", closure.paths.len);
    return import_root(&closure, err);
}

static int add_package(const struct image_job *job, const char *installable,
                       struct nix_packages *packages, struct error *err) {
    AUTO_CLOSURE struct closure closure = {.job = job};
    progress_report(PROGRESS_STEP, "building %s with Nix", installable);
    if (closure_begin(&closure, err) < 0)
        return -1;
    if (build(&closure, installable, err) < 0)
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

int nix_packages_build(const struct image_job *job, const struct strv *installables,
                       struct nix_packages *packages, struct error *err) {
    for (size_t i = 0; i < installables->len; i++)
        if (add_package(job, installables->items[i], packages, err) < 0)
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

/* Its address holds a path of this machine, so only the hash of its contents can be pinned. */
static bool is_local(const char *flake) {
    return flake[0] == '/' || span_starts(span_of(flake), "path:") ||
           strstr(flake, "file:") != NULL;
}

/* The hash of the flake's files; the caller frees it. Determinate Nix leaves it out of `metadata`
 * for a local flake. */
static char *hash_flake(const struct closure *closure, const char *flake, const cJSON *metadata,
                        struct error *err) {
    const char *hash = jtree_text(jtree_get(metadata, "locked"), "narHash");
    AUTO_JTREE cJSON *fetched = NULL;
    if (hash[0] == '\0') {
        fetched = ask_nix(closure, (const char *[]){"flake", "prefetch", NULL}, flake, err);
        if (fetched == NULL)
            return NULL;
        hash = jtree_text(fetched, "hash");
    }
    if (hash[0] == '\0') {
        error_format(err, "Nix gave no hash of %s, so it cannot be pinned", flake);
        return NULL;
    }
    return text_copy(span_of(hash));
}

/* Older locks can hold an empty hash. We accept that only if the lock has the flake's address,
 * because that names a revision. */
static int check_hash(const cJSON *wanted, const char *hash, struct error *err) {
    const char *locked = cJSON_GetStringValue(jtree_get(wanted, "narHash"));
    if (jtree_get(wanted, "narHash") == NULL)
        return 0;
    if (locked == NULL || locked[0] == '\0') {
        if (jtree_text(wanted, "url")[0] != '\0')
            return 0;
        return error_set(err, "the lock has no hash of the flake; run `mcp-box lock --update`");
    }
    if (strcmp(hash, locked) != 0)
        return error_set(err, "the flake is not the one that was locked; if you changed it, run "
                              "`mcp-box lock --update`");
    return 0;
}

int nix_source_make(struct image_job *job, struct error *err) {
    const char *installable = job->source->package;
    if (is_store_path(installable)) {
        cJSON_AddStringToObject(job->pin, "path", installable);
        return nix_source_build(job, installable, err);
    }
    const char *attribute = installable + strcspn(installable, "#");
    AUTO_FREE char *named = text_format("%.*s", (int)(attribute - installable), installable);
    AUTO_CLOSURE struct closure closure = {.job = job};
    const char *pinned_url = jtree_text(job->wanted, "url");
    const char *flake = pinned_url[0] != '\0' && !is_local(named) ? pinned_url : named;
    static const char *const describe[] = {"flake", "metadata", "--refresh", NULL};
    if (closure_begin(&closure, err) < 0)
        return -1;
    AUTO_JTREE cJSON *metadata = ask_nix(&closure, describe, flake, err);
    if (metadata == NULL)
        return -1;
    AUTO_FREE char *hash = hash_flake(&closure, flake, metadata, err);
    if (hash == NULL || check_hash(job->wanted, hash, err) < 0)
        return -1;
    const char *locked_url = jtree_text(metadata, "url");
    bool has_address = !is_local(named) && !is_local(locked_url);
    if (has_address)
        cJSON_AddStringToObject(job->pin, "url", locked_url);
    cJSON_AddStringToObject(job->pin, "narHash", hash);
    AUTO_FREE char *exact = text_format("%s%s", has_address ? locked_url : named, attribute);
    return nix_source_build(job, exact, err);
}
