#include "clients/install.h"

#include "base/canonical.h"
#include "base/text.h"
#include "clients/losses.h"
#include "os/settings.h"

static int set_unless_same(struct client_config *config, struct keys keys, struct span value,
                           struct error *err) {
    if (canonical_equal(keys_follow(buf_view(&config->json), keys), value))
        return 0;
    return edit_set(config->target->client->syntax, &config->text, keys, value, err);
}

static bool has_item(struct span list, struct span wanted) {
    struct span item;
    for (struct json_cursor at = json_items(list); json_next_item(&at, &item);)
        if (canonical_equal(item, wanted))
            return true;
    return false;
}

/* Adds to the list of variables that the client is asked to pass on. */
static int add_forwarded(struct client_config *config, struct keys keys, struct span names,
                         struct error *err) {
    AUTO_BUF struct buf list = {0};
    struct span old = keys_follow(buf_view(&config->json), keys);
    struct span name;
    for (struct json_cursor at = json_items(old); json_next_item(&at, &name);)
        buf_printf(&list, "%c%.*s", list.len > 0 ? ',' : '[', SPAN_ARG(name));
    for (struct json_cursor at = json_items(names); json_next_item(&at, &name);)
        if (!has_item(old, name))
            buf_printf(&list, "%c%.*s", list.len > 0 ? ',' : '[', SPAN_ARG(name));
    buf_add_char(&list, ']');
    return set_unless_same(config, keys, buf_view(&list), err);
}

/* What the user or the client has added to the entry stays, variables included. */
static int update(struct client_config *config, struct keys keys, struct span entry_json,
                  struct error *err) {
    const struct client *client = config->target->client;
    const char *const members[] = {client_command_key(client), "args"};
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        struct span value = json_get(entry_json, members[i]);
        if (value.ptr != NULL &&
            set_unless_same(config, keys_with(keys, members[i]), value, err) < 0)
            return -1;
    }
    struct span forwarded =
        client->forward_key != NULL ? json_get(entry_json, client->forward_key) : SPAN_NONE;
    if (forwarded.ptr != NULL &&
        add_forwarded(config, keys_with(keys, client->forward_key), forwarded, err) < 0)
        return -1;
    keys = keys_with(keys, client_env_key(client));
    struct span key;
    struct span value;
    struct json_cursor at = json_members(json_get(entry_json, client_env_key(client)));
    while (json_next_member(&at, &key, &value)) {
        AUTO_BUF struct buf name = {0};
        AUTO_BUF struct buf text = {0};
        json_string(key, &name);
        json_string(value, &text);
        /* A new default for this limit would rename an existing entry's tools, and clients store
         * the user's permissions under those names. */
        if (strcmp(buf_str(&name), setting_name(SETTING_SERVE_NAME_MAX)) == 0 &&
            !setting_is_set(SETTING_SERVE_NAME_MAX))
            continue;
        struct keys variable = keys_with(keys, buf_str(&name));
        bool is_supplied = client_would_expand(client, buf_str(&text)) &&
                           keys_follow(buf_view(&config->json), variable).ptr != NULL;
        if (!is_supplied && set_unless_same(config, variable, value, err) < 0)
            return -1;
    }
    return 0;
}

static int put_one(struct client_config *config, const struct client_entry *entry,
                   struct error *err) {
    const struct target *target = config->target;
    struct keys keys = keys_with(config->section, entry->name);
    struct span old = json_get(client_config_servers(config), entry->name);
    AUTO_BUF struct buf entry_json = {0};
    if (client_entry_put_over(entry, target->client, old, &entry_json, err) < 0)
        return -1;
    if (old.ptr == NULL)
        return edit_set(target->client->syntax, &config->text, keys, buf_view(&entry_json), err);
    if (entry_is_ours(target->client, old))
        return update(config, keys, buf_view(&entry_json), err);
    return error_set(err,
                     "it already has a server '%s' that is not in a box; choose another name with "
                     "--name, or move that one into a box with `mcp-box adopt %s`",
                     entry->name, target->client->name);
}

