#include "spec/setters.h"

#include "base/text.h"
#include "os/path.h"
#include "spec/values.h"

int set_description(struct spec *spec, const struct setting *setting, struct error *err) {
    free(spec->description);
    spec->description = strdup(setting->text);
    return spec->description != NULL ? 0 : error_no_memory(err);
}

/* A later layer's list replaces an earlier one's. */
static int replace_list(struct strv *list, const struct setting *setting, struct error *err) {
    if (setting->is_first)
        strv_free(list);
    strv_add(list, setting->text);
    return strv_check(list, err);
}

int set_command(struct spec *spec, const struct setting *setting, struct error *err) {
    spec->serves_mounts &= !setting->is_first;
    return replace_list(&spec->command, setting, err);
}

int set_args(struct spec *spec, const struct setting *setting, struct error *err) {
    return replace_list(&spec->args, setting, err);
}

int set_serves_mounts(struct spec *spec, const struct setting *setting, struct error *err) {
    return value_bool(setting->text, &spec->serves_mounts, err);
}

char *anchor_workspace(const struct setting *setting, struct error *err) {
    if (setting->text[0] != '\0')
        return path_absolute(setting->base, setting->text, err);
    error_format(err, "the folder's name is empty");
    return NULL;
}

int set_workspace(struct spec *spec, const struct setting *setting, struct error *err) {
    AUTO_FREE char *source = anchor_workspace(setting, err);
    struct mount mount = {source, (char[]){WORKSPACE_TARGET}, true, MOUNT_WORKSPACE};
    return source != NULL ? mounts_put(&spec->mounts, &mount, err) : -1;
}

char *anchor_mount(const struct setting *setting, struct error *err) {
    AUTO(mount_free) struct mount mount = {0};
    if (mount_parse(setting->text, setting->base, &mount, err) < 0)
        return NULL;
    bool moved = strcmp(mount.source, mount.target) != 0;
    char *text = text_format("%s%s%s%s", mount.source, moved ? ":" : "", moved ? mount.target : "",
                             mount.writable ? ":rw" : ":ro");
    if (text == NULL)
        error_format(err, "out of memory");
    return text;
}

int add_mount(struct spec *spec, const struct setting *setting, struct error *err) {
    AUTO(mount_free) struct mount mount = {0};
    if (mount_parse(setting->text, setting->base, &mount, err) < 0)
        return -1;
    const struct mount *rival = mounts_with_target(&spec->mounts, mount.target);
    if (rival != NULL && strcmp(rival->source, mount.source) != 0)
        return error_set(err, "%s is already mounted at %s; choose another DST", rival->source,
                         rival->target);
    return mounts_put(&spec->mounts, &mount, err);
}

int set_sensitive(struct spec *spec, const struct setting *setting, struct error *err) {
    return value_bool(setting->text, &spec->allows_sensitive_mounts, err);
}

int set_data(struct spec *spec, const struct setting *setting, struct error *err) {
    bool on = false;
    if (strcmp(setting->text, "without-workspace") == 0) {
        spec->data = DATA_WITHOUT_WORKSPACE;
        return 0;
    }
    if (value_bool(setting->text, &on, err) < 0)
        return -1;
    spec->data = on ? DATA_ON : DATA_OFF;
    return 0;
}

int set_network(struct spec *spec, const struct setting *setting, struct error *err) {
    for (enum network network = NETWORK_NONE; network <= NETWORK_BRIDGE; network++) {
        if (strcmp(setting->text, network_name(network)) == 0) {
            spec->network = network;
            return 0;
        }
    }
    return error_set(err, "'%s' is not a network mode; use none, allowlist, public or bridge",
                     setting->text);
}

int add_env(struct spec *spec, const struct setting *setting, struct error *err) {
    struct span name;
    const char *value;
    if (value_assignment(setting->text, &name, &value, err) < 0)
        return -1;
    if (value == NULL && (value = spec->is_preview ? "" : getenv(setting->text)) == NULL)
        return error_set(err, "%s is not set here; export it, or write %s=VALUE", setting->text,
                         setting->text);
    if (setting->text[name.len] == '\0')
        strv_add(&spec->inherited, setting->text);
    return strv_check(&spec->inherited, err) < 0 ? -1 : value_assign(&spec->env, name, value, err);
}

int set_memory(struct spec *spec, const struct setting *setting, struct error *err) {
    return value_memory(setting->text, &spec->limits.memory_bytes, err);
}

int set_checkpoint(struct spec *spec, const struct setting *setting, struct error *err) {
    return value_bool(setting->text, &spec->checkpoints, err);
}

int add_checkpoint_exclude(struct spec *spec, const struct setting *setting, struct error *err) {
    return coverage_add_pattern(&spec->coverage.exclude, setting->text, err);
}

int add_checkpoint_include(struct spec *spec, const struct setting *setting, struct error *err) {
    return coverage_add_pattern(&spec->coverage.include, setting->text, err);
}

