#include "clients/client_config.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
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

static int locate(struct client_config *settings, struct error *err) {
    const struct target *target = settings->target;
    AUTO_FREE char *name =
        text_format("clients/%s-%.12s", target->client->name, sha256_of(span_of(target->path)).hex);
    if (name == NULL)
        return error_no_memory(err);
    if ((settings->records = dirs_path(DIR_STATE, name, err)) == NULL ||
        (settings->real = path_real(target->path, err)) == NULL)
        return -1;
    settings->exists = lstat(settings->real, &settings->status) == 0;
    if (settings->exists && !S_ISREG(settings->status.st_mode))
        return error_set(err, "%s is not a file, or links to nothing; move it away", target->path);
    return 0;
}

int client_config_read(struct client_config *settings, const struct target *target,
                       struct error *err) {
    settings->target = target;
    settings->before.secret = settings->json.secret = settings->text.secret = true;
    if (locate(settings, err) < 0 ||
        (settings->exists &&
         file_read(settings->real, CLIENT_CONFIG_MAX_BYTES, &settings->before, err) < 0))
        return -1;
    if (edit_read(target->client->syntax, buf_view(&settings->before), &settings->json, err) < 0)
        return error_set(err, "cannot read %s: %s; mend that, or move the file away", target->path,
                         error_text(err));
    settings->section = target_section(target, buf_view(&settings->json));
    buf_add_span(&settings->text, buf_view(&settings->before));
    return buf_check(&settings->text, err);
}

int client_config_lock(struct client_config *settings, const struct target *target,
                       struct error *err) {
    settings->lock = dirs_lock("clients.lock", LOCK_LIMIT_MS, err);
    settings->is_locked = settings->lock >= 0;
    return settings->is_locked ? client_config_read(settings, target, err) : -1;
}

void client_config_free(struct client_config *settings) {
    free(settings->real);
    free(settings->records);
    buf_free(&settings->before);
    buf_free(&settings->json);
    buf_free(&settings->text);
    if (settings->is_locked)
        fd_close(&settings->lock);
    *settings = (struct client_config){0};
}

struct span client_config_servers(const struct client_config *settings) {
    return keys_follow(buf_view(&settings->json), settings->section);
}

bool client_config_changed(const struct client_config *settings) {
    return !span_equals(buf_view(&settings->before), buf_view(&settings->text));
}

int client_config_check_writable(const struct client_config *settings, struct error *err) {
    const struct target *target = settings->target;
    /* A cloned repository must not steer a write to another of the user's files. */
    if (target->scope == SCOPE_PROJECT && !path_within(settings->real, target->project))
        return error_set(err, "%s leads out of the project, to %s; edit that file yourself",
                         target->path, settings->real);
    if (path_below(settings->real, "/nix/store") != NULL)
        return error_set(
            err,
            "%s is read-only: Nix manages it; declare the server with the Home Manager "
            "module `programs.mcp-box` instead",
            target->path);
    if (settings->exists && (!(settings->status.st_mode & S_IWUSR) || access(settings->real, W_OK)))
        return error_set(err,
                         "%s is read-only; make it writable or, if a tool such as Home Manager "
                         "writes it, give that tool what `mcp-box config` prints",
                         target->path);
    return 0;
}

/* Unlike file_replace, it keeps the owner and survives a power cut: these files are not ours. */
static int replace(const char *path, struct span contents, const struct stat *like,
                   struct error *err) {
    AUTO_FREE char *draft = text_format("%s.XXXXXX", path);
    if (draft == NULL)
        return error_no_memory(err);
    AUTO_FD int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return error_errno(err, "cannot write in the folder of %s", path);
    if ((fchown(fd, like->st_uid, like->st_gid) == 0 || like->st_uid == geteuid()) &&
        fchmod(fd, like->st_mode & 07777) == 0 && fd_write_all(fd, contents, -1) == 0 &&
        fsync(fd) == 0 && rename(draft, path) == 0)
        return 0;
    error_format_errno(err, "cannot write %s", path);
    unlink(draft);
    return -1;
}

static struct stat callers_file(mode_t mode) {
    struct caller caller = caller_identity();
    return (struct stat){.st_mode = mode, .st_uid = caller.uid, .st_gid = caller.gid};
}

int client_config_keep(const struct client_config *settings, const char *name, struct span contents,
                       struct error *err) {
    AUTO_FREE char *path = path_absolute(settings->records, name, err);
    struct stat like = callers_file(0600);
    if (path == NULL || dirs_create(settings->records, 0700, false, err) < 0)
        return -1;
    return replace(path, contents, &like, err);
}

static void forget(const struct client_config *settings, const char *name) {
    AUTO_FREE char *path = path_tidy(settings->records, name);
    if (path != NULL)
        unlink(path);
}

