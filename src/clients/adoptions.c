/* The file of adoptions is {"version":1,"servers":{NAME:RECORD}}. A record has `was`, the old
 * spelling of each member that we replaced; `added`, the variables that we set; and `had_env`. */
#include "clients/adoptions.h"

#include <errno.h>
#include <stdio.h>

#include "base/canonical.h"
#include "base/file.h"
#include "os/jtree.h"
#include "os/path.h"
#include "os/sha256.h"

#define ADOPTIONS_VERSION 1

struct adoptions {
    struct client_config config;
    char name[48];
    cJSON *document;
    cJSON *servers;
};

static void adoptions_free(struct adoptions *adoptions) {
    client_config_free(&adoptions->config);
    cJSON_Delete(adoptions->document);
}

/* Fills in all but `adoptions->config`. */
static int read_records(struct adoptions *adoptions, const struct client_config *config,
                        struct error *err) {
    /* One file may hold the local scopes of many folders. */
    const struct target *target = config->target;
    bool is_local = target->scope == SCOPE_LOCAL;
    snprintf(adoptions->name, sizeof adoptions->name, "adopted%s%.12s.json", is_local ? "-" : "",
             is_local ? sha256_of(span_of(target->project)).hex : "");
    AUTO_FREE char *path = path_tidy(config->records, adoptions->name);
    AUTO_BUF struct buf text = {.secret = true};
    if (file_read(path, CLIENT_CONFIG_MAX_BYTES, &text, err) < 0) {
        if (errno != ENOENT)
            return -1;
        buf_printf(&text, "{\"version\":%d,\"servers\":{}}", ADOPTIONS_VERSION);
    }
    adoptions->document = cJSON_ParseWithLength(buf_str(&text), text.len);
    adoptions->servers = cJSON_GetObjectItemCaseSensitive(adoptions->document, "servers");
    if (jtree_number(adoptions->document, "version") == ADOPTIONS_VERSION &&
        cJSON_IsObject(adoptions->servers))
        return 0;
    return error_set(err,
                     "%s is damaged, or from a newer mcp-box; upgrade, or delete it and use a "
                     "backup from beside it",
                     path);
}

static int open_records(struct adoptions *adoptions, const struct target *target,
                        struct error *err) {
    if (client_config_lock(&adoptions->config, target, err) < 0)
        return -1;
    return read_records(adoptions, &adoptions->config, err);
}

bool adoptions_has(const struct client_config *config, const char *name) {
    AUTO(adoptions_free) struct adoptions adoptions = {0};
    return read_records(&adoptions, config, NULL) < 0 || jtree_get(adoptions.servers, name) != NULL;
}

static int save_records(const struct adoptions *adoptions, struct error *err) {
    AUTO_BUF struct buf text = {.secret = true};
    if (jtree_print(adoptions->document, true, &text, err) < 0)
        return -1;
    return client_config_keep(&adoptions->config, adoptions->name, buf_view(&text), err);
}

/* Takes out the variables of ours that nobody has changed, and `env` if that leaves it empty. */
static int restore_variables(const struct client *client, struct keys env, const cJSON *record,
                             struct buf *text, struct error *err) {
    AUTO_BUF struct buf json = {.secret = true};
    if (edit_read(client->syntax, buf_view(text), &json, err) < 0)
        return -1;
    struct span now = keys_follow(buf_view(&json), env);
    struct span key;
    struct span value;
    size_t left = 0;
    for (struct json_cursor at = json_members(now); json_next_member(&at, &key, &value);) {
        AUTO_BUF struct buf name = {0};
        json_string(key, &name);
        const cJSON *ours = jtree_get(jtree_get(record, "added"), buf_str(&name));
        if (!cJSON_IsString(ours) || !json_string_is(value, ours->valuestring))
            left++;
        else if (edit_remove(client->syntax, text, keys_with(env, buf_str(&name)), err) < 0)
            return -1;
    }
    bool is_ours = left == 0 && !jtree_flag(record, "had_env");
    return is_ours ? edit_remove(client->syntax, text, env, err) : 0;
}

static int restore(const struct client_config *config, const cJSON *record, struct buf *text,
                   struct error *err) {
    const struct client *client = config->target->client;
    struct keys entry = keys_with(config->section, record->string);
    const cJSON *member;
    cJSON_ArrayForEach(member, jtree_get(record, "was")) {
        if (member->string == NULL || !cJSON_IsString(member))
            return error_set(err, "the record of '%s' is damaged", record->string);
        if (edit_respell(client->syntax, text, keys_with(entry, member->string),
                         span_of(member->valuestring), err) < 0)
            return error_wrap(err, "'%s' in %s", record->string, config->target->path);
    }
    return restore_variables(client, keys_with(entry, client_env_key(client)), record, text, err);
}

static int replace_member(struct client_config *config, struct keys keys, struct span value,
                          cJSON *was, struct error *err) {
    enum syntax syntax = config->target->client->syntax;
    AUTO_BUF struct buf copy = {.secret = true};
    struct span spelling;
    if (edit_spelling(syntax, buf_view(&config->text), keys, &spelling, err) < 0)
        return -1;
    buf_add_span(&copy, spelling);
    if (copy.len == 0 || strlen(buf_str(&copy)) != copy.len)
        return error_set(err, "cannot keep its '%s'", keys.names[keys.len - 1]);
    cJSON_AddStringToObject(was, keys.names[keys.len - 1], buf_str(&copy));
    return edit_set(syntax, &config->text, keys, value, err);
}

