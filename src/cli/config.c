#include "cli/verb.h"

#include "base/utf8.h"
#include "cli/output.h"
#include "host/platform.h"
#include "sandbox/mounts.h"
#include "spec/options.h"

/* A client starts servers from any folder, so paths are made absolute. */
static int add_flag(const struct setting *setting, struct strv *args, struct error *err) {
    const struct option *option = setting->option;
    AUTO_FREE char *anchored = option->anchor != NULL ? option->anchor(setting, err) : NULL;
    if (option->anchor != NULL && anchored == NULL)
        return -1;
    strv_addf(args, "--%s", option->flag);
    if (option->value != NULL)
        strv_add(args, anchored != NULL ? anchored : setting->text);
    return 0;
}

static int make_args(const struct invocation *call, struct strv *args, struct error *err) {
    const struct wishes *wishes = &call->wishes;
    strv_add(args, "run");
    strv_add(args, call->operands.items[0]);
    for (size_t i = 0; i < wishes->flags.len; i++)
        if (add_flag(&wishes->flags.items[i], args, err) < 0)
            return -1;
    if (wishes->exec)
        strv_add(args, "--exec");
    if (wishes->words.len > 0)
        strv_add(args, "--");
    strv_add_all(args, &wishes->words);
    for (size_t i = 0; i < args->len; i++)
        if (!utf8_is_valid(span_of(args->items[i])))
            return error_set(err, "'%s' is not UTF-8, so a client's JSON cannot hold it",
                             args->items[i]);
    return strv_check(args, err);
}

static int run(const struct invocation *call, struct error *err) {
    AUTO_SPEC struct spec spec = {0};
    AUTO(mounts_free) struct mounts checked = {0};
    AUTO_STRV struct strv args = {0};
    /* What `run` would refuse is refused now, while somebody is there to read why. */
    if (invocation_spec(call, call->operands.items[0], &spec, err) < 0 ||
        mounts_check(&spec, &checked, err) < 0 || make_args(call, &args, err) < 0)
        return -1;
    AUTO_FREE char *binary = platform_own_path(err);
    if (binary == NULL)
        return -1;
    AUTO_DOCUMENT cJSON *config = cJSON_CreateObject();
    cJSON *entry =
        cJSON_AddObjectToObject(cJSON_AddObjectToObject(config, "mcpServers"), spec.name);
    cJSON_AddStringToObject(entry, "command", binary);
    document_add_strings(entry, "args", &args);
    return output_document(config, err);
}

const struct verb verb_config = {
    .name = "config",
    .operands = "SERVER",
    .summary = "Print the JSON that adds a server to an AI client",
    .min_operands = 1,
    .max_operands = 1,
    .takes_options = true,
    .flags = {{"json", NULL, "Print JSON, as it does anyway", 0}},
    .run = run,
};