static void begin_if_empty(struct client_config *config) {
    const char *start_text = config->target->client->start_text;
    if (start_text != NULL && text_trim(buf_view(&config->text)).len == 0)
        buf_add_str(&config->text, start_text);
}

static int put_all(struct client_config *config, const struct client_entries *entries,
                   struct error *err) {
    begin_if_empty(config);
    for (size_t i = 0; i < entries->len; i++)
        if (put_one(config, &entries->items[i], err) < 0)
            return error_wrap(err, "%s", config->target->path);
    return client_config_changed(config) ? client_config_check_writable(config, err) : 0;
}

int install_check(const struct target *target, const struct client_entries *entries,
                  struct strv *to_confirm, struct error *err) {
    AUTO_CLIENT_CONFIG struct client_config config = {0};
    AUTO_LOSSES struct losses losses = {0};
    if (client_config_read(&config, target, err) < 0)
        return -1;
    if (put_all(&config, entries, err) < 0)
        return -1;
    if (losses_find(&config, entries, &losses, err) < 0)
        return -1;
    strv_add_all(to_confirm, &losses.to_confirm);
    return 0;
}

/* The file may have changed while the user was asked, or while an image was built. */
static int check_confirmed(const struct losses *losses, const struct strv *confirmed,
                           struct error *err) {
    for (size_t i = 0; i < losses->to_confirm.len; i++)
        if (!strv_has(confirmed, losses->to_confirm.items[i]))
            return error_set(err, "an entry has changed meanwhile (%s); run this again",
                             losses->to_confirm.items[i]);
    return 0;
}

static void report_entry(const struct client_config *config, struct strv *report, const char *name,
                         const char *what) {
    strv_addf(report, "'%s' %s %s", name, what, config->target->path);
}

static void report_end(const struct client_config *config, struct strv *report) {
    if (config->exists && client_config_changed(config))
        strv_addf(report, "the file as it was is in %s", config->records);
    if (client_config_changed(config))
        strv_addf(report, "restart %s to see the change", config->target->client->title);
}

int install_entries(const struct target *target, const struct client_entries *entries,
                    const struct strv *confirmed, struct strv *report, struct error *err) {
    AUTO_CLIENT_CONFIG struct client_config config = {0};
    AUTO_LOSSES struct losses losses = {0};
    AUTO_BUF struct buf undone = {.secret = true};
    if (client_config_lock(&config, target, err) < 0)
        return -1;
    if (put_all(&config, entries, err) < 0)
        return -1;
    if (losses_find(&config, entries, &losses, err) < 0)
        return -1;
    if (check_confirmed(&losses, confirmed, err) < 0)
        return -1;
    size_t added = 0;
    buf_add_span(&undone, buf_view(&config.text));
    for (size_t i = 0; i < entries->len; i++) {
        const char *name = entries->items[i].name;
        if (json_get(client_config_servers(&config), name).ptr != NULL)
            continue;
        added++;
        if (edit_remove(target->client->syntax, &undone, keys_with(config.section, name), err) < 0)
            return -1;
    }
    /* Removing an entry never brings back an older form of another. */
    bool only_adds = added == entries->len;
    if (client_config_write(&config, buf_view(only_adds ? &undone : &config.before), err) < 0)
        return -1;
    for (size_t i = 0; i < entries->len; i++) {
        bool is_new = json_get(client_config_servers(&config), entries->items[i].name).ptr == NULL;
        report_entry(&config, report, entries->items[i].name,
                     is_new                           ? "was added to"
                     : client_config_changed(&config) ? "was brought up to date in"
                                                      : "is already in");
    }
    strv_add_all(report, &losses.to_report);
    report_end(&config, report);
    return 0;
}

/* `url` is that of an endpoint's entry, or NULL for one that runs mcp-box. */
static int check_removable(const struct client_config *config, const char *name, const char *url,
                           struct error *err) {
    const struct target *target = config->target;
    struct span old = json_get(client_config_servers(config), name);
    if (old.ptr == NULL)
        return 0;
    if (url != NULL ? url_entry_leads_to(target->client, old, url)
                    : entry_is_ours(target->client, old))
        return 0;
    return error_set(err, "'%s' in %s does not %s%s; remove it in %s itself", name, target->path,
                     url != NULL ? "lead to " : "run mcp-box", url != NULL ? url : "",
                     target->client->title);
}

