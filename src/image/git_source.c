/* Git repositories, built in the first way that their files allow. */
#include "image/job.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"
#include "image/clone.h"
#include "image/dockerfile.h"
#include "image/heredoc.h"
#include "image/metadata.h"
#include "image/nix.h"
#include "image/progress.h"
#include "spec/image_options.h"

#define DOCKERFILE_MAX_BYTES MIB /* a larger one goes to the engine unread */

static int add_at_top(struct tar *tar, const void *clone, struct error *err) {
    return clone_add_files(clone, tar, "", err);
}

static int add_under_source(struct tar *tar, const void *clone, struct error *err) {
    return clone_add_files(clone, tar, "source/", err);
}

/* Nix is handed an archive, since it would run git, with the user's settings, on a repository. */
static int from_flake(struct image_job *job, const struct clone *clone, struct error *err) {
    AUTO_FREE char *nix = nix_find(err);
    if (nix == NULL)
        return IMAGE_UNAVAILABLE;
    AUTO_FREE char *path = text_format("%s/flake.tar", clone->scratch);
    AUTO_FD int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return error_errno(err, "cannot create %s", path);
    if (tar_stream(file, add_under_source, clone, err) < 0)
        return -1;
    AUTO_FREE char *url = text_format("file://%s", path);
    return nix_source_build(job, url, err);
}

/* A Dockerfile that cannot be read has none here; sending it reports why. */
static bool dockerfile_has_heredoc(const struct clone *clone) {
    const git_oid *id = git_tree_entry_id(git_tree_entry_byname(clone->tree, "Dockerfile"));
    git_odb *store;
    if (git_repository_odb(&store, clone->repository) < 0)
        return false;
    size_t size;
    git_object_t type;
    git_odb_object *file;
    bool has_one = false;
    if (git_odb_read_header(&size, &type, store, id) == 0 && size <= DOCKERFILE_MAX_BYTES &&
        git_odb_read(&file, store, id) == 0) {
        has_one =
            heredoc_is_in((struct span){git_odb_object_data(file), git_odb_object_size(file)});
        git_odb_object_free(file);
    }
    git_odb_free(store);
    return has_one;
}

static int pass_over_dockerfile(const char *reason, struct error *err) {
    error_format(err,
                 "the engine's classic builder cannot build it (%.500s); to use that "
                 "Dockerfile, run `docker build -t NAME` on it, and then use image:NAME",
                 reason);
    return IMAGE_UNAVAILABLE;
}

/* Labelled at once, since building on the image later would set off its ONBUILD steps. */
static int from_dockerfile(struct image_job *job, const struct clone *clone, struct error *err) {
    if (!engine_is_podman(job->engine) && dockerfile_has_heredoc(clone))
        return pass_over_dockerfile("it has a here-document", err);
    AUTO_JTREE cJSON *labels = image_metadata_labels(job->metadata);
    struct dockerfile_options options = {.add_files = add_at_top,
                                         .files = clone,
                                         .tag = job->draft,
                                         .labels = labels,
                                         .ignores_cache = job->refresh == REFRESH_AFRESH,
                                         .kind = BUILD_FOREIGN};
    struct error cause;
    if (dockerfile_build(job->engine, &options, &cause) < 0)
        return cause.kind == ERROR_UNSUPPORTED ? pass_over_dockerfile(cause.text, err)
                                               : error_copy(err, &cause);
    job->needs_no_label = true;
    return 0;
}

static int from_package_json(struct image_job *job, const struct clone *clone, struct error *err) {
    return package_source_install(job, "npm", add_under_source, clone, err);
}

static int from_pyproject(struct image_job *job, const struct clone *clone, struct error *err) {
    return package_source_install(job, "pypi", add_under_source, clone, err);
}

static const struct {
    const char *file;
    /* Returns 0, IMAGE_UNAVAILABLE to let the next way be tried, or -1. */
    int (*build)(struct image_job *job, const struct clone *clone, struct error *err);
    bool is_installed; /* by our recipe, which takes packages and a base */
} ways[] = {
    {"flake.nix", from_flake, false},
    {"Dockerfile", from_dockerfile, false},
    {"package.json", from_package_json, true},
    {"pyproject.toml", from_pyproject, true},
};

/* The one file that a lock or `build_from` lets it be built from, or NULL. */
static const char *chosen_file(const struct image_job *job) {
    const char *path = job->source->build_from;
    if (job->wanted != NULL)
        return jtree_text(job->wanted, "build");
    const char *slash = path != NULL ? strrchr(path, '/') : NULL;
    return slash != NULL ? slash + 1 : path;
}

static int refuse_repository(const char *chosen, bool has_to_be_installed, struct error *err) {
    if (has_to_be_installed)
        return error_set(err,
                         "--package, --base, --with and --python need a build from package.json "
                         "or pyproject.toml, and %s",
                         chosen != NULL ? "the file that --build-from or the lock names is none "
                                          "that it has"
                                        : "the repository's top folder has neither");
    return error_set(err, "the repository's top folder has no %s to build it from",
                     chosen != NULL ? chosen
                                    : "flake.nix, Dockerfile, package.json or pyproject.toml");
}

static int build(struct image_job *job, const struct clone *clone, struct error *err) {
    const struct source *source = job->source;
    const char *chosen = chosen_file(job);
    bool has_to_be_installed =
        source_has_additions(source) || source->with.len > 0 || source->python != NULL;
    int result = IMAGE_UNAVAILABLE;
    const char *tried = NULL;
    for (size_t i = 0; result == IMAGE_UNAVAILABLE && i < COUNT_OF(ways); i++) {
        if (!clone_has(clone, ways[i].file) || (has_to_be_installed && !ways[i].is_installed) ||
            (chosen != NULL && strcmp(chosen, ways[i].file) != 0))
            continue;
        if (tried != NULL)
            progress_report(PROGRESS_STEP, "cannot use its %s: %s", tried, error_text(err));
        tried = ways[i].file;
        progress_report(PROGRESS_STEP, "building commit %.12s from its %s", clone->commit, tried);
        cJSON_DeleteItemFromObjectCaseSensitive(job->pin, "build");
        cJSON_AddStringToObject(job->pin, "build", tried);
        result = ways[i].build(job, clone, err);
    }
    return tried != NULL ? result : refuse_repository(chosen, has_to_be_installed, err);
}

int git_source_make(struct image_job *job, struct error *err) {
    bool is_locked = job->wanted != NULL;
    const char *revision = is_locked ? jtree_text(job->wanted, "commit") : job->source->version;
    AUTO(clone_close) struct clone clone = {0};
    if (clone_open(&clone, job->source->package, revision, err) < 0)
        return -1;
    if (is_locked && strcmp(clone.commit, revision) != 0)
        return error_set(err, "'%s' in the lock is not a commit's full hash", revision);
    cJSON_AddStringToObject(job->pin, "commit", clone.commit);
    const char *path = job->source->build_from;
    const char *slash = path != NULL ? strrchr(path, '/') : NULL;
    AUTO_FREE char *folder = slash != NULL ? text_copy(span_between(path, slash)) : NULL;
    if (folder != NULL && clone_enter(&clone, folder, err) < 0)
        return -1;
    return build(job, &clone, err);
}
