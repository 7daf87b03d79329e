#include "image/dir_source.h"

#include <unistd.h>

#include "base/text.h"
#include "image/job.h"
#include "image/own_node.h"
#include "image/progress.h"
#include "os/ca_bundle.h"
#include "os/path.h"
#include "spec/own_start.h"

#define PINNED_DIGITS 16

static const char *const recipes[] = {
    [LANGUAGE_PROGRAM] = "program", [LANGUAGE_NODE] = "npm", [LANGUAGE_PYTHON] = "pypi"};

static struct digest digest_of(const struct source *source, const struct own_code *code) {
    struct digest digest = own_start_digest(source, code);
    digest.hex[PINNED_DIGITS] = '\0';
    return digest;
}

int dir_source_identify(const struct source *source, struct digest *digest, const char **recipe,
                        struct error *err) {
    AUTO_OWN_CODE struct own_code code = {0};
    if (own_code_read(source, &code, err) < 0)
        return -1;
    *digest = digest_of(source, &code);
    if (recipe != NULL)
        *recipe = recipes[code.language];
    return 0;
}

int dir_source_command(const struct spec *spec, struct strv *command, const char **folder,
                       struct error *err) {
    AUTO_OWN_CODE struct own_code code = {0};
    if (own_code_read(&spec->source, &code, err) < 0)
        return -1;
    bool has_workspace = mounts_with_target(&spec->mounts, WORKSPACE_TARGET) != NULL;
    *folder = has_workspace || code.is_alone ? NULL : CODE_TARGET;
    strv_add_all(command, &spec->command);
    if (command->len == 0 && own_start_command(&spec->source, &code, &spec->args, command, err) < 0)
        return -1;
    strv_add_all(command, &spec->args);
    return 0;
}

/* Without a package.json nothing is installed, so the modules that are there are all it has. */
void dir_source_cover_modules(const struct spec *spec, struct image *image) {
    const struct mount *code = mounts_with_target(&spec->mounts, CODE_TARGET);
    if (spec->source.kind != SOURCE_DIR || code == NULL)
        return;
    AUTO_FREE char *package = path_tidy(code->source, "package.json");
    AUTO_FREE char *modules = path_tidy(code->source, "node_modules");
    if (access(package, F_OK) == 0 && path_is_folder(modules) && !path_is_link(modules))
        strv_add(&image->volumes, CODE_TARGET "/node_modules");
}

static int add_manifests(struct tar *tar, const void *context, struct error *err) {
    const struct own_code *code = context;
    for (size_t i = 0; i < code->manifest_count; i++) {
        AUTO_FREE char *path = text_format("source/%s", code->manifests[i].name);
        struct span contents = own_code_manifest(code, code->manifests[i].name);
        if (tar_add_file(tar, path, contents, false, err) < 0)
            return -1;
    }
    return 0;
}

static int add_roots(struct tar *tar, const void *context, struct error *err) {
    (void)context;
    AUTO_BUF struct buf roots = {0};
    if (ca_bundle_read_system(&roots, err) < 0)
        return -1;
    return tar_add_file(tar, "source/roots.pem", buf_view(&roots), false, err);
}

/* Tools for developers, such as a linter from git, must not keep the server from starting. */
static int install_node(struct image_job *job, const struct own_code *code, struct error *err) {
    struct own_node project = {.code = code, .runner = own_start_runner(job->source, code)};
    project.has_dev = own_node_wants_dev(code);
    struct error cause;
    const char *recipe = recipes[LANGUAGE_NODE];
    if (package_source_install(job, recipe, own_node_add_files, &project, &cause) == 0)
        return 0;
    if (!project.has_dev)
        return error_copy(err, &cause);
    progress_report(PROGRESS_STEP, "%.*s; trying without its devDependencies",
                    SPAN_ARG(error_cause(&cause)));
    project.has_dev = false;
    return package_source_install(job, recipe, own_node_add_files, &project, err);
}

int dir_source_make(struct image_job *job, struct error *err) {
    AUTO_OWN_CODE struct own_code code = {0};
    if (own_code_read(job->source, &code, err) < 0)
        return -1;
    struct digest digest = digest_of(job->source, &code);
    if (job->wanted != NULL && strcmp(jtree_text(job->wanted, PIN_MANIFESTS), digest.hex) != 0)
        return error_set(err, "its dependencies have changed since it was locked; to accept that, "
                              "run `mcp-box lock`");
    cJSON_AddStringToObject(job->pin, PIN_MANIFESTS, digest.hex);
    if (code.language == LANGUAGE_NODE)
        return install_node(job, &code, err);
    return package_source_install(job, recipes[code.language],
                                  code.language == LANGUAGE_PYTHON ? add_manifests : add_roots,
                                  &code, err);
}
