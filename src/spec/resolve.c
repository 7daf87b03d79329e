#include "spec/resolve.h"

#include "base/text.h"
#include "os/path.h"
#include "os/settings.h"
#include "spec/argument_secrets.h"
#include "spec/broker_options.h"
#include "spec/conflicts.h"
#include "spec/default_label.h"
#include "spec/own_mount.h"
#include "spec/private_folders.h"
#include "spec/profile.h"
#include "spec/project.h"
#include "spec/remote_spec.h"

static const struct limits default_limits = {
    .memory_bytes = 1024 * MIB, .millicpus = 2000, .pids = 512};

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
    return 0;
}

/* Adds the mounted folders to the server's arguments. If the user has named folders there, those
 * stand in for the workspace and the data folder. Any other mount is there only to be served. */
static void serve_mounts(struct spec *spec) {
    bool has_own_folders = spec->args.len > 0;
    for (size_t i = 0; i < spec->mounts.len; i++) {
        const struct mount *mount = &spec->mounts.items[i];
        bool served = mount->role == MOUNT_PLAIN ? path_is_folder(mount->source)
                                                 : !has_own_folders && mount->role != MOUNT_HOME;
        if (served && !strv_has(&spec->args, mount->target))
            strv_add(&spec->args, mount->target);
    }
}

static const struct layer no_choices;

static const struct layer *layer_of(const struct entry *entry) {
    return entry != NULL ? &entry->layer : &no_choices;
}

static void push(struct layer_stack *stack, const struct layer *layer, enum rank rank,
                 const char *policy) {
    stack->items[stack->len++] =
        (struct ranked_layer){.layer = layer, .rank = rank, .policy = policy};
}

static int push_policies(const struct specset *specset, const struct layer *naming,
                         struct layer_stack *stack, struct spec *spec, struct error *err) {
    for (size_t i = 0; i < naming->len; i++) {
        const struct choice *choice = &naming->items[i];
        if (strcmp(choice->option->key, "policy") != 0 || choice->text == NULL ||
            strv_has(&spec->policies, choice->text))
            continue;
        if (spec->policies.len == POLICIES_MAX)
            return error_set(err, "a server takes at most %d policies", POLICIES_MAX);
        const struct entry *policy = specset_require(specset, ENTRY_POLICY, choice->text, err);
        if (policy == NULL)
            return error_wrap(err, "%s", choice->origin);
        strv_add(&spec->policies, policy->name);
        push(stack, &policy->layer, RANK_POLICY, policy->name);
    }
    return 0;
}

static int apply_layer(const struct layer *layer, struct spec *spec, struct error *err) {
    if (project_check_layer(layer, err) < 0)
        return -1;
    for (size_t i = 0; i < layer->len; i++)
        if (choice_apply(&layer->items[i], spec, err) < 0)
            return -1;
    return 0;
}

/* A policy may be meant for boxes too, so what it says of a box is passed over. */
static int apply_to_remote(const struct ranked_layer *in, struct spec *spec, struct error *err) {
    for (size_t i = 0; i < in->layer->len; i++) {
        const struct choice *choice = &in->layer->items[i];
        if (!remote_spec_takes(choice->option) && in->rank == RANK_EXPLICIT)
            return error_set(err,
                             "%s is for a server in a box, and a remote server has none; drop it",
                             choice->origin);
        if (remote_spec_takes(choice->option) && choice_apply(choice, spec, err) < 0)
            return -1;
        if (spec->is_offline)
            return error_set(err,
                             "a remote server asks for more than %s%s allows; drop one of them",
                             in->policy != NULL ? "the policy " : "",
                             in->policy != NULL ? in->policy : choice->origin);
    }
    return 0;
}

/* Also lists the policies in the spec. */
static int stack_layers(const struct specset *specset, const struct server_origin *origin,
                        const struct layer *flags, struct layer_stack *stack, struct spec *spec,
                        struct error *err) {
    const struct layer *naming[] = {layer_of(origin->profile), layer_of(origin->entry), flags};
    push(stack, layer_of(origin->profile), RANK_PROFILE, NULL);
    for (size_t i = 0; i < COUNT_OF(naming); i++)
        if (push_policies(specset, naming[i], stack, spec, err) < 0)
            return -1;
    push(stack, layer_of(origin->entry), RANK_EXPLICIT, NULL);
    push(stack, flags, RANK_EXPLICIT, NULL);
    return 0;
}

