#include "spec/options.h"

#include "base/text.h"
#include "host/path.h"
#include "spec/values.h"

static int set_description(struct spec *spec, const struct setting *setting, struct error *err) {
    free(spec->description);
    spec->description = strdup(setting->text);
    return spec->description != NULL ? 0 : error_no_memory(err);
}

/* A later layer's list replaces an earlier one's. */
static int replace_list(struct strv *list, const struct setting *setting, struct error *err) {
    if (setting->is_first)
        strv_free(list);
    if (setting->text != NULL)
        strv_add(list, setting->text);
    return strv_check(list, err);
}

static int set_command(struct spec *spec, const struct setting *setting, struct error *err) {
    spec->serves_mounts &= !setting->is_first;
    return replace_list(&spec->command, setting, err);
}

static int set_args(struct spec *spec, const struct setting *setting, struct error *err) {
    return replace_list(&spec->args, setting, err);
}

static int set_serves_mounts(struct spec *spec, const struct setting *setting, struct error *err) {
    return value_bool(setting->text, &spec->serves_mounts, err);
}

static char *anchor_workspace(const struct setting *setting, struct error *err) {
    if (setting->text[0] != '\0')
        return path_absolute(setting->base, setting->text, err);
    error_format(err, "the folder's name is empty");
    return NULL;
}

static int set_workspace(struct spec *spec, const struct setting *setting, struct error *err) {
    AUTO_FREE char *source = anchor_workspace(setting, err);
    struct mount mount = {source, (char[]){WORKSPACE_TARGET}, true, MOUNT_WORKSPACE};
    return source != NULL ? mounts_put(&spec->mounts, &mount, err) : -1;
}

static char *anchor_mount(const struct setting *setting, struct error *err) {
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

static int add_mount(struct spec *spec, const struct setting *setting, struct error *err) {
    AUTO(mount_free) struct mount mount = {0};
    if (mount_parse(setting->text, setting->base, &mount, err) < 0)
        return -1;
    const struct mount *rival = mounts_with_target(&spec->mounts, mount.target);
    if (rival != NULL && strcmp(rival->source, mount.source) != 0)
        return error_set(err, "%s is already mounted at %s; choose another DST", rival->source,
                         rival->target);
    return mounts_put(&spec->mounts, &mount, err);
}

static int set_sensitive(struct spec *spec, const struct setting *setting, struct error *err) {
    return value_bool(setting->text, &spec->allows_sensitive_mounts, err);
}

static int set_data(struct spec *spec, const struct setting *setting, struct error *err) {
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

static int set_network(struct spec *spec, const struct setting *setting, struct error *err) {
    for (enum network network = NETWORK_NONE; network <= NETWORK_BRIDGE; network++) {
        if (strcmp(setting->text, network_name(network)) == 0) {
            spec->network = network;
            return 0;
        }
    }
    return error_set(err, "'%s' is not a network mode; use none or bridge", setting->text);
}

static int add_env(struct spec *spec, const struct setting *setting, struct error *err) {
    struct span name;
    const char *value;
    if (value_assignment(setting->text, &name, &value, err) < 0)
        return -1;
    if (value == NULL && (value = getenv(setting->text)) == NULL)
        return error_set(err, "%s is not set here; export it, or write %s=VALUE", setting->text,
                         setting->text);
    return value_assign(&spec->env, name, value, err);
}

static int set_memory(struct spec *spec, const struct setting *setting, struct error *err) {
    return value_memory(setting->text, &spec->limits.memory_bytes, err);
}

static int set_cpus(struct spec *spec, const struct setting *setting, struct error *err) {
    return value_millicpus(setting->text, &spec->limits.millicpus, err);
}

static int set_pids(struct spec *spec, const struct setting *setting, struct error *err) {
    return value_pids(setting->text, &spec->limits.pids, err);
}

/* clang-format off */
const struct option options[] = {
    {.key = "from"},
    {.key = "description", .apply = set_description},
    {.key = "command", .shape = SHAPE_LIST, .apply = set_command, .sees_empty = true},
    {.key = "args", .shape = SHAPE_LIST, .apply = set_args, .sees_empty = true},
    {.key = "serves_mounts", .apply = set_serves_mounts},
    {.key = "workspace", .flag = "workspace", .letter = 'w', .value = "DIR",
     .apply = set_workspace, .anchor = anchor_workspace,
     .help = "Mount DIR at /workspace, writable; created if missing"},
    {.key = "mounts", .flag = "mount", .value = "SRC[:DST][:ro|rw]", .shape = SHAPE_LIST,
     .apply = add_mount, .anchor = anchor_mount,
     .help = "Mount a folder or file; read-only, at its own path, by default"},
    {.key = "allow_sensitive_mount", .flag = "allow-sensitive-mount", .apply = set_sensitive,
     .help = "Permit mounts that hold credentials or your home folder"},
    {.key = "data", .flag = "data", .apply = set_data,
     .help = "Mount a private folder at /data that outlives the box"},
    {.key = "network", .flag = "network", .letter = 'n', .value = "MODE", .apply = set_network,
     .help = "none (the default), or bridge for Docker's unfiltered network"},
    {.key = "env", .flag = "env", .letter = 'e', .value = "KEY[=VALUE]", .shape = SHAPE_MAP,
     .apply = add_env,
     .help = "Set a variable, or pass on one of yours"},
    {.key = "limits.memory", .flag = "memory", .value = "SIZE", .apply = set_memory,
     .help = "Memory limit, such as 512m or 2g (default 1g)"},
    {.key = "limits.cpus", .flag = "cpus", .value = "N", .apply = set_cpus,
     .help = "CPU limit, such as 0.5 (default 2)"},
    {.key = "limits.pids", .flag = "pids", .value = "N", .apply = set_pids,
     .help = "Limit on processes and threads (default 512)"},
};
/* clang-format on */
const size_t option_count = COUNT_OF(options);
