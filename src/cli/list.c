#include "cli/verb.h"

#include <stdio.h>

#include "cli/output.h"
#include "image/get.h"
#include "image/metadata.h"
#include "lock/enforce.h"
#include "os/say.h"

static const char *description_of(const struct entry *entry) {
    const struct choice *description = layer_find(&entry->layer, "description");
    return description != NULL ? description->text : NULL;
}

/* `engine` is NULL if there is none; whether the image is ready is then null. */
static int add_server(const struct specset *specset, const struct entry *entry,
                      const struct engine *engine, cJSON *servers, struct error *err) {
    struct server_origin server_origin;
    AUTO_SOURCE struct source source = {0};
    AUTO_IMAGE struct image image = {0};
    if (resolve_source(specset, entry->name, NULL, &server_origin, &source, err) < 0)
        return -1;
    if (lock_pin(specset, entry->name, &source, err) < 0)
        say("%s", err->text);
    int found = image_find_source(engine, &source, &image, err);
    const char *description = description_of(entry);
    if (description == NULL)
        description =
            server_origin.profile != NULL ? description_of(server_origin.profile) : source.text;
    cJSON *server = jtree_append_object(servers);
    cJSON_AddStringToObject(server, "name", entry->name);
    cJSON_AddStringToObject(server, "description", description != NULL ? description : "");
    cJSON_AddBoolToObject(server, "builtin", entry->is_builtin && source.kind == SOURCE_BUILTIN);
    cJSON_AddStringToObject(server, "from", source.text);
    cJSON_AddStringToObject(server, "image", image.tag);
    if (found > 0)
        cJSON_AddItemToObject(server, "pin", image_metadata_pin(&source, &image));
    if (found > 0)
        cJSON_AddStringToObject(server, "image_source", image.source);
    if (engine != NULL)
        cJSON_AddBoolToObject(server, "ready", found > 0);
    else
        cJSON_AddNullToObject(server, "ready");
    return found < 0 ? -1 : 0;
}

static void print_servers(const cJSON *servers) {
    AUTO_TABLE struct table table = {.columns = 3};
    table_add(&table, (const char *[]){"SERVER", "IMAGE", "DESCRIPTION"});
    const cJSON *server;
    cJSON_ArrayForEach(server, servers) {
        const char *state = cJSON_IsNull(jtree_get(server, "ready")) ? "unknown"
                            : jtree_flag(server, "ready")            ? "ready"
                                                                     : "on first use";
        table_add(&table, (const char *[]){jtree_text(server, "name"), state,
                                           jtree_text(server, "description")});
    }
    table_print(&table);
}

static void add_policy(const struct entry *entry, cJSON *policies) {
    const char *description = description_of(entry);
    cJSON *policy = jtree_append_object(policies);
    cJSON_AddStringToObject(policy, "name", entry->name);
    cJSON_AddStringToObject(policy, "description", description != NULL ? description : "");
    cJSON_AddBoolToObject(policy, "builtin", entry->is_builtin);
}

static void print_policies(const cJSON *policies) {
    AUTO_TABLE struct table table = {.columns = 2};
    table_add(&table, (const char *[]){"POLICY", "DESCRIPTION"});
    const cJSON *policy;
    cJSON_ArrayForEach(policy, policies) {
        table_add(&table,
                  (const char *[]){jtree_text(policy, "name"), jtree_text(policy, "description")});
    }
    putchar('\n');
    table_print(&table);
}

static int run(const struct invocation *call, struct error *err) {
    AUTO_SPECSET struct specset specset = {0};
    if (invocation_specset(call, &specset, err) < 0)
        return -1;
    struct engine engine;
    bool has_engine = engine_open(&engine, err) == 0;
    if (!has_engine)
        say("%s", err->text);
    AUTO_JTREE cJSON *listing = cJSON_CreateObject();
    cJSON *servers = cJSON_AddArrayToObject(listing, "servers");
    cJSON *policies = cJSON_AddArrayToObject(listing, "policies");
    for (size_t i = 0; i < specset.len; i++) {
        const struct entry *entry = &specset.items[i];
        if (entry->kind == ENTRY_POLICY)
            add_policy(entry, policies);
        else if (specset_require(&specset, entry->kind, entry->name, err) == entry &&
                 add_server(&specset, entry, has_engine ? &engine : NULL, servers, err) < 0)
            return -1;
    }
    if (invocation_flag(call, "json") != NULL)
        return output_jtree(listing, err);
    print_servers(servers);
    print_policies(policies);
    return 0;
}

const struct verb verb_list = {
    .name = "list",
    .summary = "Show the servers and policies, and whether each image is ready",
    .takes_file = true,
    .flags = {FLAG_JSON},
    .run = run,
};
