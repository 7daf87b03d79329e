#include "image/dockerfile.h"

#include <stdio.h>

#include "base/file.h"
#include "base/text.h"
#include "engine/events.h"
#include "host/env.h"
#include "host/tar.h"
#include "image/progress.h"

#define CA_BUNDLE_MAX_BYTES (4 * MIB)
#define BUILD_QUIET_LIMIT_S 900
#define STEP_SHOWN_BYTES 90

/* Each build argument comes from the first of its variables that is set. */
static const struct {
    const char *argument;
    const char *variables[3];
} build_arguments[] = {
    {"BASE_DEBIAN", {"MCP_BOX_BASE_DEBIAN"}},
    {"BASE_NODE", {"MCP_BOX_BASE_NODE"}},
    {"NPM_REGISTRY", {"MCP_BOX_NPM_REGISTRY", "npm_config_registry", "NPM_CONFIG_REGISTRY"}},
    {"http_proxy", {"MCP_BOX_BUILD_PROXY", "http_proxy", "HTTP_PROXY"}},
    {"https_proxy", {"MCP_BOX_BUILD_PROXY", "https_proxy", "HTTPS_PROXY"}},
    {"no_proxy", {"no_proxy", "NO_PROXY"}},
};

static const char *first_set(const char *const variables[3]) {
    for (size_t i = 0; i < 3 && variables[i] != NULL; i++)
        if (env_get(variables[i]) != NULL)
            return env_get(variables[i]);
    return NULL;
}

static int make_context(const struct recipe *recipe, struct buf *context, struct error *err) {
    const char *bundle_path =
        first_set((const char *[]){"MCP_BOX_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"});
    AUTO_BUF struct buf bundle = {0};
    if (bundle_path != NULL && file_read(bundle_path, CA_BUNDLE_MAX_BYTES, &bundle, err) < 0)
        return error_wrap(err, "the CA bundle (MCP_BOX_CA_BUNDLE names another)");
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

static int make_path(const struct recipe *recipe, bool afresh, struct buf *path,
                     struct error *err) {
    AUTO_DOCUMENT cJSON *arguments = cJSON_CreateObject();
    for (size_t i = 0; i < COUNT_OF(build_arguments); i++) {
        const char *value = first_set(build_arguments[i].variables);
        if (value != NULL)
            cJSON_AddStringToObject(arguments, build_arguments[i].argument, value);
    }
    AUTO_DOCUMENT cJSON *labels = cJSON_CreateObject();
    cJSON_AddStringToObject(labels, LABEL_RECIPE, recipe->name);
    cJSON_AddStringToObject(labels, LABEL_SOURCE, "docker");

    buf_printf(path, "/build?forcerm=1&dockerfile=images/%s/Dockerfile", recipe->name);
    engine_add_query(path, "t", recipe->tag);
    if (afresh)
        engine_add_query(path, "nocache", "1");
    if (afresh && env_get("MCP_BOX_BASE_DEBIAN") == NULL && env_get("MCP_BOX_BASE_NODE") == NULL)
        engine_add_query(path, "pull", "1");
    if (env_get("MCP_BOX_BUILD_NETWORK") != NULL)
        engine_add_query(path, "networkmode", env_get("MCP_BOX_BUILD_NETWORK"));
    if (engine_add_json_query(path, "buildargs", arguments, err) < 0)
        return -1;
    return engine_add_json_query(path, "labels", labels, err);
}

static void on_event(void *context, const cJSON *event) {
    (void)context;
    if (document_text(event, "status")[0] != '\0')
        progress_report(PROGRESS_DETAIL, "%s %s", document_text(event, "status"),
                        document_text(event, "progress"));
    struct span line;
    for (struct span rest = span_of(document_text(event, "stream"));
         text_split(&rest, '\n', &line);) {
        line = text_trim(line);
        bool is_step = span_starts(line, "Step ") || span_starts(line, "STEP ");
        bool is_slow = memmem(line.ptr, line.len, ": RUN ", 6) != NULL ||
                       memmem(line.ptr, line.len, ": FROM ", 7) != NULL;
        if (is_step && is_slow)
            progress_report(PROGRESS_STEP, "  %.*s", SPAN_ARG(span_head(line, STEP_SHOWN_BYTES)));
        else if (line.len > 0)
            progress_report(PROGRESS_DETAIL, "%.*s", SPAN_ARG(line));
    }
}

int dockerfile_build(const struct engine *engine, const struct recipe *recipe, bool afresh,
                     struct error *err) {
    AUTO_BUF struct buf context = {0};
    AUTO_BUF struct buf path = {0};
    if (make_context(recipe, &context, err) < 0 || make_path(recipe, afresh, &path, err) < 0)
        return -1;
    progress_report(PROGRESS_STEP, "building the %s image from its Dockerfile", recipe->name);
    struct engine_call call = {
        .method = "POST", .archive = buf_view(&context), .quiet_limit_s = BUILD_QUIET_LIMIT_S};
    return events_follow(engine, &call, &path, on_event, NULL, err);
}
