#include "spec/resolve.h"

#include <stdio.h>

#include "host/dirs.h"
#include "host/path.h"

static const struct limits modest = {.memory_bytes = 1024 * MIB, .millicpus = 2000, .pids = 512};

const struct entry *resolve_profile(const struct catalog *catalog, const struct entry *entry,
                                    struct error *err) {
    const struct setting *from = layer_find(&entry->layer, "from");
    const struct entry *profile =
        catalog_find(catalog, ENTRY_SERVER, from != NULL ? from->text : entry->name, true);
    if (profile == NULL && from != NULL)
        error_format(err, "%s: '%s' is not a built-in server; `mcp-box list` shows them",
                     from->origin, from->text);
    else if (profile == NULL)
        error_format(err, "server '%s' needs a `from:` line, such as `from: shell`", entry->name);
    return profile;
}

static bool words_are_a_command(const struct wishes *wishes, const struct spec *spec,
                                bool runs_builtin) {
    const char *first = wishes->words.items[0];
    return wishes->exec ||
           (runs_builtin && first[0] != '-' && !(spec->serves_mounts && first[0] == '/'));
}

static int take_words(const struct wishes *wishes, struct spec *spec, bool runs_builtin,
                      struct error *err) {
    if (wishes->words.len == 0)
        return wishes->exec ? error_set(err, "--exec needs a command after --") : 0;
    spec->is_command = words_are_a_command(wishes, spec, runs_builtin);
    strv_free(&spec->args);
    struct strv *list = spec->is_command ? &spec->command : &spec->args;
    strv_free(list);
    strv_add_all(list, &wishes->words);
    return strv_check(list, err);
}

static int add_data_mount(struct spec *spec, struct error *err) {
    bool has_workspace = mounts_with_target(&spec->mounts, WORKSPACE_TARGET) != NULL;
    const struct mount *rival = mounts_with_target(&spec->mounts, DATA_TARGET);
    if (spec->data == DATA_OFF ||
        (spec->data == DATA_WITHOUT_WORKSPACE && (has_workspace || rival != NULL)))
        return 0;
    if (rival != NULL)
        return error_set(err, "--data needs " DATA_TARGET ", where %s is mounted; move that",
                         rival->source);
    char name[sizeof "servers/" + NAME_MAX_BYTES];
    snprintf(name, sizeof name, "servers/%s", spec->name);
    AUTO_FREE char *source = dirs_path(DIR_DATA, name, err);
    struct mount mount = {source, (char[]){DATA_TARGET}, true, MOUNT_DATA};
    return source != NULL ? mounts_put(&spec->mounts, &mount, err) : -1;
}

/* Folders given as arguments narrow the workspace; other mounts are there only to be served. */
static int serve_mounts(struct spec *spec, struct error *err) {
    bool has_own_folders = spec->args.len > 0;
    for (size_t i = 0; i < spec->mounts.len; i++) {
        const struct mount *mount = &spec->mounts.items[i];
        bool served = mount->role == MOUNT_PLAIN ? path_is_folder(mount->source) : !has_own_folders;
        if (served && !strv_has(&spec->args, mount->target))
            strv_add(&spec->args, mount->target);
    }
    return strv_check(&spec->args, err);
}

int resolve_spec(const struct catalog *catalog, const char *server, const struct wishes *wishes,
                 struct spec *spec, struct error *err) {
    *spec = (struct spec){.limits = modest};
    const struct entry *entry = catalog_require(catalog, ENTRY_SERVER, server, err);
    const struct entry *profile = entry != NULL ? resolve_profile(catalog, entry, err) : NULL;
    if (profile == NULL)
        return -1;
    memcpy(spec->name, entry->name, sizeof spec->name);
    memcpy(spec->recipe, profile->name, sizeof spec->recipe);

    bool runs_builtin = entry == profile || layer_find(&entry->layer, "command") == NULL;
    if (layer_apply(&profile->layer, spec, err) < 0 ||
        (entry != profile && layer_apply(&entry->layer, spec, err) < 0) ||
        layer_apply(&wishes->flags, spec, err) < 0 ||
        take_words(wishes, spec, runs_builtin, err) < 0 || add_data_mount(spec, err) < 0)
        return -1;
    if (spec->command.len == 0)
        return error_set(err, "server '%s' has an empty `command`", spec->name);
    return spec->serves_mounts && !spec->is_command ? serve_mounts(spec, err) : 0;
}
