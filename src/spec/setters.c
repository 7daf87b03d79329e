#include "spec/setters.h"

#include "base/alphabet.h"
#include "base/json.h"
#include "base/text.h"
#include "os/path.h"
#include "spec/values.h"

static void *field_of(struct spec *spec, const struct choice *choice) {
    return (char *)spec + choice->option->field;
}

int set_switch(struct spec *spec, const struct choice *choice, struct error *err) {
    return value_bool(choice->text, field_of(spec, choice), err);
}

int set_tristate(struct spec *spec, const struct choice *choice, struct error *err) {
    enum tristate *state = field_of(spec, choice);
    bool is_on;
    if (value_bool(choice->text, &is_on, err) < 0)
        return -1;
    *state = is_on ? TRISTATE_ON : TRISTATE_OFF;
    return 0;
}

int set_text(struct spec *spec, const struct choice *choice, struct error *err) {
    (void)err;
    char **text = field_of(spec, choice);
    free(*text);
    *text = text_copy(span_of(choice->text));
    return 0;
}

int set_launcher(struct spec *spec, const struct choice *choice, struct error *err) {
    spec->launcher_is_from_file = choice->base != NULL;
    return launcher_choice_parse(choice->text, &spec->launcher, err);
}

int set_runtime(struct spec *spec, const struct choice *choice, struct error *err) {
    struct span name = span_of(choice->text);
    if (name.len == 0 || name.len > NAME_MAX_BYTES || !is_made_of(name, ALNUM "._-"))
        return error_set(
            err,
            "'%.100s' is not a runtime's name; give one that `docker info` lists, such as runsc",
            choice->text);
    return set_text(spec, choice, err);
}

int set_ceiling(struct spec *spec, const struct choice *choice, struct error *err) {
    bool *holds = field_of(spec, choice);
    bool is_on;
    if (value_bool(choice->text, &is_on, err) < 0)
        return -1;
    *holds |= is_on;
    return 0;
}

int replace_list(struct spec *spec, const struct choice *choice, struct error *err) {
    (void)err;
    if (choice->is_first)
        clear_list(spec, choice);
    strv_add(field_of(spec, choice), choice->text);
    return 0;
}

int add_item(struct spec *spec, const struct choice *choice, struct error *err) {
    struct strv *list = field_of(spec, choice);
    if (choice->text[0] == '\0')
        return error_set(err, "the value is empty");
    if (!strv_has(list, choice->text))
        strv_add(list, choice->text);
    return 0;
}

/* "a,b" as one pattern would match nothing, and so deny nothing. */
int add_tool_pattern(struct spec *spec, const struct choice *choice, struct error *err) {
    if (strchr(choice->text, ',') != NULL)
        return error_set(err, "'%s' has a comma; give each pattern by itself", choice->text);
    return add_item(spec, choice, err);
}

int add_path_pattern(struct spec *spec, const struct choice *choice, struct error *err) {
    return coverage_add_pattern(field_of(spec, choice), choice->text, err);
}

void clear_list(struct spec *spec, const struct choice *choice) {
    strv_free(field_of(spec, choice));
}

/* A profile's `serves_mounts` describes the profile's own command, so another command ends it. */
void clear_command(struct spec *spec, const struct choice *choice) {
    spec->serves_mounts = false;
    clear_list(spec, choice);
}

int set_command(struct spec *spec, const struct choice *choice, struct error *err) {
    if (choice->is_first)
        clear_command(spec, choice);
    return replace_list(spec, choice, err);
}

int set_bin(struct spec *spec, const struct choice *choice, struct error *err) {
    if (choice->text[0] == '\0')
        return error_set(err, "the program's name is empty");
    return set_text(spec, choice, err);
}

int check_bin(const struct source *source, const char *origin, struct error *err) {
    if (source->kind != SOURCE_BUILTIN)
        return 0;
    return error_set(
        err, "%s is for packages and images; in a built-in's box, name a command after --", origin);
}

int check_install_scripts(const struct source *source, const char *origin, struct error *err) {
    bool has_packages = source->kind == SOURCE_NPM || source->kind == SOURCE_PYPI ||
                        source->kind == SOURCE_GIT || source->kind == SOURCE_DIR;
    if (has_packages || !source->install_scripts)
        return 0;
    return error_set(err, "%s is for npm:, pypi:, git: and dir: sources; drop it", origin);
}

/* As in `docker run -v .:/app`. */
static bool looks_like_a_mount(const char *text) {
    return strstr(text, ":/") != NULL || text_ends(text, ":ro") || text_ends(text, ":rw");
}

