#include "clients/install.h"

#include "clients/losses.h"
#include "os/env.h"
#include "os/say.h"
#include "os/settings.h"

static int set_unless_same(struct client_config *settings, struct keys keys, struct span value,
                           struct error *err) {
    if (edit_same(keys_follow(buf_view(&settings->json), keys), value))
        return 0;
    return edit_set(settings->target->client->syntax, &settings->text, keys, value, err);
}

static bool has_item(struct span list, struct span wanted) {
    struct span item;
    for (struct json_cursor at = json_items(list); json_next_item(&at, &item);)
        if (edit_same(item, wanted))
            return true;
    return false;
}

/* Adds to the list of variables that the client is asked to pass on. */
static int add_forwarded(struct client_config *settings, struct keys keys, struct span names,
                         struct error *err) {
    AUTO_BUF struct buf list = {0};
    struct span old = keys_follow(buf_view(&settings->json), keys);
    struct span name;
    for (struct json_cursor at = json_items(old); json_next_item(&at, &name);)
        buf_printf(&list, "%c%.*s", list.len > 0 ? ',' : '[', SPAN_ARG(name));
    for (struct json_cursor at = json_items(names); json_next_item(&at, &name);)
        if (!has_item(old, name))
            buf_printf(&list, "%c%.*s", list.len > 0 ? ',' : '[', SPAN_ARG(name));
    buf_add_char(&list, ']');
    return buf_check(&list, err) < 0 ? -1 : set_unless_same(settings, keys, buf_view(&list), err);
}

/* What the user or the client has added to the entry stays, variables included. */
static int update(struct client_config *settings, struct keys keys, struct span entry,
                  struct error *err) {
    const struct client *client = settings->target->client;
    const char *const members[] = {"command", "args"};
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        struct span value = json_get(entry, members[i]);
        if (value.ptr != NULL &&
            set_unless_same(settings, keys_with(keys, members[i]), value, err) < 0)
            return -1;
    }
    struct span forwarded =
        client->forward_key != NULL ? json_get(entry, client->forward_key) : SPAN_NONE;
    if (forwarded.ptr != NULL &&
        add_forwarded(settings, keys_with(keys, client->forward_key), forwarded, err) < 0)
        return -1;
    keys = keys_with(keys, client_env_key(client));
    struct span key;
    struct span value;
    struct json_cursor at = json_members(json_get(entry, client_env_key(client)));
    while (json_next_member(&at, &key, &value)) {
        AUTO_BUF struct buf name = {0};
        AUTO_BUF struct buf text = {0};
        json_string(key, &name);
        json_string(value, &text);
        /* An entry keeps its tools' names, by which clients store the user's permissions. */
        if (strcmp(buf_str(&name), setting_name(SETTING_SERVE_NAME_MAX)) == 0 &&
            !setting_is_set(SETTING_SERVE_NAME_MAX))
            continue;
        struct keys variable = keys_with(keys, buf_str(&name));
        bool is_supplied = client_would_expand(client, buf_str(&text)) &&
                           keys_follow(buf_view(&settings->json), variable).ptr != NULL;
        if (!is_supplied && set_unless_same(settings, variable, value, err) < 0)
            return -1;
    }
    return 0;
}

static int put_one(struct client_config *settings, const struct client_entry *client_entry,
                   struct error *err) {
    const struct target *target = settings->target;
    struct keys keys = keys_with(settings->section, client_entry->name);
    struct span old = json_get(client_config_servers(settings), client_entry->name);
    AUTO_BUF struct buf entry = {0};
    if (client_entry_put(client_entry, target->client, &entry, err) < 0)
        return -1;
    if (old.ptr == NULL)
        return edit_set(target->client->syntax, &settings->text, keys, buf_view(&entry), err);
    if (entry_is_ours(target->client, old))
        return update(settings, keys, buf_view(&entry), err);
    return error_set(err,
                     "it already has a server '%s' that is not in a box; choose another name with "
                     "--name, or move that one into a box with `mcp-box adopt %s`",
                     client_entry->name, target->client->name);
}

static int put_all(struct client_config *settings, const struct client_entries *client_entries,
                   struct error *err) {
    for (size_t i = 0; i < client_entries->len; i++)
        if (put_one(settings, &client_entries->items[i], err) < 0)
            return error_wrap(err, "%s", settings->target->path);
    return client_config_changed(settings) ? client_config_check_writable(settings, err) : 0;
}

