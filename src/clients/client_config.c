#include "clients/client_config.h"

#include <errno.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json_build.h"
#include "base/text.h"
#include "os/caller.h"
#include "os/dirs.h"
#include "os/path.h"
#include "os/sha256.h"

#define LOCK_LIMIT_MS 10000
#define BACKUPS_KEPT 10 /* the first, and the latest ones */
#define BACKUP_SUFFIX ".backup"

/* A record of what a text was before: this line, then its bytes; or, for a file that was absent,
 * the other line and the nearest folder that was there. */
#define WAS_TEXT "mcp-box 1 text\n"
#define WAS_ABSENT "mcp-box 1 absent\n"

static int locate(struct client_config *config, struct error *err) {
    const struct target *target = config->target;
    AUTO_FREE char *name =
        text_format("clients/%s-%.12s", target->client->name, sha256_of(span_of(target->path)).hex);
    if ((config->records = dirs_path(DIR_STATE, name, err)) == NULL)
        return -1;
    if ((config->real = path_real(target->path, err)) == NULL)
        return -1;
    config->exists = lstat(config->real, &config->status) == 0;
    if (config->exists && !S_ISREG(config->status.st_mode))
        return error_set(err, "%s is not a file, or links to nothing; move it away", target->path);
    return 0;
}

/* An item with no name, such as one that Continue fetches from its hub, is left out. */
static void name_items(struct span list, struct buf *object) {
    struct span item;
    buf_add_char(object, '{');
    for (struct json_cursor at = json_items(list); json_next_item(&at, &item);)
        if (json_type(json_get(item, "name")) == JSON_STRING)
            buf_printf(object, "%.*s:%.*s,", SPAN_ARG(json_get(item, "name")), SPAN_ARG(item));
    json_build_finish(object);
}

int client_config_read(struct client_config *config, const struct target *target,
                       struct error *err) {
    config->target = target;
    config->before.secret = config->json.secret = config->text.secret = config->listed.secret =
        true;
    if (locate(config, err) < 0)
        return -1;
    if (config->exists &&
        file_read(config->real, CLIENT_CONFIG_MAX_BYTES, &config->before, err) < 0)
        return -1;
    if (edit_read(target->client->syntax, buf_view(&config->before), &config->json, err) < 0)
        return error_set(err, "cannot read %s: %s; mend that, or move the file away", target->path,
                         error_text(err));
    config->section = target_section(target, buf_view(&config->json));
    if (target->client->has_list)
        name_items(keys_follow(buf_view(&config->json), config->section), &config->listed);
    buf_add_span(&config->text, buf_view(&config->before));
    return 0;
}

int client_config_lock(struct client_config *config, const struct target *target,
                       struct error *err) {
    config->lock = dirs_lock("clients.lock", LOCK_LIMIT_MS, err);
    config->is_locked = config->lock >= 0;
    return config->is_locked ? client_config_read(config, target, err) : -1;
}

void client_config_free(struct client_config *config) {
    free(config->real);
    free(config->records);
    buf_free(&config->before);
    buf_free(&config->json);
    buf_free(&config->listed);
    buf_free(&config->text);
    if (config->is_locked)
        fd_close(&config->lock);
    *config = (struct client_config){0};
}

struct span client_config_servers(const struct client_config *config) {
    if (config->target->client->has_list)
        return buf_view(&config->listed);
    return keys_follow(buf_view(&config->json), config->section);
}

bool client_config_changed(const struct client_config *config) {
    return !span_equals(buf_view(&config->before), buf_view(&config->text));
}

static int check_hides_nothing(const struct target *target, struct error *err) {
    const char *name = target->client->files->hidden_file;
    AUTO_FREE char *folder = path_tidy(target->path, "..");
    AUTO_FREE char *hidden = name != NULL ? path_tidy(folder, name) : NULL;
    if (hidden == NULL || access(hidden, F_OK) < 0)
        return 0;
    return error_set(err,
                     "%s would stop reading %s once there is a %s; move your settings to that "
                     "file first, or use --scope project",
                     target->client->title, hidden, target->path);
}

int client_config_check_writable(const struct client_config *config, struct error *err) {
    const struct target *target = config->target;
    /* A cloned repository must not steer a write to another of the user's files. */
    if (target->scope == SCOPE_PROJECT && !path_within(config->real, target->project))
        return error_set(err, "%s leads out of the project, to %s; edit that file yourself",
                         target->path, config->real);
    if (path_below(config->real, "/nix/store") != NULL)
        return error_set(
            err,
            "%s is read-only: Nix manages it; declare the server with the Home Manager "
            "module `programs.mcp-box` instead",
            target->path);
    if (config->exists && (!(config->status.st_mode & S_IWUSR) || access(config->real, W_OK)))
        return error_set(err,
                         "%s is read-only; make it writable or, if a tool such as Home Manager "
                         "writes it, give that tool what `mcp-box config` prints",
                         target->path);
    return config->exists || target->scope != SCOPE_USER ? 0 : check_hides_nothing(target, err);
}

static struct stat callers_file(mode_t mode) {
    struct caller caller = caller_identity();
    return (struct stat){.st_mode = mode, .st_uid = caller.uid, .st_gid = caller.gid};
}

int client_config_keep(const struct client_config *config, const char *name, struct span contents,
                       struct error *err) {
    AUTO_FREE char *path = path_tidy(config->records, name);
    struct stat like = callers_file(0600);
    if (dirs_create(config->records, 0700, false, err) < 0)
        return -1;
    return file_replace_durably(path, contents, &like, err);
}