static int apply_layers(const struct specset *specset, const struct server_origin *origin,
                        const struct layer *flags, struct spec *spec, struct error *err) {
    struct layer_stack stack = {0};
    if (stack_layers(specset, origin, flags, &stack, spec, err) < 0)
        return -1;
    if (spec_is_remote(spec)) {
        for (size_t i = 0; i < stack.len; i++)
            if (apply_to_remote(&stack.items[i], spec, err) < 0)
                return -1;
        return 0;
    }
    for (size_t i = 0; i < stack.len; i++) {
        if (apply_layer(stack.items[i].layer, spec, err) < 0)
            return -1;
        if (stack.items[i].rank == RANK_PROFILE)
            broker_options_mark_defaults(spec);
    }
    profile_finish(origin, flags, spec);
    if (project_add_workspace(spec, err) < 0)
        return -1;
    if (private_folders_add(spec, origin->entry != NULL, err) < 0)
        return -1;
    return resolve_conflicts(&stack, spec, err);
}

/* Notes the files that the box has to be kept from changing, and the project that it belongs to. */
static void take_from_specset(const struct specset *specset, const char *server,
                              struct spec *spec) {
    /* A preview starts no box, and `trust` makes one for each of a project's servers. */
    for (size_t i = 0; !spec->is_preview && i < specset->known_secrets.len; i++)
        secret_refs_add_source(&spec->known_secrets, &specset->known_secrets.items[i]);
    if (!specset->is_project)
        return;
    struct digest digest = sha256_of(span_of(specset->spec_path));
    if (specset_find(specset, ENTRY_SERVER, server, false) != NULL)
        memcpy(spec->project, digest.hex, PROJECT_ID_BYTES - 1);
    strv_add(&spec->own_files, specset->spec_path);
    strv_add(&spec->own_files, specset->lock_path);
}

static int choose_command(const struct server_origin *origin, const struct overrides *overrides,
                          struct spec *spec, struct error *err) {
    bool is_builtin = spec->source.kind == SOURCE_BUILTIN;
    bool has_own_command = layer_find(layer_of(origin->entry), "command") != NULL;
    if (take_words(overrides, spec, is_builtin && !has_own_command, err) < 0)
        return -1;
    if (remote_spec_check(spec, err) < 0)
        return -1;
    if (spec->source.bin != NULL && spec->command.len > 0 && !spec->is_command)
        return error_set(err, "server '%s' has both `command` and `bin`; keep one", spec->name);
    if (spec->command.len == 0 && is_builtin)
        return error_set(err, "server '%s' has an empty `command`", spec->name);
    profile_add_default_args(spec);
    if (spec->serves_mounts && !spec->is_command)
        serve_mounts(spec);
    if (overrides->starts_no_server)
        spec->serves_mounts = false;
    return argument_secrets_check(spec, err);
}

int resolve_without_lock(const struct specset *specset, const char *server,
                         const struct overrides *overrides, struct spec *spec, struct error *err) {
    *spec = (struct spec){.limits = default_limits,
                          .protects = true,
                          .audits = true,
                          .is_lazy = overrides->is_behind_gateway,
                          .is_behind_gateway = overrides->is_behind_gateway,
                          .is_preview = overrides->is_preview};
    struct server_origin origin;
    if (setting_bool(SETTING_LAZY, &spec->is_lazy, err) < 0)
        return -1;
    if (launcher_choice_default(&spec->launcher, err) < 0)
        return -1;
    if (server_origin_trace(specset, server, &origin, &spec->source, err) < 0)
        return -1;
    memcpy(spec->name, origin.name, sizeof spec->name);
    default_label(specset, &origin, &spec->source, spec->label);
    if (overrides->pin != NULL && spec->source.kind != SOURCE_BUILTIN)
        spec->source.pin = text_copy(span_of(overrides->pin));
    take_from_specset(specset, server, spec);
    if (apply_layers(specset, &origin, &overrides->flags, spec, err) < 0)
        return -1;
    if (choose_command(&origin, overrides, spec, err) < 0)
        return -1;
    return own_mount_add(spec, err);
}

/* Policies are left out, as none may set these options. */
int resolve_source(const struct specset *specset, const char *server, const struct layer *flags,
                   struct server_origin *origin, struct source *source, struct error *err) {
    AUTO_SPEC struct spec spec = {0};
    if (server_origin_trace(specset, server, origin, &spec.source, err) < 0)
        return -1;
    const struct layer *layers[] = {layer_of(origin->profile), layer_of(origin->entry),
                                    flags != NULL ? flags : &no_choices};
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        for (size_t j = 0; j < layers[i]->len; j++) {
            const struct choice *choice = &layers[i]->items[j];
            if (choice->option->check_source != NULL && choice_apply(choice, &spec, err) < 0)
                return -1;
        }
    }
    *source = spec.source;
    spec.source = (struct source){0};
    return 0;
}

int resolve_policy(const struct entry *policy, struct spec *spec, struct error *err) {
    *spec = (struct spec){.protects = true, .audits = true, .is_preview = true};
    memcpy(spec->name, policy->name, sizeof spec->name);
    memcpy(spec->label, policy->name, sizeof spec->label);
    if (apply_layer(&policy->layer, spec, err) < 0)
        return -1;
    return private_folders_add(spec, true, err);
}
