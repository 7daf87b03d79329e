#include "spec/resolve.h"

#include <stdio.h>

#include "base/text.h"
#include "os/dirs.h"
#include "os/env.h"
#include "os/path.h"
#include "spec/options.h"
#include "spec/stack.h"
#include "spec/values.h"

static const struct limits modest = {.memory_bytes = 1024 * MIB, .millicpus = 2000, .pids = 512};

static bool words_are_a_command(const struct overrides *overrides, const struct spec *spec,
                                bool runs_builtin) {
    const char *first = overrides->words.items[0];
    return overrides->exec ||
           (runs_builtin && first[0] != '-' && !(spec->serves_mounts && first[0] == '/'));
}

static int take_words(const struct overrides *overrides, struct spec *spec, bool runs_builtin,
                      struct error *err) {
    if (overrides->words.len == 0)
        return overrides->exec ? error_set(err, "--exec needs a command after --") : 0;
    spec->is_command = words_are_a_command(overrides, spec, runs_builtin);
    strv_free(&spec->args);
    struct strv *list = spec->is_command ? &spec->command : &spec->args;
    strv_free(list);
    strv_add_all(list, &overrides->words);
    return strv_check(list, err);
}

static int add_data_mount(struct spec *spec, bool has_entry, struct error *err) {
    bool has_workspace = mounts_with_target(&spec->mounts, WORKSPACE_TARGET) != NULL;
    const struct mount *rival = mounts_with_target(&spec->mounts, DATA_TARGET);
    if (spec->data == DATA_OFF ||
        (spec->data == DATA_WITHOUT_WORKSPACE && (has_workspace || rival != NULL)))
        return 0;
    if (rival != NULL)
        return error_set(err, "--data needs " DATA_TARGET ", where %s is mounted; move that",
                         rival->source);
    /* A package has one folder, whether it is named as a source or by its profile. */
    char owner[sizeof spec->name];
    memcpy(owner, spec->name, sizeof owner);
    if (!has_entry && spec->source.kind != SOURCE_BUILTIN)
        source_name(&spec->source, owner);
    /* A project chooses its servers' names, and must not get at another's data by that. */
    char name[sizeof "projects//" + PROJECT_ID_BYTES + NAME_MAX_BYTES];
    snprintf(name, sizeof name, "%s%s/%s", spec->project[0] != '\0' ? "projects/" : "servers",
             spec->project, owner);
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

static void push(struct stack *stack, const struct layer *layer, enum rank rank,
                 const char *policy) {
    stack->levels[stack->len++] = (struct level){layer, rank, policy};
}

static int push_policies(const struct specset *specset, const struct layer *naming,
                         struct stack *stack, struct spec *spec, struct error *err) {
    for (size_t i = 0; i < naming->len; i++) {
        const struct setting *setting = &naming->items[i];
        if (strcmp(setting->option->key, "policy") != 0 || setting->text == NULL ||
            strv_has(&spec->policies, setting->text))
            continue;
        if (spec->policies.len == POLICIES_MAX)
            return error_set(err, "a server takes at most %d policies", POLICIES_MAX);
        const struct entry *policy = specset_require(specset, ENTRY_POLICY, setting->text, err);
        if (policy == NULL)
            return error_wrap(err, "%s", setting->origin);
        strv_add(&spec->policies, policy->name);
        if (strv_check(&spec->policies, err) < 0)
            return -1;
        push(stack, &policy->layer, RANK_POLICY, policy->name);
    }
    return 0;
}

static int apply_layers(const struct specset *specset, const struct server_origin *server_origin,
                        const struct layer *flags, struct spec *spec, struct error *err) {
    static const struct layer none;
    const struct layer *profile =
        server_origin->profile != NULL ? &server_origin->profile->layer : &none;
    const struct layer *entry = server_origin->entry != NULL ? &server_origin->entry->layer : &none;
    struct stack stack = {0};
    push(&stack, profile, RANK_PROFILE, NULL);
    if (push_policies(specset, profile, &stack, spec, err) < 0 ||
        push_policies(specset, entry, &stack, spec, err) < 0 ||
        push_policies(specset, flags, &stack, spec, err) < 0)
        return -1;
    push(&stack, entry, RANK_EXPLICIT, NULL);
    push(&stack, flags, RANK_EXPLICIT, NULL);
    for (size_t i = 0; i < stack.len; i++)
        if (layer_apply(stack.levels[i].layer, spec, err) < 0)
            return -1;
    if (add_data_mount(spec, server_origin->entry != NULL, err) < 0)
        return -1;
    return stack_settle(&stack, spec, err);
}

static int note_project(const struct specset *specset, const char *server, struct spec *spec,
                        struct error *err) {
    if (!specset->is_project)
        return 0;
    struct digest digest = sha256_of(span_of(specset->spec_path));
    if (specset_find(specset, ENTRY_SERVER, server, false) != NULL)
        memcpy(spec->project, digest.hex, PROJECT_ID_BYTES - 1);
    strv_add(&spec->own_files, specset->spec_path);
    strv_add(&spec->own_files, specset->lock_path);
    return strv_check(&spec->own_files, err);
}

int resolve_without_lock(const struct specset *specset, const char *server,
                         const struct overrides *overrides, struct spec *spec, struct error *err) {
    *spec = (struct spec){.limits = modest, .protects = true, .audits = true};
    spec->is_preview = overrides->is_preview;
    if (value_bool(env_or(LAZY_SETTING, "false"), &spec->is_lazy, err) < 0)
        return error_wrap(err, LAZY_SETTING);
    /* A preview starts no box, and a project has one made for each of its servers. */
    for (size_t i = 0; !overrides->is_preview && i < specset->known_secrets.len; i++)
        secret_refs_add_source(&spec->known_secrets, &specset->known_secrets.items[i]);
    struct server_origin server_origin;
    if (note_project(specset, server, spec, err) < 0 ||
        server_origin_trace(specset, server, &overrides->flags, &server_origin, &spec->source,
                            err) < 0)
        return -1;
    memcpy(spec->name, server_origin.name, sizeof spec->name);

    bool is_builtin = spec->source.kind == SOURCE_BUILTIN;
    bool has_command =
        server_origin.entry != NULL && layer_find(&server_origin.entry->layer, "command") != NULL;
    if (apply_layers(specset, &server_origin, &overrides->flags, spec, err) < 0 ||
        take_words(overrides, spec, is_builtin && !has_command, err) < 0)
        return -1;
    if (spec->source.bin != NULL && spec->command.len > 0 && !spec->is_command)
        return error_set(err, "server '%s' has both `command` and `bin`; keep one", spec->name);
    if (spec->command.len == 0 && is_builtin)
        return error_set(err, "server '%s' has an empty `command`", spec->name);
    if (overrides->pin != NULL && !is_builtin)
        spec->source.pin = text_format("%s", overrides->pin);
    if (spec->serves_mounts && !spec->is_command && serve_mounts(spec, err) < 0)
        return -1;
    spec->serves_mounts &= !overrides->starts_no_server;
    return 0;
}

int resolve_policy(const struct entry *policy, struct spec *spec, struct error *err) {
    *spec = (struct spec){.protects = true, .audits = true, .is_preview = true};
    memcpy(spec->name, policy->name, sizeof spec->name);
    return layer_apply(&policy->layer, spec, err) < 0 ? -1 : add_data_mount(spec, true, err);
}