char *absolutize_workspace(const struct choice *choice, struct error *err) {
    if (choice->text[0] == '\0') {
        error_format(err, "the folder's name is empty");
        return NULL;
    }
    AUTO_FREE char *folder = path_absolute(choice->base, choice->text, err);
    if (folder == NULL)
        return NULL;
    if (looks_like_a_mount(choice->text) && !path_is_folder(folder)) {
        error_format(err,
                     "'%s' is not a folder; the workspace takes only DIR, and is writable at "
                     "/workspace. For another place or mode, use --mount SRC[:DST][:ro|rw]",
                     choice->text);
        return NULL;
    }
    return text_copy(span_of(folder));
}

int set_workspace(struct spec *spec, const struct choice *choice, struct error *err) {
    AUTO_FREE char *source = absolutize_workspace(choice, err);
    return source != NULL ? mounts_put_workspace(&spec->mounts, source, err) : -1;
}

char *absolutize_mount(const struct choice *choice, struct error *err) {
    AUTO(mount_free) struct mount mount = {0};
    if (mount_parse(choice->text, choice->base, &mount, err) < 0)
        return NULL;
    const char *mode = mount.writable ? "rw" : "ro";
    if (strcmp(mount.source, mount.target) == 0)
        return text_format("%s:%s", mount.source, mode);
    return text_format("%s:%s:%s", mount.source, mount.target, mode);
}

int add_mount(struct spec *spec, const struct choice *choice, struct error *err) {
    AUTO(mount_free) struct mount mount = {0};
    if (mount_parse(choice->text, choice->base, &mount, err) < 0)
        return -1;
    const struct mount *rival = mounts_with_target(&spec->mounts, mount.target);
    if (rival != NULL && strcmp(rival->source, mount.source) != 0)
        return error_set(err, "%s is already mounted at %s; choose another DST", rival->source,
                         rival->target);
    return mounts_put(&spec->mounts, &mount, err);
}

void clear_mounts(struct spec *spec, const struct choice *choice) {
    (void)choice;
    mounts_drop_role(&spec->mounts, MOUNT_PLAIN);
}

int add_hidden(struct spec *spec, const struct choice *choice, struct error *err) {
    return hide_rules_add(&spec->hide, choice->text, choice->base, choice->is_first, err);
}

int set_data(struct spec *spec, const struct choice *choice, struct error *err) {
    bool is_on = false;
    if (strcmp(choice->text, "without-workspace") == 0) {
        spec->data = DATA_WITHOUT_WORKSPACE;
        return 0;
    }
    if (value_bool(choice->text, &is_on, err) < 0)
        return -1;
    spec->data = is_on ? DATA_ON : DATA_OFF;
    return 0;
}

int set_network(struct spec *spec, const struct choice *choice, struct error *err) {
    for (enum network network = NETWORK_NONE; network <= NETWORK_BRIDGE; network++) {
        if (strcmp(choice->text, network_name(network)) == 0) {
            spec->network = network;
            return 0;
        }
    }
    return error_set(err, "'%s' is not a network mode; use none, allowlist, public or bridge",
                     choice->text);
}

static int add_host_rule(struct host_rules *rules, const char *text, bool may_be_private,
                         struct error *err) {
    struct host_rule rule;
    if (host_rule_parse(text, may_be_private, &rule, err) < 0)
        return -1;
    return host_rules_add(rules, &rule, err);
}

int add_host(struct spec *spec, const struct choice *choice, struct error *err) {
    return add_host_rule(&spec->hosts, choice->text, false, err);
}

int add_private_host(struct spec *spec, const struct choice *choice, struct error *err) {
    return add_host_rule(&spec->hosts, choice->text, true, err);
}

int add_telemetry_host(struct spec *spec, const struct choice *choice, struct error *err) {
    return add_host_rule(&spec->telemetry_hosts, choice->text, false, err);
}

void clear_telemetry_hosts(struct spec *spec, const struct choice *choice) {
    (void)choice;
    host_rules_free(&spec->telemetry_hosts);
}

int add_published_port(struct spec *spec, const struct choice *choice, struct error *err) {
    return published_ports_add(&spec->published, choice->text, err);
}

void clear_published_ports(struct spec *spec, const struct choice *choice) {
    (void)choice;
    spec->published.len = 0;
}

int set_server_http(struct spec *spec, const struct choice *choice, struct error *err) {
    return server_http_parse(choice->text, &spec->server_http, err);
}

static void drop_hosts(struct host_rules *rules, bool may_be_private) {
    size_t kept = 0;
    for (size_t i = 0; i < rules->len; i++)
        if (rules->items[i].may_be_private != may_be_private)
            rules->items[kept++] = rules->items[i];
    rules->len = kept;
}

void clear_hosts(struct spec *spec, const struct choice *choice) {
    (void)choice;
    drop_hosts(&spec->hosts, false);
}

