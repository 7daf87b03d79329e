#include "clients/smoke_test.h"

#include <unistd.h>

#include "base/lines.h"
#include "base/text.h"
#include "image/get.h"
#include "image/metadata.h"
#include "image/pulled_source.h"
#include "os/env.h"
#include "os/platform.h"
#include "os/process.h"
#include "spec/options.h"

#define SMOKE_TEST_LIMIT_S 90 /* the image is there by then, and no client waits this long */

int smoke_test_pin(const struct engine *engine, struct conversion *conversion, struct error *err) {
    struct source *source = &conversion->source;
    AUTO_IMAGE struct image image = {0};
    source->install_scripts = layer_find(&conversion->overrides.flags, "install_scripts") != NULL;
    if (image_get(engine, source, REFRESH_NEVER, &image, err) < 0)
        return -1;
    if (pulled_source_confirm(engine, source, &image, err) ==
        -1) /* unconfirmed: it stays unpinned */
        return -1;
    AUTO_JTREE cJSON *pin = image_metadata_pin(source, &image);
    const char *exact = jtree_text(pin, source->kind == SOURCE_IMAGE ? "digest" : "version");
    if (exact[0] == '\0')
        return 0; /* an image that was built here is in no registry */
    size_t kept = source->kind == SOURCE_IMAGE ? strcspn(source->version, "@")
                  : source->version[0] == '['  ? strcspn(source->version, "]") + 1
                                               : 0;
    AUTO_FREE char *text =
        text_format("%s:%s%.*s%s%s", source_kind_name(source->kind), source->package, (int)kept,
                    source->version, source->kind == SOURCE_PYPI ? "==" : "@", exact);
    if (text == NULL)
        return error_no_memory(err);
    return source_parse(text, "/", source, err) < 0 ? -1 : image_keep(engine, source, &image, err);
}

/* NULL unless the entry itself has it. */
static const char *value_of(const struct conversion *conversion, const char *name) {
    for (size_t i = 0; i < conversion->variables.len; i++) {
        const char *variable = conversion->variables.items[i];
        if (span_starts(span_of(variable), name) && variable[strlen(name)] == '=')
            return variable + strlen(name) + 1;
    }
    return NULL;
}

/* The entry may come from a cloned repository, so its variables get into the box without ever
 * being set, under their own names, in a process on the host. */
static void add_flag(const struct conversion *conversion, const struct setting *setting,
                     struct strv *argv, struct strv *envp) {
    const struct option *option = setting->option;
    const char *text = setting->text;
    if (option->value == NULL) {
        strv_addf(argv, "--%s", option->flag);
    } else if (option->shape != SHAPE_MAP || value_of(conversion, text) == NULL) {
        strv_addf(argv, "--%s=%s", option->flag, text);
    } else if (strcmp(option->key, "env") == 0) {
        strv_addf(argv, "--env=%s=%s", text, value_of(conversion, text));
    } else {
        strv_addf(argv, "--secret=%s=env:MCP_BOX_TRIAL_%zu", text, envp->len);
        strv_addf(envp, "MCP_BOX_TRIAL_%zu=%s", envp->len, value_of(conversion, text));
    }
}

int smoke_test_run(const struct conversion *conversion, size_t *tool_count, struct error *err) {
    const struct overrides *overrides = &conversion->overrides;
    AUTO(texts_wipe) struct strv argv = {0};
    AUTO(texts_wipe) struct strv envp = {0};
    AUTO_FREE char *binary = platform_own_path(err);
    if (binary == NULL)
        return -1;
    strv_add(&argv, binary);
    strv_add(&argv, "tools");
    strv_add(&argv, conversion->source.text);
    strv_add(&argv, "--json");
    for (size_t i = 0; i < overrides->flags.len; i++)
        add_flag(conversion, &overrides->flags.items[i], &argv, &envp);
    strv_add(&argv, "--");
    strv_add_all(&argv, &overrides->words);
    for (char **variable = environ; *variable != NULL; variable++)
        strv_add(&envp, *variable);
    if (strv_check(&argv, err) < 0 || strv_check(&envp, err) < 0)
        return -1;

    struct process_request request = {argv.items, envp.items, .timeout_s = SMOKE_TEST_LIMIT_S};
    AUTO_BUF struct buf output = {0};
    struct span tools;
    int status = process_run(&request, 2 * MESSAGE_MAX_BYTES, &output, err);
    if (status < 0)
        return error_wrap(err, "it did not answer in its box");
    if (status > 0 || json_parse(buf_view(&output), &tools, err) < 0)
        return error_set(err, "it did not list its tools in its box (see above)");
    struct span tool;
    *tool_count = 0;
    for (struct json_cursor at = json_items(tools); json_next_item(&at, &tool);)
        ++*tool_count;
    return 0;
}
