#include "cli/verb.h"

#include <stdio.h>

#include "base/text.h"
#include "cli/output.h"
#include "image/catalog.h"
#include "image/metadata.h"
#include "image/recipe.h"
#include "launcher/set.h"
#include "lock/enforce.h"
#include "os/say.h"

static const char *description_of(const struct entry *entry) {
    const struct choice *description = layer_find(&entry->layer, "description");
    return description != NULL ? description->text : NULL;
}

/* NULL if it does not answer, which is said the first time. */
static struct launcher *launcher_of(const struct specset *specset, const struct entry *entry,
                                    struct launcher_set *launchers) {
    AUTO_SPEC struct spec spec = {0};
    struct error cause;
    /* A server with a faulty option is listed all the same. */
    (void)resolve_without_lock(specset, entry->name, &(struct overrides){.is_preview = true}, &spec,
                               NULL);
    bool is_new = !launcher_set_has(launchers, &spec.launcher);
    struct launcher *launcher = launcher_set_get(launchers, &spec.launcher, &cause);
    if (launcher == NULL && is_new)
        say("%s", cause.text);
    return launcher;
}

/* If its launcher does not answer, whether the image is ready is null. */
static int add_server(const struct specset *specset, const struct entry *entry,
                      struct launcher_set *launchers, cJSON *servers, struct error *err) {
    struct server_origin server_origin;
    AUTO_SOURCE struct source source = {0};
    AUTO_IMAGE struct image image = {0};
    if (resolve_source(specset, entry->name, NULL, &server_origin, &source, err) < 0)
        return -1;
    if (lock_pin(specset, entry->name, &source, err) < 0)
        say("%s", err->text);
    struct launcher *launcher = launcher_of(specset, entry, launchers);
    int found = launcher_find_image(launcher, &source, &image, err);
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
    if (launcher != NULL || source.kind == SOURCE_REMOTE)
        cJSON_AddBoolToObject(server, "ready", found > 0 || source.kind == SOURCE_REMOTE);
    else
        cJSON_AddNullToObject(server, "ready");
    return found < 0 ? -1 : 0;
}

static void print_servers(const cJSON *servers) {
    AUTO_TABLE struct table table = {.columns = 3};
    table_add(&table, (const char *[]){"SERVER", "IMAGE", "DESCRIPTION"});
    const cJSON *server;
    cJSON_ArrayForEach(server, servers) {
        const char *state = jtree_text(server, "image")[0] == '\0'     ? "remote"
                            : cJSON_IsNull(jtree_get(server, "ready")) ? "unknown"
                            : jtree_flag(server, "ready")              ? "ready"
                                                                       : "on first use";
        table_add(&table, (const char *[]){jtree_text(server, "name"), state,
                                           jtree_text(server, "description")});
    }
    table_print(&table);
}

/* Of localhost/mcp-box/KIND/NAME:HASH, KIND/NAME. Plain built-ins and additions have no KIND. */
static struct span source_part_of(const char *tag) {
    struct span part = text_before(tag + strlen(IMAGE_REPOSITORY), ":");
    return span_find(part, '/') != NULL && !text_ends(tag, "-draft") ? part : SPAN_NONE;
}

/* An image of release 0.1.0, or one that was pulled, does not say its source. */
static void add_image(const struct listed_image *listed, cJSON *images) {
    struct span part = listed->tags.len > 0 ? source_part_of(listed->tags.items[0]) : SPAN_NONE;
    if (part.len == 0)
        return;
    const char *from = jtree_text(listed->metadata, "from");
    const cJSON *pin = jtree_get(listed->metadata, "pin");
    AUTO_FREE char *name = text_copy(from[0] != '\0' ? span_of(from) : part);
    AUTO_STRV struct strv packages = {0};
    jtree_read_strings(jtree_get(listed->metadata, "packages"), &packages);
    cJSON *image = jtree_append_object(images);
    cJSON_AddStringToObject(image, "from", name);
    cJSON_AddStringToObject(image, "version",
                            jtree_text(pin, jtree_get(pin, "commit") ? "commit" : "version"));
    cJSON_AddStringToObject(image, "base", jtree_text(listed->metadata, "base"));
    jtree_add_strings(image, "packages", &packages);
    cJSON_AddNumberToObject(image, "bytes", (double)listed->bytes);
    jtree_add_strings(image, "tags", &listed->tags);
}

static int add_images(const struct engine *engine, cJSON *images, struct error *err) {
    AUTO_CATALOG struct catalog catalog = {0};
    if (catalog_read(engine, &catalog, err) < 0)
        return -1;
    for (size_t i = 0; i < catalog.len; i++)
        add_image(&catalog.items[i], images);
    return 0;
}

static void print_images(const cJSON *images) {
    if (cJSON_GetArraySize(images) == 0)
        return;
    AUTO_TABLE struct table table = {.columns = 4};
    table_add(&table, (const char *[]){"INSTALLED", "VERSION", "SIZE", "WITH"});
    const cJSON *image;
    cJSON_ArrayForEach(image, images) {
        AUTO_STRV struct strv added = {0};
        AUTO_BUF struct buf with = {0};
        if (jtree_text(image, "base")[0] != '\0')
            strv_addf(&added, "base %s", jtree_text(image, "base"));
        jtree_read_strings(jtree_get(image, "packages"), &added);
        strv_join(&added, ", ", &with);
        AUTO_FREE char *version = text_format("%.16s", jtree_text(image, "version"));
        struct size_text size = output_size((uint64_t)jtree_number(image, "bytes"));
        table_add(&table,
                  (const char *[]){jtree_text(image, "from"), version, size.text, buf_str(&with)});
    }
    putchar('\n');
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
    if (specset_overlooks_project(&specset))
        say(PROJECT_SPEC_HINT);
    AUTO_LAUNCHER_SET struct launcher_set launchers = {0};
    if (launcher_choice_default(&(struct launcher_choice){0}, err) < 0)
        return -1;
    AUTO_JTREE cJSON *listing = cJSON_CreateObject();
    cJSON *servers = cJSON_AddArrayToObject(listing, "servers");
    cJSON *policies = cJSON_AddArrayToObject(listing, "policies");
    for (size_t i = 0; i < specset.len; i++) {
        const struct entry *entry = &specset.items[i];
        if (entry->kind == ENTRY_POLICY)
            add_policy(entry, policies);
        else if (specset_require(&specset, entry->kind, entry->name, err) == entry &&
                 add_server(&specset, entry, &launchers, servers, err) < 0)
            return -1;
    }
    cJSON *images = cJSON_AddArrayToObject(listing, "images");
    struct engine engine;
    if (engine_open(&engine, NULL) == 0 && add_images(&engine, images, err) < 0)
        return -1;
    if (invocation_flag(call, "json") != NULL)
        return output_jtree(listing, err);
    print_servers(servers);
    print_policies(policies);
    print_images(images);
    return 0;
}

const struct verb verb_list = {
    .name = "list",
    .summary = "Show the servers, policies and installed images",
    .takes_file = true,
    .flags = {FLAG_LAUNCHER, FLAG_JSON},
    .run = run,
};