void clear_private_hosts(struct spec *spec, const struct choice *choice) {
    (void)choice;
    drop_hosts(&spec->hosts, true);
}

/* Sets NAME=VALUE in place of any earlier value. */
static void assign(struct strv *env, struct span name, const char *value) {
    AUTO_FREE char *assignment = text_format("%.*s=%s", SPAN_ARG(name), value);
    for (size_t i = 0; i < env->len; i++) {
        if (strncmp(env->items[i], assignment, name.len + 1) == 0) {
            free(env->items[i]);
            env->items[i] = text_copy(span_of(assignment));
            return;
        }
    }
    strv_add(env, assignment);
}

int add_env(struct spec *spec, const struct choice *choice, struct error *err) {
    struct span name;
    const char *value;
    if (value_assignment(choice->text, &name, &value, err) < 0)
        return -1;
    if (value == NULL) {
        value = spec->is_preview ? "" : getenv(choice->text);
        strv_add(&spec->inherited, choice->text);
    }
    if (value == NULL)
        return error_set(err, "%s is not set here; export it, or write %s=VALUE", choice->text,
                         choice->text);
    assign(&spec->env, name, value);
    return 0;
}

void clear_inherited(struct spec *spec, const struct choice *choice) {
    struct strv fixed = {0};
    for (size_t i = 0; i < spec->env.len; i++) {
        const char *assignment = spec->env.items[i];
        AUTO_FREE char *name = text_copy(text_before(assignment, "="));
        if (!strv_has(&spec->inherited, name))
            strv_add(&fixed, assignment);
    }
    strv_free(&spec->env);
    spec->env = fixed;
    clear_list(spec, choice);
}

char *absolutize_secret(const struct choice *choice, struct error *err) {
    AUTO(secret_ref_free) struct secret_ref ref = {0};
    AUTO_BUF struct buf text = {0};
    if (secret_ref_parse(choice->text, choice->base, &ref, err) < 0)
        return NULL;
    buf_printf(&text, "%s=", ref.name);
    secret_source_put(&text, ref.from, ref.where);
    return buf_take(&text);
}

int add_secret(struct spec *spec, const struct choice *choice, struct error *err) {
    AUTO(secret_ref_free) struct secret_ref ref = {0};
    if (secret_ref_parse(choice->text, choice->base, &ref, err) < 0)
        return -1;
    secret_refs_put(&spec->secrets, &ref);
    return 0;
}

void clear_secrets(struct spec *spec, const struct choice *choice) {
    (void)choice;
    secret_refs_free(&spec->secrets);
}

int add_allowed_tool(struct spec *spec, const struct choice *choice, struct error *err) {
    spec->tools.has_allow_list = true;
    return add_tool_pattern(spec, choice, err);
}

void clear_allowed_tools(struct spec *spec, const struct choice *choice) {
    spec->tools.has_allow_list = true;
    clear_list(spec, choice);
}

int set_checkpoint_max_file(struct spec *spec, const struct choice *choice, struct error *err) {
    uint64_t bytes = value_size(choice->text);
    if (bytes == 0 || bytes > COVERAGE_FILE_MAX_BYTES)
        return error_set(err, "'%s' is not a size up to 256m; write it like 500k or 64m",
                         choice->text);
    spec->coverage.max_file_bytes = bytes;
    return 0;
}

int set_checkpoint_max_total(struct spec *spec, const struct choice *choice, struct error *err) {
    uint64_t bytes = value_size(choice->text);
    if (bytes == 0)
        return error_set(err, "'%s' is not a size; write it like 500m or 8g", choice->text);
    spec->coverage.max_total_bytes = bytes;
    return 0;
}

int set_trial_arguments(struct spec *spec, const struct choice *choice, struct error *err) {
    struct span value;
    if (json_parse(span_of(choice->text), &value, NULL) < 0 || json_type(value) != JSON_OBJECT)
        return error_set(err, "this is not a JSON object; write it like '{\"query\": \"mcp\"}'");
    return set_text(spec, choice, err);
}

int set_trial_tool(struct spec *spec, const struct choice *choice, struct error *err) {
    if (choice->text[0] == '\0')
        return error_set(err, "the tool's name is empty");
    return set_text(spec, choice, err);
}

int set_memory(struct spec *spec, const struct choice *choice, struct error *err) {
    return value_memory(choice->text, &spec->limits.memory_bytes, err);
}

int set_cpus(struct spec *spec, const struct choice *choice, struct error *err) {
    return value_millicpus(choice->text, &spec->limits.millicpus, err);
}

int set_pids(struct spec *spec, const struct choice *choice, struct error *err) {
    return value_pids(choice->text, &spec->limits.pids, err);
}
