/* npm and Python packages. Their own package managers do the work, inside the engine's build. */
#include "image/job.h"

#include "base/text.h"
#include "image/additions.h"
#include "image/dockerfile.h"
#include "image/progress.h"
#include "image/read_file.h"
#include "os/platform.h"

#define SKIPPED_NOTED_MAX 5 /* for a hint to name */

/* What goes into the build's context, beside the recipe. */
struct installation {
    struct buf request;
    tar_filler add_project;
    const void *project;
};

static void installation_free(struct installation *installation) {
    buf_free(&installation->request);
}

/* No two requests are the same, so the engine's cache never stands in for an installation. It
 * serves only the steps that come before the request is copied in. */
static int add_nonce(cJSON *request, struct error *err) {
    unsigned char bytes[16];
    if (platform_random(bytes, sizeof bytes, err) < 0)
        return -1;
    AUTO_BUF struct buf nonce = {0};
    text_put_hex(&nonce, bytes, sizeof bytes);
    cJSON_AddStringToObject(request, "nonce", buf_str(&nonce));
    return 0;
}

/* What the user typed travels as data in a file, never in the Dockerfile or a command. */
static int write_request(const struct image_job *job, struct installation *installation,
                         struct error *err) {
    AUTO_JTREE cJSON *request = cJSON_CreateObject();
    if (installation->add_project != NULL)
        cJSON_AddNullToObject(request, "package");
    else
        cJSON_AddStringToObject(request, "package", job->source->package);
    cJSON_AddStringToObject(request, "version", job->source->version);
    jtree_add_strings(request, "with", &job->source->with);
    if (job->source->python != NULL)
        cJSON_AddStringToObject(request, "python", job->source->python);
    cJSON_AddBoolToObject(request, "install_scripts", job->source->install_scripts);
    cJSON_AddRawToObject(request, "pin", job->source->pin != NULL ? job->source->pin : "null");
    cJSON_AddBoolToObject(request, "own_code", job->source->kind == SOURCE_DIR);
    if (add_nonce(request, err) < 0)
        return -1;
    return jtree_print(request, false, &installation->request, err);
}

static int add_files(struct tar *tar, const void *context, struct error *err) {
    const struct installation *installation = context;
    if (tar_add_file(tar, "request.json", buf_view(&installation->request), false, err) < 0)
        return -1;
    if (installation->add_project == NULL)
        return 0;
    return installation->add_project(tar, installation->project, err);
}

static void report_skipped(const cJSON *manifest, cJSON *metadata) {
    AUTO_STRV struct strv names = {0};
    AUTO_BUF struct buf list = {0};
    jtree_read_strings(jtree_get(manifest, "skipped"), &names);
    strv_join(&names, ", ", &list);
    cJSON *noted = cJSON_AddArrayToObject(metadata, "skipped");
    for (size_t i = 0; i < min_size(names.len, SKIPPED_NOTED_MAX); i++)
        jtree_append_string(noted, names.items[i]);
    if (names.len > 0)
        progress_report(PROGRESS_STEP,
                        "did not run the install scripts of %.500s; if the server needs them, "
                        "add --install-scripts",
                        buf_str(&list));
}

static void note_programs(const cJSON *manifest, cJSON *metadata) {
    cJSON_AddStringToObject(metadata, "main", jtree_text(manifest, "main"));
    cJSON_AddTrueToObject(metadata, "has_packages");
    cJSON *programs = cJSON_AddObjectToObject(metadata, "programs");
    const cJSON *program;
    cJSON_ArrayForEach(program, jtree_get(manifest, "programs")) {
        if (program->string != NULL && cJSON_IsString(program))
            cJSON_AddStringToObject(programs, program->string, program->valuestring);
    }
}

int package_source_install(struct image_job *job, const char *recipe_name, tar_filler add_project,
                           const void *project, struct error *err) {
    struct recipe recipe;
    if (recipe_open(recipe_name, &recipe, err) < 0)
        return -1;
    AUTO(installation_free)
    struct installation installation = {.add_project = add_project, .project = project};
    if (write_request(job, &installation, err) < 0)
        return -1;
    AUTO_FREE char *base = additions_prepare_base(job, &recipe, err);
    if (base == NULL)
        return -1;
    progress_report(PROGRESS_STEP, "installing %s%s into an image, with install scripts %s",
                    job->source->kind == SOURCE_DIR ? "the dependencies of " : "",
                    job->source->text, job->source->install_scripts ? "on" : "off");
    bool runs_scripts = job->source->kind == SOURCE_GIT || job->source->install_scripts ||
                        job->source->base != NULL;
    struct dockerfile_options options = {.recipe = &recipe,
                                         .base = base,
                                         .add_files = add_files,
                                         .files = &installation,
                                         .tag = job->draft,
                                         .kind = runs_scripts ? BUILD_SCRIPTS : BUILD_OURS,
                                         .ignores_cache = job->refresh == REFRESH_AFRESH,
                                         .drops_stages = true,
                                         .is_quiet = true};
    if (dockerfile_build(job->engine, &options, err) < 0)
        return -1;
    AUTO_JTREE cJSON *manifest = image_read_manifest(job->engine, job->draft, err);
    if (manifest == NULL)
        return -1;
    report_skipped(manifest, job->metadata);
    if (add_project == NULL)
        cJSON_AddStringToObject(job->pin, "version", jtree_text(manifest, "version"));
    note_programs(manifest, job->metadata);
    return 0;
}

int package_source_make(struct image_job *job, struct error *err) {
    return package_source_install(job, source_kind_name(job->source->kind), NULL, NULL, err);
}