static int back_up(const struct client_config *settings, struct error *err) {
    struct timespec now = {0};
    struct tm calendar = {0};
    char name[64];
    clock_gettime(CLOCK_REALTIME, &now);
    gmtime_r(&now.tv_sec, &calendar);
    size_t len = strftime(name, sizeof name, "%Y%m%dT%H%M%S", &calendar);
    snprintf(name + len, sizeof name - len, ".%06ldZ" BACKUP_SUFFIX, now.tv_nsec / 1000);
    AUTO_STRV struct strv names = {0};
    if (client_config_keep(settings, name, buf_view(&settings->before), err) < 0 ||
        dirs_list(settings->records, BACKUP_SUFFIX, &names, err) < 0)
        return error_wrap(err, "nothing was changed, for want of a backup");
    for (size_t i = 1; i + BACKUPS_KEPT - 1 < names.len; i++)
        forget(settings, names.items[i]);
    return 0;
}

/* Clients take no lock, so the best that can be done is to look again at the last moment. */
static int check_untouched(const struct client_config *settings, struct error *err) {
    AUTO_BUF struct buf now = {.secret = true};
    if (file_read(settings->real, CLIENT_CONFIG_MAX_BYTES, &now, err) < 0 && errno != ENOENT)
        return -1;
    if (span_equals(buf_view(&now), buf_view(&settings->before)))
        return 0;
    return error_set(err, "%s has just been written by another program; try again",
                     settings->target->path);
}

static int commit(const struct client_config *settings, struct error *err) {
    bool is_shared = settings->target->scope == SCOPE_PROJECT;
    struct stat like = settings->exists ? settings->status : callers_file(is_shared ? 0644 : 0600);
    AUTO_FREE char *folder = path_absolute(settings->real, "..", err);
    if (folder == NULL || dirs_create(folder, is_shared ? 0755 : 0700, false, err) < 0 ||
        (settings->exists && back_up(settings, err) < 0) || check_untouched(settings, err) < 0)
        return -1;
    return replace(settings->real, buf_view(&settings->text), &like, err);
}

struct record_name {
    char text[32];
};

static struct record_name record_of(struct span undone) {
    struct record_name name;
    snprintf(name.text, sizeof name.text, "%.24s.was", sha256_of(undone).hex);
    return name;
}

static int remember(const struct client_config *settings, struct span undone, struct error *err) {
    if (settings->exists && span_equals(undone, buf_view(&settings->before)))
        return 0;
    AUTO_BUF struct buf record = {.secret = true};
    buf_add_str(&record, settings->exists ? WAS_TEXT : WAS_ABSENT);
    buf_add_span(&record, settings->exists ? buf_view(&settings->before) : span_of(settings->real));
    while (!settings->exists && !record.failed && !path_is_folder(record.data + strlen(WAS_ABSENT)))
        buf_truncate(&record, strlen(WAS_ABSENT) +
                                  path_parent_len(span_of(record.data + strlen(WAS_ABSENT))));
    if (buf_check(&record, err) < 0)
        return -1;
    return client_config_keep(settings, record_of(undone).text, buf_view(&record), err);
}

int client_config_write(struct client_config *settings, struct span undone, struct error *err) {
    if (!client_config_changed(settings))
        return 0;
    if (client_config_check_writable(settings, err) < 0)
        return -1;
    /* The user has come to this text by other means, so it no longer stands for an older one. */
    forget(settings, record_of(buf_view(&settings->before)).text);
    return remember(settings, undone, err) < 0 ? -1 : commit(settings, err);
}

/* With the folders that were made for it, as far as they are empty. */
static int delete_file(const struct client_config *settings, const char *kept_folder,
                       struct error *err) {
    AUTO_FREE char *path = path_tidy("/", settings->real);
    if (path == NULL)
        return error_no_memory(err);
    if (back_up(settings, err) < 0 || check_untouched(settings, err) < 0)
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

int client_config_write_undone(struct client_config *settings, struct error *err) {
    if (!client_config_changed(settings))
        return 0;
    struct record_name name = record_of(buf_view(&settings->text));
    AUTO_FREE char *path = path_absolute(settings->records, name.text, err);
    AUTO_BUF struct buf record = {.secret = true};
    if (path == NULL || client_config_check_writable(settings, err) < 0 ||
        (file_read(path, 2 * CLIENT_CONFIG_MAX_BYTES, &record, err) < 0 && errno != ENOENT))
        return -1;
    if (span_starts(buf_view(&record), WAS_TEXT)) {
        buf_clear(&settings->text);
        buf_add_span(&settings->text, span_skip(buf_view(&record), strlen(WAS_TEXT)));
    }
    /* A file that has since been moved behind a link stays, or the link would dangle. */
    struct stat link;
    bool was_absent = span_starts(buf_view(&record), WAS_ABSENT) &&
                      lstat(settings->target->path, &link) == 0 && !S_ISLNK(link.st_mode);
    if (buf_check(&settings->text, err) < 0 ||
        (was_absent ? delete_file(settings, record.data + strlen(WAS_ABSENT), err)
                    : commit(settings, err)) < 0)
        return -1;
    forget(settings, name.text);
    return 0;
}
