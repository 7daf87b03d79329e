#include "image/dockerfile.h"

#include <stdio.h>

#include "base/text.h"
#include "engine/events.h"
#include "image/bases.h"
#include "image/image.h"
#include "image/progress.h"
#include "os/tar.h"

#define BUILD_QUIET_LIMIT_S 900
#define STEP_SHOWN_BYTES 90
#define CAUSE_PREFIX "mcp-box cause: " /* how our installers say why they fail */

static int make_context(const struct recipe *recipe, struct buf *context, struct error *err) {
    AUTO_BUF struct buf bundle = {0};
    if (build_settings_read_ca_bundle(&bundle, err) < 0)
        return -1;
    struct tar_entry *entries = calloc(asset_count + 1, sizeof *entries);
    if (entries == NULL)
        return error_no_memory(err);
    size_t count = 0;
    entries[count++] = (struct tar_entry){.path = "ca-bundle.pem", .bytes = buf_view(&bundle)};
    for (size_t i = 0; i < asset_count; i++)
        if (recipe_includes(recipe, &assets[i]))
            entries[count++] = (struct tar_entry){.path = assets[i].path, .bytes = assets[i].bytes};
    int result = tar_write(entries, count, context, err);
    free(entries);
    return result;
}

static int make_path(const struct dockerfile_options *order, const struct build_settings *settings,
                     struct buf *path, struct error *err) {
    buf_printf(path, "/build?forcerm=1&dockerfile=%s", order->dockerfile);
    engine_add_query(path, "t", order->tag);
    if (order->ignores_cache)
        engine_add_query(path, "nocache", "1");
    /* Podman does not name the stages that it finishes, but can be told to keep none. */
    if (order->drops_stages)
        engine_add_query(path, "layers", "0");
    if (settings->network != NULL)
        engine_add_query(path, "networkmode", settings->network);
    if (engine_add_json_query(path, "buildargs", settings->arguments, err) < 0)
        return -1;
    return order->labels != NULL ? engine_add_json_query(path, "labels", order->labels, err) : 0;
}

struct build {
    const struct dockerfile_options *order;
    struct strv stages; /* the ID of each finished stage's image */
    struct error cause; /* what a failing step said of itself */
};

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
        else if (is_slow_step(line) && !build->order->is_quiet)
            progress_report(PROGRESS_STEP, "  %.*s", SPAN_ARG(span_head(line, STEP_SHOWN_BYTES)));
        else if (line.len > 0)
            progress_report(PROGRESS_DETAIL, "%.*s", SPAN_ARG(line));
    }
}

/* The classic builder names BuildKit for some of its syntax, and cannot parse the rest. */
bool dockerfile_needs_buildkit(const char *message) {
    static const char *const signs[] = {"requires BuildKit", "dockerfile parse error",
                                        "failed to parse platform"};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strcasestr(message, signs[i]) != NULL)
            return true;
    return false;
}

int dockerfile_send(const struct engine *engine, const struct dockerfile_options *order,
                    struct engine_call *body, struct error *err) {
    struct engine_info engine_info;
    AUTO_BUILD_SETTINGS struct build_settings settings = {0};
    AUTO_BUF struct buf path = {0};
    if (engine_info_read(engine, &engine_info, err) < 0 ||
        build_settings_read(engine, &engine_info, order->kind, &settings, err) < 0 ||
        make_path(order, &settings, &path, err) < 0)
        return -1;
    struct build build = {.order = order};
    body->quiet_limit_s = BUILD_QUIET_LIMIT_S;
    int result = events_follow(engine, body, &path, on_event, &build, err);
    if (result < 0 && build.cause.text[0] != '\0')
        *err = build.cause;
    if (result < 0 && settings.advice != NULL && !dockerfile_needs_buildkit(error_text(err)))
        error_format(err, "%.600s; %s", error_text(err), settings.advice);
    for (size_t i = 0; order->drops_stages && i + (result == 0) < build.stages.len; i++)
        image_untag(engine, build.stages.items[i]);
    strv_free(&build.stages);
    return result;
}

int dockerfile_build(const struct engine *engine, const struct recipe *recipe, bool afresh,
                     struct error *err) {
    AUTO_BUF struct buf context = {0};
    if (make_context(recipe, &context, err) < 0)
        return -1;
    AUTO_JTREE cJSON *labels = cJSON_CreateObject();
    cJSON_AddStringToObject(labels, LABEL_RECIPE, recipe->name);
    cJSON_AddStringToObject(labels, LABEL_SOURCE, "docker");
    char dockerfile[sizeof recipe->name + 32];
    snprintf(dockerfile, sizeof dockerfile, "images/%s/Dockerfile", recipe->name);
    struct dockerfile_options order = {
        .dockerfile = dockerfile, .tag = recipe->tag, .labels = labels, .ignores_cache = afresh};
    progress_report(PROGRESS_STEP, "building the %s image from its Dockerfile", recipe->name);
    if (bases_get(engine, recipe, afresh, err) < 0)
        return -1;
    struct engine_call body = {.method = "POST", .archive = buf_view(&context)};
    return dockerfile_send(engine, &order, &body, err);
}