static void forget(const struct client_config *config, const char *name) {
    AUTO_FREE char *path = path_tidy(config->records, name);
    unlink(path);
}

static int back_up(const struct client_config *config, struct error *err) {
    struct timespec now = {0};
    struct tm calendar = {0};
    char name[64];
    clock_gettime(CLOCK_REALTIME, &now);
    gmtime_r(&now.tv_sec, &calendar);
    size_t len = strftime(name, sizeof name, "%Y%m%dT%H%M%S", &calendar);
    snprintf(name + len, sizeof name - len, ".%06ldZ" BACKUP_SUFFIX, now.tv_nsec / 1000);
    AUTO_STRV struct strv names = {0};
    int result = client_config_keep(config, name, buf_view(&config->before), err);
    if (result == 0)
        result = dirs_list(config->records, BACKUP_SUFFIX, &names, err);
    if (result < 0)
        return error_wrap(err, "nothing was changed, for want of a backup");
    for (size_t i = 1; i + BACKUPS_KEPT - 1 < names.len; i++)
        forget(config, names.items[i]);
    return 0;
}

/* Clients take no lock, so the best that can be done is to look again at the last moment. */
static int check_untouched(const struct client_config *config, struct error *err) {
    AUTO_BUF struct buf now = {.secret = true};
    if (file_read(config->real, CLIENT_CONFIG_MAX_BYTES, &now, err) < 0 && errno != ENOENT)
        return -1;
    if (span_equals(buf_view(&now), buf_view(&config->before)))
        return 0;
    return error_set(err, "%s has just been written by another program; try again",
                     config->target->path);
}

static int commit(const struct client_config *config, struct error *err) {
    bool is_shared = config->target->scope == SCOPE_PROJECT;
    struct stat like = config->exists ? config->status : callers_file(is_shared ? 0644 : 0600);
    AUTO_FREE char *folder = path_tidy(config->real, "..");
    if (dirs_create(folder, is_shared ? 0755 : 0700, false, err) < 0)
        return -1;
    if (config->exists && back_up(config, err) < 0)
        return -1;
    if (check_untouched(config, err) < 0)
        return -1;
    return file_replace_durably(config->real, buf_view(&config->text), &like, err);
}

struct record_name {
    char text[32];
};

static struct record_name record_of(struct span undone) {
    struct record_name name;
    snprintf(name.text, sizeof name.text, "%.24s.was", sha256_of(undone).hex);
    return name;
}

static int remember(const struct client_config *config, struct span undone, struct error *err) {
    if (config->exists && span_equals(undone, buf_view(&config->before)))
        return 0;
    AUTO_BUF struct buf record = {.secret = true};
    buf_add_str(&record, config->exists ? WAS_TEXT : WAS_ABSENT);
    buf_add_span(&record, config->exists ? buf_view(&config->before) : span_of(config->real));
    while (!config->exists && !path_is_folder(record.data + strlen(WAS_ABSENT)))
        buf_truncate(&record, strlen(WAS_ABSENT) +
                                  path_parent_len(span_of(record.data + strlen(WAS_ABSENT))));
    return client_config_keep(config, record_of(undone).text, buf_view(&record), err);
}

int client_config_write(struct client_config *config, struct span undone, struct error *err) {
    if (!client_config_changed(config))
        return 0;
    if (client_config_check_writable(config, err) < 0)
        return -1;
    /* The user has come to this text by other means, so it no longer stands for an older one. */
    forget(config, record_of(buf_view(&config->before)).text);
    return remember(config, undone, err) < 0 ? -1 : commit(config, err);
}

/* With the folders that were made for it, as far as they are empty. */
static int delete_file(const struct client_config *config, const char *kept_folder,
                       struct error *err) {
    AUTO_FREE char *path = path_tidy("/", config->real);
    if (back_up(config, err) < 0)
        return -1;
    if (check_untouched(config, err) < 0)
        return -1;
    if (unlink(path) < 0)
        return error_errno(err, "cannot remove %s", path);
    const char *below;
    do {
        path[path_parent_len(span_of(path))] = '\0';
        below = path_below(path, kept_folder);
    } while (below != NULL && below[0] != '\0' && rmdir(path) == 0);
    return 0;
}

int client_config_write_undone(struct client_config *config, struct error *err) {
    if (!client_config_changed(config))
        return 0;
    struct record_name name = record_of(buf_view(&config->text));
    AUTO_FREE char *path = path_tidy(config->records, name.text);
    AUTO_BUF struct buf record = {.secret = true};
    if (client_config_check_writable(config, err) < 0)
        return -1;
    if (file_read(path, 2 * CLIENT_CONFIG_MAX_BYTES, &record, err) < 0 && errno != ENOENT)
        return -1;
    if (span_starts(buf_view(&record), WAS_TEXT)) {
        buf_clear(&config->text);
        buf_add_span(&config->text, span_skip(buf_view(&record), strlen(WAS_TEXT)));
    }
    /* A file that has since been moved behind a link stays, or the link would dangle. */
    struct stat link;
    bool was_absent = span_starts(buf_view(&record), WAS_ABSENT) &&
                      lstat(config->target->path, &link) == 0 && !S_ISLNK(link.st_mode);
    int result = was_absent ? delete_file(config, record.data + strlen(WAS_ABSENT), err)
                            : commit(config, err);
    if (result < 0)
        return -1;
    forget(config, name.text);
    return 0;
}
