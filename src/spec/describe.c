#include "spec/describe.h"

#include "spec/redact_args.h"

static void add_mounts(cJSON *object, const struct mounts *mounts) {
    static const char *const roles[] = {[MOUNT_PLAIN] = "mount",
                                        [MOUNT_WORKSPACE] = "workspace",
                                        [MOUNT_DATA] = "data",
                                        [MOUNT_PROTECTED] = "protected",
                                        [MOUNT_PINNED] = "pinned"};
    cJSON *list = cJSON_AddArrayToObject(object, "mounts");
    for (size_t i = 0; i < mounts->len; i++) {
        cJSON *mount = jtree_append_object(list);
        cJSON_AddStringToObject(mount, "source", mounts->items[i].source);
        cJSON_AddStringToObject(mount, "target", mounts->items[i].target);
        cJSON_AddStringToObject(mount, "mode", mounts->items[i].writable ? "rw" : "ro");
        cJSON_AddStringToObject(mount, "role", roles[mounts->items[i].role]);
    }
}

static void add_limit(cJSON *limits, const char *name, uint64_t value, double unit) {
    if (value != 0)
        cJSON_AddNumberToObject(limits, name, (double)value / unit);
    else
        cJSON_AddNullToObject(limits, name);
}

static void add_limits(cJSON *object, const struct limits *limits) {
    cJSON *described = cJSON_AddObjectToObject(object, "limits");
    add_limit(described, "memory", limits->memory_bytes, 1);
    add_limit(described, "cpus", limits->millicpus, 1000);
    add_limit(described, "pids", limits->pids, 1);
}

static void add_assignments(cJSON *object, const struct strv *assignments,
                            const struct strv *hidden) {
    for (size_t i = 0; i < assignments->len; i++) {
        const char *item = assignments->items[i];
        AUTO_BUF struct buf name = {0};
        buf_add(&name, item, strcspn(item, "="));
        if (name.failed || strv_has(hidden, buf_str(&name)))
            cJSON_AddNullToObject(object, buf_str(&name));
        else
            cJSON_AddStringToObject(object, buf_str(&name), item + name.len + 1);
    }
}

static void add_secrets(cJSON *object, const struct secret_refs *secrets) {
    for (size_t i = 0; i < secrets->len; i++) {
        AUTO_BUF struct buf source = {0};
        secret_source_put(&source, secrets->items[i].from, secrets->items[i].where);
        cJSON_AddStringToObject(object, secrets->items[i].name, buf_str(&source));
    }
}

static void add_network(cJSON *object, const struct spec *spec) {
    cJSON_AddStringToObject(object, "network", network_name(spec->network));
    cJSON *public = cJSON_AddArrayToObject(object, "allow_hosts");
    cJSON *private = cJSON_AddArrayToObject(object, "allow_private_hosts");
    for (size_t i = 0; i < spec->hosts.len; i++) {
        AUTO_BUF struct buf text = {0};
        host_rule_put(&text, &spec->hosts.items[i]);
        jtree_append_string(spec->hosts.items[i].may_be_private ? private : public, buf_str(&text));
    }
}

static void add_tools(cJSON *object, const struct spec *spec) {
    cJSON *tools = cJSON_AddObjectToObject(object, "tools");
    if (spec->tools.has_allow_list)
        jtree_add_strings(tools, "allow", &spec->tools.allow);
    else
        cJSON_AddNullToObject(tools, "allow");
    AUTO_STRV struct strv denied = {0};
    strv_add_all(&denied, &spec->tools.deny);
    if (spec->read_only)
        strv_add_all(&denied, &spec->tools.writing);
    jtree_add_strings(tools, "deny", &denied);
    cJSON_AddBoolToObject(object, "prompts", spec_is_open(spec, spec->prompts));
    cJSON_AddBoolToObject(object, "resources", spec_is_open(spec, spec->resources));
}

static void add_checkpoints(cJSON *object, const struct spec *spec) {
    const struct coverage *coverage = &spec->coverage;
    cJSON_AddBoolToObject(object, "checkpoint", spec->checkpoints);
    if (!spec->checkpoints)
        return;
    jtree_add_strings(object, "checkpoint_exclude", &coverage->exclude);
    jtree_add_strings(object, "checkpoint_include", &coverage->include);
    cJSON_AddNumberToObject(object, "checkpoint_max_file", (double)coverage_max_file(coverage));
    cJSON_AddNumberToObject(object, "checkpoint_max_total", (double)coverage_max_total(coverage));
}

