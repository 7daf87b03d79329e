#include "adopt/planner.h"

#include "adopt/key_names.h"
#include "adopt/network_use.h"
#include "adopt/out_of_reach.h"
#include "adopt/project_use.h"
#include "base/text.h"
#include "box/plan.h"
#include "clients/adoptions.h"
#include "clients/convert.h"
#include "convert/variables.h"
#include "os/env.h"
#include "os/path.h"
#include "spec/label.h"
#include "spec/options.h"
#include "spec/remote_spec.h"

/* Replaces `plan->spec`. Call it between start_begin and start_end. */
static int preview(struct adopt_plan *plan, const struct specset *specset, struct start *start,
                   struct error *err) {
    start->overrides.is_preview = true;
    spec_free(&plan->spec);
    return resolve_without_lock(specset, start->server, &start->overrides, &plan->spec, err);
}

static bool has_choice(const struct layer *layer, const struct choice *choice) {
    for (size_t i = 0; i < layer->len; i++)
        if (layer->items[i].option == choice->option &&
            strcmp(layer->items[i].text, choice->text) == 0)
            return true;
    return false;
}

/* Takes back what the user's choice replaces, or would clash with. */
static void make_way(struct conversion *conversion, const struct choice *choice) {
    const char *key = choice->option->key;
    if (choice->option->shape == SHAPE_ONE)
        conversion_unset(conversion, key);
    if (strcmp(key, "workspace") == 0)
        conversion_unset(conversion, "project");
    if (strcmp(key, "project") == 0)
        conversion_unset(conversion, "workspace");
    if (strcmp(key, "network") == 0)
        conversion_unset(conversion, "ask");
}

/* For `--secret NAME` and `-e NAME`, unless the entry has that variable itself. */
static void forward_if_needed(struct conversion *conversion, const struct choice *choice) {
    if (is_among(choice->option->key, " secrets env ") &&
        variables_is_name(span_of(choice->text)) &&
        variables_find(&conversion->variables, span_of(choice->text)) == NULL &&
        !strv_has(&conversion->forwarded, choice->text))
        strv_add(&conversion->forwarded, choice->text);
}

/* An option for boxes may be meant for the other servers of the same run. */
static int add_users_options(struct adopt_plan *plan, const struct layer *given,
                             struct error *err) {
    struct conversion *conversion = &plan->conversion;
    AUTO_FREE char *here = path_absolute(NULL, ".", err);
    if (here == NULL)
        return -1;
    for (size_t i = 0; i < given->len; i++)
        make_way(conversion, &given->items[i]);
    for (size_t i = 0; i < given->len; i++) {
        const struct choice *choice = &given->items[i];
        if (has_choice(&conversion->overrides.flags, choice) ||
            (conversion->source.kind == SOURCE_REMOTE && !remote_spec_takes(choice->option)))
            continue;
        if (layer_add(&conversion->overrides.flags, choice->option, choice->text, choice->origin,
                      here, err) < 0)
            return -1;
        forward_if_needed(conversion, choice);
    }
    return 0;
}

static bool lists_only_this_machine(const struct spec *spec) {
    for (size_t i = 0; i < spec->hosts.len; i++)
        if (!host_rule_is_this_machine(&spec->hosts.items[i]))
            return false;
    return spec->hosts.len > 0;
}

/* A browser that is given the port of a dev server is not meant to lose the web. */
static int keep_public(struct adopt_plan *plan, const struct entry *profile, struct error *err) {
    const struct choice *usual = profile != NULL ? layer_find(&profile->layer, "network") : NULL;
    if (usual == NULL || strcmp(usual->text, "public") != 0 || plan->spec.is_offline ||
        conversion_has(&plan->conversion, "network") || !lists_only_this_machine(&plan->spec))
        return 0;
    plan->spec.network = NETWORK_PUBLIC;
    return conversion_set(&plan->conversion, "network", "public", err);
}

/* Finds out where the server comes from, and whether it has a profile. */
static int trace(struct adopt_plan *plan, const struct specset *specset,
                 struct server_origin *origin, struct error *err) {
    AUTO_START struct start start = {0};
    AUTO_SOURCE struct source source = {0};
    if (start_begin(&start, plan, err) < 0)
        return -1;
    if (server_origin_trace(specset, start.server, origin, &source, err) < 0)
        return -1;
    plan->has_profile = origin->profile != NULL;
    if (plan->server != NULL)
        plan->conversion.source = source; /* one that is only traced holds nothing to free */
    return 0;
}

/* These depend on the rest of the spec. */
static int add_network_and_label(struct adopt_plan *plan, const struct plan_request *request,
                                 struct error *err) {
    AUTO_START struct start start = {0};
    char label[NAME_MAX_BYTES + 1];
    if (start_begin(&start, plan, err) < 0)
        return -1;
    if (preview(plan, request->specset, &start, err) < 0)
        return -1;
    if (network_use_add(plan, &start, &plan->spec, err) < 0)
        return -1;
    label_from_text(span_of(plan->conversion.name), label);
    if (label[0] == '\0' || strcmp(label, plan->spec.label) == 0 ||
        conversion_has(&plan->conversion, "label"))
        return 0;
    return conversion_set(&plan->conversion, "label", label, err);
}