static int add_variables(struct client_config *config, struct keys env, struct span variables,
                         cJSON *record, struct error *err) {
    struct span old = keys_follow(buf_view(&config->json), env);
    cJSON_AddBoolToObject(record, "had_env", old.ptr != NULL);
    cJSON *added = cJSON_AddObjectToObject(record, "added");
    enum syntax syntax = config->target->client->syntax;
    if (old.ptr == NULL && variables.ptr != NULL &&
        edit_set(syntax, &config->text, env, variables, err) < 0)
        return -1;
    struct span key;
    struct span value;
    for (struct json_cursor at = json_members(variables); json_next_member(&at, &key, &value);) {
        AUTO_BUF struct buf name = {0};
        AUTO_BUF struct buf text = {.secret = true};
        json_string(key, &name);
        json_string(value, &text);
        if (json_get(old, buf_str(&name)).ptr != NULL)
            continue;
        cJSON_AddStringToObject(added, buf_str(&name), buf_str(&text));
        if (old.ptr != NULL &&
            edit_set(syntax, &config->text, keys_with(env, buf_str(&name)), value, err) < 0)
            return -1;
    }
    return 0;
}

static int adopt_one(struct adoptions *adoptions, const struct client_entry *entry,
                     struct error *err) {
    static const char *const members[] = {"command", "args"};
    struct client_config *config = &adoptions->config;
    const struct client *client = config->target->client;
    struct keys keys = keys_with(config->section, entry->name);
    AUTO_BUF struct buf entry_json = {.secret = true};
    if (client_entry_put(entry, client, &entry_json, err) < 0)
        return -1;
    cJSON_DeleteItemFromObjectCaseSensitive(adoptions->servers, entry->name);
    cJSON *record = cJSON_AddObjectToObject(adoptions->servers, entry->name);
    cJSON *was = cJSON_AddObjectToObject(record, "was");
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        struct span value = json_get(buf_view(&entry_json), members[i]);
        if (value.ptr != NULL &&
            replace_member(config, keys_with(keys, members[i]), value, was, err) < 0)
            return -1;
    }
    return add_variables(config, keys_with(keys, client_env_key(client)),
                         json_get(buf_view(&entry_json), client_env_key(client)), record, err);
}

int adoptions_add(const struct client_config *planned, const struct client_entries *entries,
                  struct error *err) {
    AUTO(adoptions_free) struct adoptions adoptions = {0};
    struct client_config *config = &adoptions.config;
    if (open_records(&adoptions, planned->target, err) < 0)
        return -1;
    for (size_t i = 0; i < entries->len; i++) {
        const char *name = entries->items[i].name;
        if (!canonical_equal(json_get(client_config_servers(planned), name),
                             json_get(client_config_servers(config), name)))
            return error_set(err, "'%s' has changed since the plan was made; run this again", name);
        if (adopt_one(&adoptions, &entries->items[i], err) < 0)
            return error_wrap(err, "'%s' in %s", name, config->target->path);
    }
    /* The records are saved before the client's file is: one of what never happened does no harm.
     */
    if (save_records(&adoptions, err) < 0)
        return -1;
    AUTO_BUF struct buf undone = {.secret = true};
    buf_add_span(&undone, buf_view(&config->text));
    for (size_t i = 0; i < entries->len; i++)
        if (restore(config, jtree_get(adoptions.servers, entries->items[i].name), &undone, err) < 0)
            return -1;
    return client_config_write(config, buf_view(&undone), err);
}

int adoptions_undo(const struct target *target, const struct strv *names, bool is_dry_run,
                   struct strv *report, struct error *err) {
    AUTO(adoptions_free) struct adoptions adoptions = {0};
    struct client_config *config = &adoptions.config;
    AUTO_STRV struct strv chosen = {0};
    if (open_records(&adoptions, target, err) < 0)
        return -1;
    for (size_t i = 0; i < names->len; i++)
        if (jtree_get(adoptions.servers, names->items[i]) == NULL)
            return error_set(err, "'%s' was not adopted in %s", names->items[i], target->path);
    const cJSON *record;
    cJSON_ArrayForEach(record, adoptions.servers) {
        if (names->len > 0 && !strv_has(names, record->string))
            continue;
        strv_add(&chosen, record->string);
        if (entry_is_ours(target->client,
                          json_get(client_config_servers(config), record->string)) &&
            restore(config, record, &config->text, err) < 0)
            return -1;
    }
    if (!is_dry_run && client_config_write_undone(config, err) < 0)
        return -1;
    for (size_t i = 0; i < chosen.len; i++) {
        struct span entry_json = json_get(client_config_servers(config), chosen.items[i]);
        strv_addf(report, "'%s' %s", chosen.items[i],
                  !entry_is_ours(target->client, entry_json)
                      ? "was removed or replaced since, and stays so"
                  : is_dry_run ? "would run without a box again"
                               : "runs without a box again");
        cJSON_DeleteItemFromObjectCaseSensitive(adoptions.servers, chosen.items[i]);
    }
    if (chosen.len == 0)
        strv_addf(report, "nothing in %s was adopted", target->path);
    return is_dry_run || chosen.len == 0 ? 0 : save_records(&adoptions, err);
}
