/* Git repositories, built in the first way that their files allow. */
#include "image/job.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"
#include "image/clone.h"
#include "image/dockerfile.h"
#include "image/heredoc.h"
#include "image/nix.h"
#include "image/progress.h"

#define DOCKERFILE_MAX_BYTES MIB /* a larger one goes to the engine unread */

struct project {
    struct job *job;
    struct clone clone;
    const char *prefix;
};

static int fill_files(struct tarball *tarball, void *context, struct error *err) {
    const struct project *project = context;
    return clone_add_files(tarball, &project->clone, project->prefix, err);
}

/* Nix is handed an archive, since it would run git, with the user's settings, on a repository. */
static int from_flake(struct project *project, struct error *err) {
    AUTO_FREE char *nix = nix_find(err);
    if (nix == NULL)
        return IMAGE_UNAVAILABLE;
    AUTO_FREE char *path = text_format("%s/flake.tar", project->clone.scratch);
    if (path == NULL)
        return error_no_memory(err);
    AUTO_FD int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return error_errno(err, "cannot create %s", path);
    project->prefix = "source/";
    AUTO_FREE char *url = text_format("file://%s", path);
    if (url == NULL)
        return error_no_memory(err);
    if (tarball_write(file, fill_files, project, err) < 0)
        return -1;
    return closure_make(project->job, url, err);
}

static int send_files(struct engine_call *body, void *context, struct error *err) {
    const struct job *job = ((struct project *)context)->job;
    AUTO_JTREE cJSON *labels = job_labels(job);
    struct dockerfile_options order = {.dockerfile = "Dockerfile",
                                       .tag = job->draft,
                                       .labels = labels,
                                       .ignores_cache = job->refresh == REFRESH_AFRESH,
                                       .kind = BUILD_FOREIGN};
    return dockerfile_send(job->engine, &order, body, err);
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
static int from_dockerfile(struct project *project, struct error *err) {
    if (!engine_is_podman(project->job->engine) && dockerfile_has_heredoc(&project->clone))
        return pass_over_dockerfile("it has a here-document", err);
    project->prefix = "";
    if (tarball_send(fill_files, send_files, project, err) < 0)
        return dockerfile_needs_buildkit(error_text(err))
                   ? pass_over_dockerfile(error_text(err), err)
                   : -1;
    project->job->needs_no_label = true;
    return 0;
}

static int from_package_json(struct project *project, struct error *err) {
    return installer_make(project->job, "npm", &(struct tree){clone_add_files, &project->clone},
                          err);
}

static int from_pyproject(struct project *project, struct error *err) {
    return installer_make(project->job, "pypi", &(struct tree){clone_add_files, &project->clone},
                          err);
}

static const struct {
    const char *file;
    int (*build)(struct project *project, struct error *err);
} ways[] = {
    {"flake.nix", from_flake},
    {"Dockerfile", from_dockerfile},
    {"package.json", from_package_json},
    {"pyproject.toml", from_pyproject},
};

static int build(struct project *project, struct error *err) {
    struct job *job = project->job;
    const char *locked_way = jtree_text(job->wanted, "build");
    int result = IMAGE_UNAVAILABLE;
    const char *tried = NULL;
    for (size_t i = 0; result == IMAGE_UNAVAILABLE && i < COUNT_OF(ways); i++) {
        if (!clone_has(&project->clone, ways[i].file) ||
            (job->wanted != NULL && strcmp(locked_way, ways[i].file) != 0))
            continue;
        if (tried != NULL)
            progress_report(PROGRESS_STEP, "cannot use its %s: %s", tried, error_text(err));
        tried = ways[i].file;
        progress_report(PROGRESS_STEP, "building commit %.12s from its %s", project->clone.commit,
                        tried);
        cJSON_DeleteItemFromObjectCaseSensitive(job->pin, "build");
        cJSON_AddStringToObject(job->pin, "build", tried);
        result = ways[i].build(project, err);
    }
    if (tried != NULL)
        return result;
    return error_set(err, "the repository's top folder has no %s to build it from",
                     job->wanted != NULL ? locked_way
                                         : "flake.nix, Dockerfile, package.json or pyproject.toml");
}

int repository_make(struct job *job, struct error *err) {
    const char *locked = jtree_text(job->wanted, "commit");
    struct project project = {.job = job};
    int result = clone_open(&project.clone, job->source->package,
                            job->wanted != NULL ? locked : job->source->version, err);
    if (result == 0 && job->wanted != NULL && strcmp(project.clone.commit, locked) != 0)
        result = error_set(err, "'%s' in the lock is not a commit's full hash", locked);
    if (result == 0) {
        cJSON_AddStringToObject(job->pin, "commit", project.clone.commit);
        result = build(&project, err);
    }
    clone_close(&project.clone);
    return result;
}