/* A folder that is yet to be made is checked as a workspace is, which need not exist. */
static int check_mounts(struct adopt_plan *plan, struct error *err) {
    AUTO(mounts_free) struct mounts real = {0};
    struct spec spec = plan->spec;
    AUTO(mounts_free) struct mounts named = {0};
    for (size_t i = 0; i < spec.mounts.len; i++) {
        struct mount mount = spec.mounts.items[i];
        if (strv_has(&plan->conversion.folders, mount.source))
            mount.role = MOUNT_WORKSPACE;
        if (mounts_put(&named, &mount, err) < 0)
            return -1;
    }
    spec.mounts = named;
    return plan_check_mounts(&spec, &real, err);
}

/* Another secret of the entry's may be the same key, given in another way. */
static void note_missing_secrets(struct adopt_plan *plan) {
    const struct secret_refs *secrets = &plan->spec.secrets;
    for (size_t i = 0; !conversion_has(&plan->conversion, "secrets") && i < secrets->len; i++) {
        const struct secret_ref *secret = &secrets->items[i];
        if (secret->from == SECRET_FROM_ENV && env_get(secret->where) == NULL)
            adopt_plan_add_need(plan, "a value for %s", secret->where);
    }
}

/* The user's options, which alone have a base, follow ours. --lazy comes last. */
static int sort_options(struct conversion *conversion, struct error *err) {
    conversion_unset(conversion, "lazy");
    struct layer *flags = &conversion->overrides.flags;
    for (size_t i = 0, ours = 0; i < flags->len; i++) {
        struct choice choice = flags->items[i];
        if (choice.base != NULL)
            continue;
        memmove(&flags->items[ours + 1], &flags->items[ours], (i - ours) * sizeof choice);
        flags->items[ours++] = choice;
    }
    return conversion_set(conversion, "lazy", "true", err);
}

static int finish(struct adopt_plan *plan, const struct specset *specset,
                  const struct entry *profile, struct error *err) {
    AUTO_CLIENT_ENTRY struct client_entry entry = {0};
    AUTO_START struct start start = {0};
    if (start_begin(&start, plan, err) < 0)
        return -1;
    if (preview(plan, specset, &start, err) < 0)
        return -1;
    if (keep_public(plan, profile, err) < 0)
        return -1;
    if (check_mounts(plan, err) < 0)
        return -1;
    note_missing_secrets(plan);
    if (sort_options(&plan->conversion, err) < 0)
        return -1;
    if (adopt_plan_make_entry(plan, &entry, err) < 0)
        return -1;
    return adoptions_check(plan->config, &entry, err);
}

static int adopt(struct adopt_plan *plan, const struct plan_request *request, struct span key,
                 struct span entry_json, struct error *err) {
    const struct entry_request entry = {.target = plan->target,
                                        .key = key,
                                        .json = entry_json,
                                        .options = request->options,
                                        .is_read_only = request->is_read_only};
    struct server_origin origin;
    if (convert_entry(&plan->conversion, &entry, err) < 0)
        return -1;
    if (trace(plan, request->specset, &origin, err) < 0)
        return -1;
    key_names_match_profile(&plan->conversion, origin.profile);
    if (out_of_reach_check(plan, request->options, err) < 0)
        return -1;
    if (project_use_add(plan, request->options, err) < 0)
        return -1;
    if (request->is_read_only)
        conversion_unset(&plan->conversion, "git");
    if (add_users_options(plan, request->options, err) < 0)
        return -1;
    if (add_network_and_label(plan, request, err) < 0)
        return -1;
    return finish(plan, request->specset, origin.profile, err);
}

static int amend(struct adopt_plan *plan, const struct plan_request *request, struct error *err) {
    struct server_origin origin;
    if (trace(plan, request->specset, &origin, err) < 0)
        return -1;
    if (add_users_options(plan, request->options, err) < 0)
        return -1;
    return finish(plan, request->specset, origin.profile, err);
}

static int allow_refused(struct adopt_plan *plan, const struct specset *specset,
                         struct error *err) {
    AUTO_STRV struct strv hosts = plan->refused;
    plan->refused = (struct strv){0};
    strv_free(&plan->needs);
    for (size_t i = 0; i < hosts.len; i++)
        if (conversion_set(&plan->conversion, "allow_hosts", hosts.items[i], err) < 0)
            return -1;
    if (plan->spec.network == NETWORK_PUBLIC &&
        conversion_set(&plan->conversion, "network", "public", err) < 0)
        return -1;
    return finish(plan, specset, NULL, err);
}

static void conclude(struct adopt_plan *plan, int result, const struct error *err) {
    if (result < 0)
        adopt_plan_conclude(plan, OUTCOME_LEFT, "%s", err->text);
    else
        adopt_plan_conclude(plan, OUTCOME_PLANNED, "it has not been tried yet");
}

void planner_adopt(struct adopt_plan *plan, const struct plan_request *request, struct span key,
                   struct span entry_json) {
    struct error err;
    conclude(plan, adopt(plan, request, key, entry_json, &err), &err);
}

void planner_amend(struct adopt_plan *plan, const struct plan_request *request) {
    struct error err;
    conclude(plan, amend(plan, request, &err), &err);
}

void planner_allow_refused(struct adopt_plan *plan, const struct specset *specset) {
    struct error err;
    if (allow_refused(plan, specset, &err) < 0)
        adopt_plan_conclude(plan, OUTCOME_FAILED, "%s", err.text);
    else
        conclude(plan, 0, &err);
}
