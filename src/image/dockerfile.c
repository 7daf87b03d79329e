#include "image/dockerfile.h"

#include "base/text.h"
#include "image/image.h"
#include "image/progress.h"
#include "image/pull.h"
#include "image/upload.h"
#include "os/ca_bundle.h"
#include "os/settings.h"
#include "spec/reference.h"

#define STEP_SHOWN_BYTES 90
#define CAUSE_PREFIX "mcp-box cause: " /* how our installers say why they fail */

struct build {
    const struct dockerfile_options *options;
    struct buf ca_bundle;
    struct strv stages; /* the ID of each finished stage's image */
    struct error cause; /* what a failing step said of itself */
};

/* A Dockerfile of ours names its usual base behind `line`. The setting chooses another. */
static const struct {
    const char *line;
    enum setting_id setting;
} bases[] = {
    {"ARG BASE_DEBIAN=", SETTING_BASE_DEBIAN},
    {"ARG BASE_NODE=", SETTING_BASE_NODE},
    {"ARG BASE_PYTHON=", SETTING_BASE_PYTHON},
};

static int get_base(const struct engine *engine, const char *base, bool afresh, struct error *err) {
    struct reference parts;
    /* An engine knows more forms of name than we do, so such a one is left to its build. */
    if (reference_parse(base, &parts, NULL) < 0)
        return 0;
    AUTO_IMAGE struct image image = {0};
    int found = afresh ? 0 : image_find(engine, base, &image, err);
    if (found != 0)
        return found < 0 ? -1 : 0;
    return pull_image(engine, base, NULL, err) < 0 ? -1 : 0;
}

static int get_if_declared(const struct engine *engine, struct span line, bool afresh,
                           struct error *err) {
    for (size_t i = 0; i < COUNT_OF(bases); i++) {
        if (!span_starts(line, bases[i].line))
            continue;
        AUTO_FREE char *usual = text_copy(span_skip(line, strlen(bases[i].line)));
        const char *chosen = setting_text(bases[i].setting);
        const char *base = chosen != NULL ? chosen : usual;
        if (get_base(engine, base, afresh && chosen == NULL, err) < 0)
            return error_wrap(err, "cannot get the base %.200s (%s names another)", base,
                              setting_name(bases[i].setting));
    }
    return 0;
}

/* Pulls each base of the recipe that the engine lacks; with `afresh`, also each that the user did
 * not choose. A build would pull them too, but never with the user's Docker login.
 * Runs in the worker. */
static int get_bases(const struct engine *engine, const struct recipe *recipe, bool afresh,
                     struct error *err) {
    const struct asset *dockerfile = asset_find(recipe->dockerfile);
    if (dockerfile == NULL)
        return error_set(err, "this binary has no %s", recipe->dockerfile);
    struct span line;
    for (struct span rest = dockerfile->bytes; text_split(&rest, '\n', &line);)
        if (get_if_declared(engine, line, afresh, err) < 0)
            return -1;
    return 0;
}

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
        else if (is_slow_step(line) && !build->options->is_quiet)
            progress_report(PROGRESS_STEP, "  %.*s", SPAN_ARG(span_head(line, STEP_SHOWN_BYTES)));
        else if (line.len > 0)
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

int dockerfile_build(const struct engine *engine, const struct dockerfile_options *options,
                     struct error *err) {
    AUTO(build_free) struct build build = {.options = options};
    if (options->recipe != NULL) {
        if (ca_bundle_read_for_builds(&build.ca_bundle, err) < 0)
            return -1;
        if (get_bases(engine, options->recipe, options->ignores_cache, err) < 0)
            return -1;
    }
    struct engine_info info;
    if (engine_info_read(engine, &info, err) < 0)
        return -1;
    AUTO_BUILD_SETTINGS struct build_settings settings = {0};
    build_settings_read(engine, &info, options->kind, &settings);
    int result = send_context(engine, &settings, &build, err);
    size_t kept = result == 0 ? 1 : 0; /* the last stage is the image itself */
    for (size_t i = 0; options->drops_stages && i + kept < build.stages.len; i++)
        image_untag(engine, build.stages.items[i]);
    return result;
}
