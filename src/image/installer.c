/* npm and Python packages. Their own package managers do the work, inside the engine's build. */
#include "image/job.h"

#include <stdio.h>

#include "base/text.h"
#include "image/bases.h"
#include "image/dockerfile.h"
#include "image/progress.h"
#include "image/read_file.h"
#include "os/platform.h"

struct installation {
    const struct job *job;
    const struct tree *project;
    struct recipe recipe;
    struct buf request;
    struct buf ca_bundle;
};

static void installation_free(struct installation *installation) {
    buf_free(&installation->request);
    buf_free(&installation->ca_bundle);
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
    return buf_check(&nonce, err);
}

/* What the user typed travels as data in a file, never in the Dockerfile or a command. */
static int write_request(struct installation *installation, struct error *err) {
    const struct job *job = installation->job;
    AUTO_JTREE cJSON *request = cJSON_CreateObject();
    if (installation->project != NULL)
        cJSON_AddNullToObject(request, "package");
    else
        cJSON_AddStringToObject(request, "package", job->source->package);
    cJSON_AddStringToObject(request, "version", job->source->version);
    cJSON_AddBoolToObject(request, "install_scripts", job->source->install_scripts);
    cJSON_AddRawToObject(request, "pin", job->source->pin != NULL ? job->source->pin : "null");
    if (add_nonce(request, err) < 0)
        return -1;
    return jtree_print(request, false, &installation->request, err);
}

static int fill_context(struct tarball *tarball, void *context, struct error *err) {
    const struct installation *installation = context;
    const struct tree *project = installation->project;
    for (size_t i = 0; i < asset_count; i++)
        if (recipe_includes(&installation->recipe, &assets[i]) &&
            tarball_add_file(tarball, assets[i].path, assets[i].bytes, false, err) < 0)
            return -1;
    if (tarball_add_file(tarball, "request.json", buf_view(&installation->request), false, err) <
            0 ||
        tarball_add_file(tarball, "ca-bundle.pem", buf_view(&installation->ca_bundle), false, err) <
            0)
        return -1;
    return project != NULL ? project->add(tarball, project->context, "source/", err) : 0;
}

static int send_context(struct engine_call *body, void *context, struct error *err) {
    const struct installation *installation = context;
    char dockerfile[sizeof installation->recipe.name + 32];
    snprintf(dockerfile, sizeof dockerfile, "images/%s/Dockerfile", installation->recipe.name);
    const struct job *job = installation->job;
    bool runs_scripts = installation->project != NULL || job->source->install_scripts;
    struct dockerfile_options order = {.dockerfile = dockerfile,
                                       .tag = job->draft,
                                       .kind = runs_scripts ? BUILD_SCRIPTS : BUILD_OURS,
                                       .ignores_cache = job->refresh == REFRESH_AFRESH,
                                       .drops_stages = true,
                                       .is_quiet = true};
    return dockerfile_send(job->engine, &order, body, err);
}

static void report_skipped(const cJSON *manifest) {
    AUTO_STRV struct strv names = {0};
    AUTO_BUF struct buf list = {0};
    jtree_read_strings(jtree_get(manifest, "skipped"), &names);
    strv_join(&names, ", ", &list);
    if (names.len > 0)
        progress_report(PROGRESS_STEP,
                        "did not run the install scripts of %.500s; if the server needs them, "
                        "add --install-scripts",
                        buf_str(&list));
}

int installer_make(struct job *job, const char *recipe, const struct tree *project,
                   struct error *err) {
    AUTO(installation_free) struct installation installation = {.job = job, .project = project};
    if (recipe_open(recipe, &installation.recipe, err) < 0 ||
        write_request(&installation, err) < 0 ||
        build_settings_read_ca_bundle(&installation.ca_bundle, err) < 0)
        return -1;
    progress_report(PROGRESS_STEP, "installing %s into an image, with install scripts %s",
                    job->source->text, job->source->install_scripts ? "on" : "off");
    if (bases_get(job->engine, &installation.recipe, job->refresh == REFRESH_AFRESH, err) < 0 ||
        tarball_send(fill_context, send_context, &installation, err) < 0)
        return -1;
    AUTO_JTREE cJSON *manifest = image_read_manifest(job->engine, job->draft, err);
    if (manifest == NULL)
        return -1;
    report_skipped(manifest);
    if (project == NULL)
        cJSON_AddStringToObject(job->pin, "version", jtree_text(manifest, "version"));
    cJSON_AddStringToObject(job->metadata, "main", jtree_text(manifest, "main"));
    cJSON_AddTrueToObject(job->metadata, "has_packages");
    cJSON *programs = cJSON_AddObjectToObject(job->metadata, "programs");
    const cJSON *program;
    cJSON_ArrayForEach(program, jtree_get(manifest, "programs")) {
        if (program->string != NULL && cJSON_IsString(program))
            cJSON_AddStringToObject(programs, program->string, program->valuestring);
    }
    return 0;
}