int install_check(const struct target *target, const struct client_entries *client_entries,
                  struct strv *to_confirm, struct error *err) {
    AUTO_CLIENT_CONFIG struct client_config settings = {0};
    AUTO_LOSSES struct losses losses = {0};
    if (client_config_read(&settings, target, err) < 0 ||
        put_all(&settings, client_entries, err) < 0 ||
        losses_find(&settings, client_entries, &losses, err) < 0)
        return -1;
    strv_add_all(to_confirm, &losses.to_confirm);
    return strv_check(to_confirm, err);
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

static void report(const struct client_config *settings, const char *name, const char *what) {
    say("'%s' %s %s", name, what, settings->target->path);
}

static void report_end(const struct client_config *settings) {
    if (settings->exists && client_config_changed(settings))
        say("the file as it was is in %s", settings->records);
    if (client_config_changed(settings))
        say("restart %s to see the change", settings->target->client->title);
}

int install_entries(const struct target *target, const struct client_entries *client_entries,
                    const struct strv *confirmed, struct error *err) {
    AUTO_CLIENT_CONFIG struct client_config settings = {0};
    AUTO_LOSSES struct losses losses = {0};
    AUTO_BUF struct buf undone = {.secret = true};
    if (client_config_lock(&settings, target, err) < 0 ||
        put_all(&settings, client_entries, err) < 0 ||
        losses_find(&settings, client_entries, &losses, err) < 0 ||
        check_confirmed(&losses, confirmed, err) < 0)
        return -1;
    size_t added = 0;
    buf_add_span(&undone, buf_view(&settings.text));
    for (size_t i = 0; i < client_entries->len; i++) {
        const char *name = client_entries->items[i].name;
        if (json_get(client_config_servers(&settings), name).ptr != NULL)
            continue;
        added++;
        if (edit_remove(target->client->syntax, &undone, keys_with(settings.section, name), err) <
            0)
            return -1;
    }
    /* Removing an entry never brings back an older form of another. */
    bool only_adds = added == client_entries->len;
    if (client_config_write(&settings, buf_view(only_adds ? &undone : &settings.before), err) < 0)
        return -1;
    for (size_t i = 0; i < client_entries->len; i++) {
        bool is_new =
            json_get(client_config_servers(&settings), client_entries->items[i].name).ptr == NULL;
        report(&settings, client_entries->items[i].name,
               is_new                             ? "was added to"
               : client_config_changed(&settings) ? "was brought up to date in"
                                                  : "is already in");
    }
    for (size_t i = 0; i < losses.to_report.len; i++)
        say("%s", losses.to_report.items[i]);
    report_end(&settings);
    return 0;
}

int install_remove(const struct target *target, const struct strv *names, struct error *err) {
    AUTO_CLIENT_CONFIG struct client_config settings = {0};
    if (client_config_lock(&settings, target, err) < 0)
        return -1;
    for (size_t i = 0; i < names->len; i++) {
        struct span old = json_get(client_config_servers(&settings), names->items[i]);
        if (old.ptr != NULL && !entry_is_ours(target->client, old))
            return error_set(err, "'%s' in %s does not run mcp-box; remove it in %s itself",
                             names->items[i], target->path, target->client->title);
        if (edit_remove(target->client->syntax, &settings.text,
                        keys_with(settings.section, names->items[i]), err) < 0)
            return error_wrap(err, "%s", target->path);
    }
    if (client_config_write_undone(&settings, err) < 0)
        return -1;
    for (size_t i = 0; i < names->len; i++) {
        bool was_there = json_get(client_config_servers(&settings), names->items[i]).ptr != NULL;
        report(&settings, names->items[i], was_there ? "was removed from" : "is not in");
    }
    report_end(&settings);
    return 0;
}

int install_preview(const struct target *target, const struct client_entries *client_entries,
                    struct buf *text, struct error *err) {
    struct keys section = target_section(target, SPAN_NONE);
    for (size_t i = 0; i < client_entries->len; i++) {
        AUTO_BUF struct buf entry = {0};
        if (client_entry_put(&client_entries->items[i], target->client, &entry, err) < 0 ||
            edit_set(target->client->syntax, text,
                     keys_with(section, client_entries->items[i].name), buf_view(&entry), err) < 0)
            return -1;
    }
    return 0;
}
