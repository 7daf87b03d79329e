#include "image/dockerfile.h"

#include "base/text.h"
#include "image/base.h"
#include "image/progress.h"
#include "image/upload.h"
#include "os/ca_bundle.h"

#define STEP_SHOWN_BYTES 90
#define CAUSE_PREFIX "mcp-box cause: " /* how our installers say why they fail */
#define STEP_PREFIX "mcp-box step: "   /* and that they begin something slow */
#define OWN_STEPS_MAX 8                /* a package's script can print that prefix too */

struct build {
    const struct dockerfile_options *options;
    struct buf ca_bundle;
    struct strv stages; /* the ID of each finished stage's image */
    size_t own_steps;
    struct error cause; /* what a failing step said of itself */
};

static void build_free(struct build *build) {
    buf_free(&build->ca_bundle);
    strv_free(&build->stages);
}

static int fill_context(struct tar *tar, const void *context, struct error *err) {
    const struct build *build = context;
    const struct dockerfile_options *options = build->options;
    if (options->recipe != NULL) {
        if (tar_add_file(tar, "ca-bundle.pem", buf_view(&build->ca_bundle), false, err) < 0)
            return -1;
        for (size_t i = 0; i < asset_count; i++)
            if (recipe_includes(options->recipe, &assets[i]) &&
                tar_add_file(tar, assets[i].path, assets[i].bytes, false, err) < 0)
                return -1;
    }
    return options->add_files != NULL ? options->add_files(tar, options->files, err) : 0;
}

static int make_path(const struct dockerfile_options *options,
                     const struct build_settings *settings, struct buf *path, struct error *err) {
    const char *dockerfile = options->recipe != NULL ? options->recipe->dockerfile : "Dockerfile";
    buf_printf(path, "/build?forcerm=1&dockerfile=%s", dockerfile);
    engine_add_query(path, "t", options->tag);
    if (options->ignores_cache)
        engine_add_query(path, "nocache", "1");
    /* Podman does not name the stages that it finishes, but can be told to keep none. */
    if (options->drops_stages)
        engine_add_query(path, "layers", "0");
    if (settings->network != NULL)
        engine_add_query(path, "networkmode", settings->network);
    if (engine_add_json_query(path, "buildargs", settings->arguments, err) < 0)
        return -1;
    return options->labels != NULL ? engine_add_json_query(path, "labels", options->labels, err)
                                   : 0;
}

/* The engine wraps what a step writes to stderr in these. */
static struct span without_colour(struct span text) {
    static const char red[] = "\x1b[91m", plain[] = "\x1b[0m";
    if (span_starts(text, red) && text_ends(text.ptr, plain))
        return span_between(text.ptr + strlen(red), span_end(text) - strlen(plain));
    return text;
}

/* Docker writes "Step 1/3 : RUN", and Podman "STEP 1/3: RUN", after "[1/2] " if there are stages.
 */
static bool is_slow_step(struct span line) {
    bool is_step = span_starts(line, "Step ") || span_starts(line, "STEP ") ||
                   (span_starts(line, "[") && span_contains(line, "] STEP "));
    return is_step && (span_contains(line, ": RUN ") || span_contains(line, ": FROM "));
}

/* Docker's lines about its own containers would hide what the step last said. */
static bool is_bookkeeping(struct span line) {
    return span_starts(line, "---> ") || span_starts(line, "Removing intermediate container ");
}

static void on_event(void *context, const cJSON *event) {
    struct build *build = context;
    const char *stage = jtree_text(jtree_get(event, "aux"), "ID");
    if (stage[0] != '\0' && !strv_has(&build->stages, stage))
        strv_add(&build->stages, stage);
    if (jtree_text(event, "status")[0] != '\0')
        progress_report(PROGRESS_DETAIL, "%s %s", jtree_text(event, "status"),
                        jtree_text(event, "progress"));
    struct span line;
    for (struct span rest = without_colour(span_of(jtree_text(event, "stream")));
         text_split(&rest, '\n', &line);) {
        line = text_trim(line);
        if (span_starts(line, CAUSE_PREFIX))
            error_format(&build->cause, "%.*s", SPAN_ARG(span_skip(line, strlen(CAUSE_PREFIX))));
        else if (span_starts(line, STEP_PREFIX) && build->own_steps++ < OWN_STEPS_MAX)
            progress_report(PROGRESS_STEP, "  %.*s",
                            SPAN_ARG(span_skip(line, strlen(STEP_PREFIX))));
        else if (is_slow_step(line) && !build->options->is_quiet)
            progress_report(PROGRESS_STEP, "  %.*s", SPAN_ARG(span_head(line, STEP_SHOWN_BYTES)));
        else if (line.len > 0 && !is_bookkeeping(line))
            progress_report(PROGRESS_DETAIL, "%.*s", SPAN_ARG(line));
    }
}

/* The classic builder names BuildKit for some of its syntax, and cannot parse the rest. */
static bool needs_buildkit(const char *message) {
    static const char *const signs[] = {"requires BuildKit", "dockerfile parse error",
                                        "failed to parse platform"};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strcasestr(message, signs[i]) != NULL)
            return true;
    return false;
}

static int send_context(const struct engine *engine, const struct build_settings *settings,
                        struct build *build, struct error *err) {
    AUTO_BUF struct buf path = {0};
    if (make_path(build->options, settings, &path, err) < 0)
        return -1;
    struct upload upload = {.path = &path,
                            .fill = fill_context,
                            .fill_context = build,
                            .on_event = on_event,
                            .event_context = build};
    struct error failure;
    if (upload_send(engine, &upload, &failure) == 0)
        return 0;
    if (build->cause.text[0] != '\0')
        failure = build->cause;
    if (needs_buildkit(failure.text))
        failure.kind = ERROR_UNSUPPORTED;
    else if (settings->advice != NULL)
        error_format_fix(&failure, "%s", settings->advice);
    return error_copy(err, &failure);
}

static int add_arguments(const struct engine *engine, const struct dockerfile_options *options,
                         cJSON *arguments, struct error *err) {
    AUTO_FREE char *base = options->base != NULL ? text_copy(span_of(options->base))
                                                 : base_get(engine, options->recipe, NULL,
                                                            options->ignores_cache, err);
    if (base == NULL)
        return -1;
    cJSON_AddStringToObject(arguments, base_argument(options->recipe), base);
    if (options->folder != NULL)
        cJSON_AddStringToObject(arguments, "FOLDER", options->folder);
    return 0;
}

int dockerfile_build(const struct engine *engine, const struct dockerfile_options *options,
                     struct error *err) {
    AUTO(build_free) struct build build = {.options = options};
    if (options->recipe != NULL && ca_bundle_read_for_builds(&build.ca_bundle, err) < 0)
        return -1;
    struct engine_info info;
    if (engine_info_read(engine, &info, err) < 0)
        return -1;
    AUTO_BUILD_SETTINGS struct build_settings settings = {0};
    build_settings_read(engine, &info, options->kind, &settings);
    if (options->recipe != NULL && add_arguments(engine, options, settings.arguments, err) < 0)
        return -1;
    int result = send_context(engine, &settings, &build, err);
    size_t kept = result == 0 ? 1 : 0; /* the last stage is the image itself */
    for (size_t i = 0; options->drops_stages && i + kept < build.stages.len; i++)
        image_untag(engine, build.stages.items[i]);
    return result;
}