static cJSON *describe(const struct spec *spec, const struct mounts *mounts,
                       const struct limits *limits) {
    cJSON *object = cJSON_CreateObject();
    cJSON_AddStringToObject(object, "name", spec->name);
    cJSON_AddStringToObject(object, "from", spec->source.text);
    if (spec->source.bin != NULL)
        cJSON_AddStringToObject(object, "bin", spec->source.bin);
    cJSON_AddBoolToObject(object, "locked", spec->approved.is_locked);
    cJSON_AddBoolToObject(object, "install_scripts", spec->source.install_scripts);
    jtree_add_strings(object, "policy", &spec->policies);
    jtree_add_strings(object, "command", &spec->command);
    jtree_add_strings(object, "args", &spec->args);
    cJSON_AddBoolToObject(object, "exec", spec->is_command);
    add_assignments(cJSON_AddObjectToObject(object, "env"), &spec->env, &spec->inherited);
    add_secrets(cJSON_AddObjectToObject(object, "secrets"), &spec->secrets);
    add_mounts(object, mounts);
    cJSON_AddBoolToObject(object, "allow_sensitive_mount", spec->allows_sensitive_mounts);
    cJSON_AddBoolToObject(object, "read_only", spec->read_only);
    cJSON_AddBoolToObject(object, "protect", spec->protects);
    jtree_add_strings(object, "unprotect", &spec->unprotect);
    cJSON_AddBoolToObject(object, "exec_tmp", spec->exec_tmp);
    add_network(object, spec);
    add_tools(object, spec);
    add_limits(object, limits);
    cJSON_AddBoolToObject(object, "audit", spec->audits);
    cJSON_AddBoolToObject(object, "lazy", spec->is_lazy);
    add_checkpoints(object, spec);
    return object;
}

static void set_text(cJSON *item, struct buf *text) {
    if (text->failed || cJSON_SetValuestring(item, buf_str(text)) == NULL)
        item->valuestring[0] = '\0';
    buf_clear(text);
}

/* `previous` is the word before the list as it was, and becomes the list's last. */
static void redact_words(const cJSON *words, struct buf *previous, struct strv *found) {
    AUTO_BUF struct buf text = {0};
    cJSON *word;
    cJSON_ArrayForEach(word, words) {
        if (!cJSON_IsString(word))
            continue;
        redact_argument(buf_str(previous), word->valuestring, &text, found);
        text.failed |= previous->failed;
        buf_clear(previous);
        buf_add_str(previous, word->valuestring);
        set_text(word, &text);
    }
}

static void redact_described(cJSON *described, struct strv *found) {
    AUTO_BUF struct buf previous = {.secret = true};
    AUTO_BUF struct buf text = {0};
    redact_words(jtree_get(described, "command"), &previous, found);
    redact_words(jtree_get(described, "args"), &previous, found);
    cJSON *item;
    cJSON_ArrayForEach(item, jtree_get(described, "env")) {
        if (!cJSON_IsString(item))
            continue;
        redact_value(span_of(item->string), span_of(item->valuestring), &text, found);
        set_text(item, &text);
    }
    cJSON_ArrayForEach(item, jtree_get(described, "secrets")) {
        enum secret_from from;
        if (!cJSON_IsString(item) || secret_source_read(item->valuestring, &from) == NULL ||
            from != SECRET_FROM_COMMAND)
            continue;
        redact_value(SPAN_NONE, span_of(item->valuestring), &text, found);
        set_text(item, &text);
    }
}

void spec_redact_description(cJSON *described) {
    redact_described(described, NULL);
}

cJSON *spec_describe_exactly(const struct spec *spec) {
    cJSON *described = describe(spec, &spec->mounts, &spec->limits);
    cJSON_ReplaceItemInObjectCaseSensitive(described, "lazy", cJSON_CreateFalse());
    return described;
}

cJSON *spec_describe(const struct spec *spec, const struct mounts *mounts,
                     const struct limits *limits) {
    cJSON *described = describe(spec, mounts, limits);
    spec_redact_description(described);
    return described;
}

void spec_find_credentials(const struct spec *spec, struct strv *found) {
    AUTO_JTREE cJSON *described = spec_describe_exactly(spec);
    redact_described(described, found);
}
