#include "cli/verb.h"

#include "base/utf8.h"
#include "cli/output.h"
#include "gateway/names.h"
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

/* `server` is NULL for the gateway. */
static int make_args(const struct invocation *call, const struct catalog *catalog,
                     const char *server, struct strv *args, struct error *err) {
    const struct wishes *wishes = &call->wishes;
    strv_add(args, server != NULL ? "run" : "serve");
    if (server != NULL)
        strv_add(args, server);
    if (catalog->is_project) {
        strv_add(args, "-f");
        strv_add(args, catalog->spec_path);
    }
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

static int add_entry(cJSON *entries, const char *name, const struct strv *args, struct error *err) {
    AUTO_FREE char *binary = platform_own_path(err);
    if (binary == NULL)
        return -1;
    cJSON *entry = cJSON_AddObjectToObject(entries, name);
    cJSON_AddStringToObject(entry, "command", binary);
    document_add_strings(entry, "args", args);
    return 0;
}

/* What `run` would refuse is refused now, while somebody is there to read why. */
static int add_server(const struct invocation *call, const struct catalog *catalog,
                      const char *server, cJSON *entries, struct error *err) {
    AUTO_SPEC struct spec spec = {0};
    AUTO(mounts_free) struct mounts checked = {0};
    AUTO_STRV struct strv args = {0};
    if (resolve_spec(catalog, server, &call->wishes, &spec, err) < 0 ||
        mounts_check(&spec, &checked, err) < 0)
        return -1;
    if (invocation_flag(call, "gateway") != NULL)
        return names_check_server(server, err);
    return make_args(call, catalog, server, &args, err) < 0
               ? -1
               : add_entry(entries, spec.name, &args, err);
}

static int run(const struct invocation *call, struct error *err) {
    bool is_gateway = invocation_flag(call, "gateway") != NULL;
    bool has_options = call->wishes.flags.len > 0 || call->wishes.words.len > 0;
    if (is_gateway && (call->operands.len > 0 || has_options))
        return invocation_misuse(call->verb, "--gateway serves a whole spec as it is written; "
                                             "give it no server and no options but -f");
    if (!is_gateway && call->operands.len == 0 && call->file == NULL)
        return invocation_misuse(call->verb, "config needs SERVER, -f FILE or --gateway");
    AUTO_CATALOG struct catalog catalog = {0};
    AUTO_STRV struct strv all = {0};
    AUTO_STRV struct strv args = {0};
    if (invocation_catalog(call, &catalog, err) < 0 ||
        (call->operands.len == 0 && catalog_own_servers(&catalog, &all, err) < 0))
        return -1;
    const struct strv *servers = call->operands.len > 0 ? &call->operands : &all;
    AUTO_DOCUMENT cJSON *config = cJSON_CreateObject();
    cJSON *entries = cJSON_AddObjectToObject(config, "mcpServers");
    for (size_t i = 0; i < servers->len; i++)
        if (add_server(call, &catalog, servers->items[i], entries, err) < 0)
            return -1;
    if (is_gateway && (make_args(call, &catalog, NULL, &args, err) < 0 ||
                       add_entry(entries, "mcp-box", &args, err) < 0))
        return -1;
    return output_document(config, err);
}

const struct verb verb_config = {
    .name = "config",
    .operands = "[SERVER]",
    .summary = "Print the JSON that adds a server to an AI client",
    .details = "With -f FILE and no SERVER, there is an entry for each of the file's servers.",
    .max_operands = 1,
    .takes_options = true,
    .flags = {{"gateway", NULL, "One entry, which runs `mcp-box serve`", 0},
              {"json", NULL, "Print JSON, as it does anyway", 0}},
    .run = run,
};
