/* Nix packages: an image that holds a package's closure and nothing else. */
#include "image/job.h"

#include <unistd.h>

#include "base/text.h"
#include "image/additions.h"
#include "image/load.h"
#include "image/nix_closure.h"
#include "image/progress.h"
#include "image/upload.h"
#include "os/ca_bundle.h"
#include "os/dirs.h"
#include "os/path.h"

#define CA_PATH "etc/ssl/certs/ca-certificates.crt"

static int list_programs(const struct nix_closure *closure, const char *installable,
                         cJSON *metadata, struct error *err) {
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
    AUTO_JTREE cJSON *meta = nix_closure_ask(closure, ask_main, installable, NULL);
    cJSON_AddStringToObject(metadata, "main", jtree_text(meta, "main"));
    return 0;
}

/* Scripts and libraries call these two by their usual paths. */
static int link_if_present(struct tar *tar, const struct nix_closure *closure, const char *link,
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
    const struct nix_closure *closure = context;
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

static int import_root(const struct image_job *job, const struct nix_closure *closure,
                       struct error *err) {
    AUTO_FREE char *search = text_format("ENV PATH=%s/bin:/usr/bin:/bin", closure->result.path);
    AUTO_BUF struct buf path = {0};
    buf_add_str(&path, "/images/create?fromSrc=-");
    engine_add_query(&path, "repo", job->draft);
    /* Podman takes one variable at a time. */
    engine_add_query(&path, "changes", search);
    engine_add_query(&path, "changes", "ENV SSL_CERT_FILE=/" CA_PATH);
    struct upload upload = {.path = &path, .fill = fill_root, .fill_context = closure};
    return upload_send(job->engine, &upload, err);
}

/* As dockerTools names the scripts that print an image. */
static bool is_stream_script(const char *path) {
    const char *name = strchr(strrchr(path, '/'), '-');
    return span_starts(span_of(name), "-stream-") && !path_is_folder(path);
}

int nix_source_build(struct image_job *job, const char *installable, struct error *err) {
    AUTO_NIX_CLOSURE struct nix_closure closure = {0};
    progress_report(PROGRESS_STEP, "building %s with Nix", job->source->text);
    if (nix_closure_begin(&closure, job->engine, err) < 0)
        return -1;
    int built = nix_closure_build(&closure, installable, err);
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
    return import_root(job, &closure, err);
}

/* Its address holds a path of this machine, so only the hash of its contents can be pinned. */
static bool is_local(const char *flake) {
    return flake[0] == '/' || span_starts(span_of(flake), "path:") ||
           strstr(flake, "file:") != NULL;
}

/* The hash of the flake's files; the caller frees it. Determinate Nix leaves it out of `metadata`
 * for a local flake. */
static char *hash_flake(const struct nix_closure *closure, const char *flake, const cJSON *metadata,
                        struct error *err) {
    const char *hash = jtree_text(jtree_get(metadata, "locked"), "narHash");
    AUTO_JTREE cJSON *fetched = NULL;
    if (hash[0] == '\0') {
        fetched = nix_closure_ask(closure, (const char *[]){"flake", "prefetch", NULL}, flake, err);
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
    if (nix_is_store_path(installable)) {
        cJSON_AddStringToObject(job->pin, "path", installable);
        return nix_source_build(job, installable, err);
    }
    const char *attribute = installable + strcspn(installable, "#");
    AUTO_FREE char *named = text_copy(span_between(installable, attribute));
    AUTO_NIX_CLOSURE struct nix_closure closure = {0};
    const char *pinned_url = jtree_text(job->wanted, "url");
    const char *flake = pinned_url[0] != '\0' && !is_local(named) ? pinned_url : named;
    static const char *const describe[] = {"flake", "metadata", "--refresh", NULL};
    if (nix_closure_begin(&closure, job->engine, err) < 0)
        return -1;
    AUTO_JTREE cJSON *metadata = nix_closure_ask(&closure, describe, flake, err);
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