int set_checkpoint_max_file(struct spec *spec, const struct setting *setting, struct error *err) {
    uint64_t bytes = spec->coverage.max_file_bytes = value_size(setting->text);
    if (bytes == 0 || bytes > COVERAGE_FILE_MAX_BYTES)
        return error_set(err, "'%s' is not a size up to 256m; write it like 500k or 64m",
                         setting->text);
    return 0;
}

int set_checkpoint_max_total(struct spec *spec, const struct setting *setting, struct error *err) {
    if ((spec->coverage.max_total_bytes = value_size(setting->text)) == 0)
        return error_set(err, "'%s' is not a size; write it like 500m or 8g", setting->text);
    return 0;
}

int set_cpus(struct spec *spec, const struct setting *setting, struct error *err) {
    return value_millicpus(setting->text, &spec->limits.millicpus, err);
}

int set_pids(struct spec *spec, const struct setting *setting, struct error *err) {
    return value_pids(setting->text, &spec->limits.pids, err);
}

static int append(struct strv *list, const struct setting *setting, struct error *err) {
    if (setting->text[0] == '\0')
        return error_set(err, "the value is empty");
    if (!strv_has(list, setting->text))
        strv_add(list, setting->text);
    return strv_check(list, err);
}

/* stack_settle gives a ceiling its effect. */
int check_ceiling(struct spec *spec, const struct setting *setting, struct error *err) {
    (void)spec;
    bool ignored;
    return value_bool(setting->text, &ignored, err);
}

int set_protect(struct spec *spec, const struct setting *setting, struct error *err) {
    return value_bool(setting->text, &spec->protects, err);
}

int add_unprotect(struct spec *spec, const struct setting *setting, struct error *err) {
    return append(&spec->unprotect, setting, err);
}

int set_exec_tmp(struct spec *spec, const struct setting *setting, struct error *err) {
    return value_bool(setting->text, &spec->exec_tmp, err);
}

int set_lazy(struct spec *spec, const struct setting *setting, struct error *err) {
    return value_bool(setting->text, &spec->is_lazy, err);
}

int set_audit(struct spec *spec, const struct setting *setting, struct error *err) {
    return value_bool(setting->text, &spec->audits, err);
}

static int add_host_rule(struct spec *spec, const char *text, bool may_be_private,
                         struct error *err) {
    struct host_rule rule;
    if (host_rule_parse(text, may_be_private, &rule, err) < 0)
        return -1;
    return host_rules_add(&spec->hosts, &rule, err);
}

int add_host(struct spec *spec, const struct setting *setting, struct error *err) {
    return add_host_rule(spec, setting->text, false, err);
}

int add_private_host(struct spec *spec, const struct setting *setting, struct error *err) {
    return add_host_rule(spec, setting->text, true, err);
}

char *anchor_secret(const struct setting *setting, struct error *err) {
    AUTO(secret_ref_free) struct secret_ref ref = {0};
    AUTO_BUF struct buf text = {0};
    if (secret_ref_parse(setting->text, setting->base, &ref, err) < 0)
        return NULL;
    buf_printf(&text, "%s=", ref.name);
    secret_source_put(&text, ref.from, ref.where);
    return buf_take(&text);
}

int add_secret(struct spec *spec, const struct setting *setting, struct error *err) {
    AUTO(secret_ref_free) struct secret_ref ref = {0};
    if (secret_ref_parse(setting->text, setting->base, &ref, err) < 0)
        return -1;
    secret_refs_put(&spec->secrets, &ref);
    return 0;
}

/* "a,b" as one pattern would match nothing, and so deny nothing. */
static int add_pattern(struct strv *list, const struct setting *setting, struct error *err) {
    if (strchr(setting->text, ',') != NULL)
        return error_set(err, "'%s' has a comma; give each pattern by itself", setting->text);
    return append(list, setting, err);
}

int add_allowed_tool(struct spec *spec, const struct setting *setting, struct error *err) {
    spec->tools.has_allow_list = true;
    return add_pattern(&spec->tools.allow, setting, err);
}

int add_denied_tool(struct spec *spec, const struct setting *setting, struct error *err) {
    return add_pattern(&spec->tools.deny, setting, err);
}

int add_writing_tool(struct spec *spec, const struct setting *setting, struct error *err) {
    return add_pattern(&spec->tools.writing, setting, err);
}

static int set_tristate(enum tristate *door, const struct setting *setting, struct error *err) {
    bool open;
    if (value_bool(setting->text, &open, err) < 0)
        return -1;
    *door = open ? TRISTATE_ON : TRISTATE_OFF;
    return 0;
}

int set_prompts(struct spec *spec, const struct setting *setting, struct error *err) {
    return set_tristate(&spec->prompts, setting, err);
}

int set_resources(struct spec *spec, const struct setting *setting, struct error *err) {
    return set_tristate(&spec->resources, setting, err);
}
