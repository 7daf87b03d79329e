#include "spec/spec.h"

#include <ctype.h>

void spec_free(struct spec *spec) {
    struct strv *lists[] = {
        &spec->policies,
        &spec->command,
        &spec->args,
        &spec->default_args.add,
        &spec->default_args.unless,
        &spec->env,
        &spec->inherited,
        &spec->headers,
        &spec->volumes,
        &spec->unprotect,
        &spec->own_files,
        &spec->tools.allow,
        &spec->tools.deny,
        &spec->tools.writing,
        &spec->tools.ask,
        &spec->locked.tools,
        &spec->locked.digests,
    };
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        strv_free(lists[i]);
    source_free(&spec->source);
    free(spec->description);
    free(spec->runtime);
    free(spec->trial.tool);
    free(spec->trial.arguments);
    secret_refs_free(&spec->secrets);
    secret_refs_free(&spec->known_secrets);
    host_rules_free(&spec->hosts);
    host_rules_free(&spec->telemetry_hosts);
    free(spec->key_places.items);
    free(spec->request_rules.items);
    free(spec->narrowed_policy);
    coverage_free(&spec->coverage);
    hide_rules_free(&spec->hide);
    mounts_free(&spec->mounts);
    *spec = (struct spec){0};
}

const char *network_name(enum network network) {
    static const char *const names[] = {[NETWORK_NONE] = "none",
                                        [NETWORK_ALLOWLIST] = "allowlist",
                                        [NETWORK_PUBLIC] = "public",
                                        [NETWORK_BRIDGE] = "bridge"};
    return names[network];
}

bool spec_is_open(const struct spec *spec, enum tristate state) {
    return state == TRISTATE_ON || (state == TRISTATE_UNSET && !spec->tools.has_allow_list);
}

bool spec_asks_anything(const struct spec *spec) {
    return spec->asks || spec->tools.ask.len > 0;
}

bool spec_shows_mount(const struct spec *spec, const struct mount *mount) {
    return !mount->is_copy || spec->starts_at_real_path;
}

bool spec_is_name(const char *name) {
    size_t len = 0;
    while (isalnum((unsigned char)name[len]) || (len > 0 && (name[len] == '-' || name[len] == '_')))
        len++;
    return len > 0 && len <= NAME_MAX_BYTES && name[len] == '\0';
}