static int remove_all(const struct target *target, const struct strv *names, const char *url,
                      struct strv *report, struct error *err) {
    AUTO_CLIENT_CONFIG struct client_config config = {0};
    if (client_config_lock(&config, target, err) < 0)
        return -1;
    for (size_t i = 0; i < names->len; i++) {
        if (check_removable(&config, names->items[i], url, err) < 0)
            return -1;
        if (edit_remove(target->client->syntax, &config.text,
                        keys_with(config.section, names->items[i]), err) < 0)
            return error_wrap(err, "%s", target->path);
    }
    if (client_config_write_undone(&config, err) < 0)
        return -1;
    for (size_t i = 0; i < names->len; i++) {
        bool was_there = json_get(client_config_servers(&config), names->items[i]).ptr != NULL;
        report_entry(&config, report, names->items[i],
                     was_there ? "was removed from" : "is not in");
    }
    report_end(&config, report);
    return 0;
}

int install_remove(const struct target *target, const struct strv *names, struct strv *report,
                   struct error *err) {
    return remove_all(target, names, NULL, report, err);
}

int install_remove_url_entry(const struct target *target, const struct url_entry *entry,
                             struct strv *report, struct error *err) {
    AUTO_STRV struct strv names = {0};
    strv_add(&names, entry->name);
    return remove_all(target, &names, entry->url, report, err);
}

static int add_url_entry(struct client_config *config, const struct url_entry *entry,
                         struct span json, struct error *err) {
    enum syntax syntax = config->target->client->syntax;
    struct keys keys = keys_with(config->section, entry->name);
    AUTO_BUF struct buf undone = {.secret = true};
    if (entry->token.len > 0 && config->exists && (config->status.st_mode & 077) != 0)
        return error_set(err, "other users have access to it, and the entry would hold the token; "
                              "`chmod 600` it first");
    begin_if_empty(config);
    if (edit_set(syntax, &config->text, keys, json, err) < 0)
        return -1;
    buf_add_span(&undone, buf_view(&config->text));
    if (edit_remove(syntax, &undone, keys, err) < 0)
        return -1;
    return client_config_write(config, buf_view(&undone), err);
}

int install_url_entry(const struct target *target, const struct url_entry *entry,
                      struct strv *report, struct error *err) {
    AUTO_CLIENT_CONFIG struct client_config config = {0};
    AUTO_BUF struct buf json = {.secret = true};
    if (url_entry_put(target->client, entry, &json, err) < 0)
        return -1;
    if (client_config_lock(&config, target, err) < 0)
        return -1;
    struct span old = json_get(client_config_servers(&config), entry->name);
    if (old.ptr != NULL && !canonical_equal(old, buf_view(&json)))
        return error_set(
            err,
            "%s has another entry called '%s'; take that out first with --remove, or choose "
            "another name with --name",
            target->path, entry->name);
    if (old.ptr == NULL && add_url_entry(&config, entry, buf_view(&json), err) < 0)
        return error_wrap(err, "%s", target->path);
    report_entry(&config, report, entry->name, old.ptr == NULL ? "was added to" : "is already in");
    report_end(&config, report);
    return 0;
}

int install_preview(const struct target *target, const struct client_entries *entries,
                    struct buf *text, struct error *err) {
    struct keys section = target_section(target, SPAN_NONE);
    for (size_t i = 0; i < entries->len; i++) {
        AUTO_BUF struct buf entry_json = {0};
        if (client_entry_put(&entries->items[i], target->client, &entry_json, err) < 0)
            return -1;
        if (edit_set(target->client->syntax, text, keys_with(section, entries->items[i].name),
                     buf_view(&entry_json), err) < 0)
            return -1;
    }
    return 0;
}
