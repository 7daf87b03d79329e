#include "git/box_config.h"

#include <errno.h>
#include <fnmatch.h>

#include "base/text.h"
#include "git/files.h"
#include "os/env.h"
#include "os/path.h"
#include "os/say.h"

#define COPIED_FILE_MAX_BYTES (16 * MIB)

/* Packing would only slow the crossing, and a box sees other owners and inodes on some engines. */
#define FIXED_SETTINGS                                                                             \
    "[core]\n\trepositoryformatversion = 0\n\tbare = false\n\tlogallrefupdates = true\n"           \
    "\tcheckstat = minimal\n[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n"

static const char *const passed_keys[] = {
    "user.name",
    "user.email",
    "author.name",
    "author.email",
    "committer.name",
    "committer.email",
    "core.filemode",
    "core.ignorecase",
    "core.symlinks",
    "core.autocrlf",
    "core.eol",
    "core.precomposeunicode",
    "core.sparsecheckout*",
    "pull.rebase",
    "pull.ff",
    "merge.ff",
    "branch.*.merge",
    "branch.*.remote",
    "remote.*.fetch",
    "remote.*.url",
};

/* These overrule the config, as they do for git. */
static const struct {
    const char *variable;
    const char *key;
} identity_variables[] = {
    {"GIT_AUTHOR_NAME", "author.name"},
    {"GIT_AUTHOR_EMAIL", "author.email"},
    {"GIT_COMMITTER_NAME", "committer.name"},
    {"GIT_COMMITTER_EMAIL", "committer.email"},
};

struct settings {
    const struct repository *repository;
    struct buf text;
    struct buf name;
    struct buf email;
    struct buf excludes_file;
    bool is_reading_repository;
};

static void settings_free(struct settings *settings) {
    buf_free(&settings->text);
    buf_free(&settings->name);
    buf_free(&settings->email);
    buf_free(&settings->excludes_file);
}

static void put_quoted(struct buf *out, struct span text) {
    buf_add_char(out, '"');
    for (size_t i = 0; i < text.len; i++) {
        if (text.ptr[i] == '"' || text.ptr[i] == '\\')
            buf_add_char(out, '\\');
        buf_add(out, text.ptr[i] == '\n' ? " " : &text.ptr[i], 1);
    }
    buf_add_char(out, '"');
}

/* A key is SECTION.NAME or SECTION.SUBSECTION.NAME. */
static void put_setting(struct buf *out, const char *key, const char *value) {
    const char *first_dot = strchr(key, '.');
    const char *last_dot = strrchr(key, '.');
    buf_printf(out, "[%.*s", (int)(first_dot - key), key);
    if (first_dot != last_dot) {
        buf_add_char(out, ' ');
        put_quoted(out, span_between(first_dot + 1, last_dot));
    }
    buf_printf(out, "]\n\t%s = ", last_dot + 1);
    put_quoted(out, span_of(value));
    buf_add_char(out, '\n');
}

/* A user's name may be a token too, so only one for ssh stays, and only without a password. */
static char *without_login(const char *url) {
    const char *scheme_end = strstr(url, "://");
    if (scheme_end == NULL)
        return text_copy(span_of(url));
    const char *start = scheme_end + strlen("://");
    const char *host = start;
    for (const char *at = start; *at != '\0' && *at != '/'; at++)
        if (*at == '@')
            host = at + 1;
    bool is_ssh_user = span_contains(span_between(url, scheme_end), "ssh") &&
                       span_find(span_between(start, host), ':') == NULL;
    return text_format("%.*s%s", (int)(start - url), url, is_ssh_user ? start : host);
}

static void replace(struct buf *text, const char *value) {
    buf_clear(text);
    buf_add_str(text, value);
}

static void take_setting(struct settings *settings, const char *key, const char *value) {
    /* `git push -u ADDRESS` makes that address the branch's remote. */
    bool may_be_address = text_ends(key, ".url") || text_ends(key, ".remote");
    AUTO_FREE char *passed = may_be_address ? without_login(value) : text_copy(span_of(value));
    for (size_t i = 0; i < COUNT_OF(passed_keys); i++)
        if (fnmatch(passed_keys[i], key, 0) == 0)
            put_setting(&settings->text, key, passed);
    if (strcmp(key, "user.name") == 0 || strcmp(key, "committer.name") == 0)
        replace(&settings->name, value);
    if (strcmp(key, "user.email") == 0 || strcmp(key, "committer.email") == 0)
        replace(&settings->email, value);
    /* A repository's own config may not choose a host file for the box to read. */
    if (strcmp(key, "core.excludesfile") == 0 && !settings->is_reading_repository)
        replace(&settings->excludes_file, value);
    /* Without its filter, a file would be committed unencrypted, or outside LFS. A filter that is
     * required and has no command makes git refuse the file. */
    if (fnmatch("filter.*.clean", key, 0) == 0 || fnmatch("filter.*.process", key, 0) == 0) {
        AUTO_FREE char *required =
            text_format("%.*s.required", (int)(strrchr(key, '.') - key), key);
        put_setting(&settings->text, required, "true");
    }
}

static int on_entry(const git_config_entry *entry, void *context) {
    take_setting(context, entry->name, entry->value != NULL ? entry->value : "true");
    return 0;
}

/* libgit2 follows the file's includes. A file that is absent has no settings. */
static int read_config(struct settings *settings, const char *folder, const char *name,
                       struct error *err) {
    AUTO_FREE char *path = path_absolute(folder, name, NULL);
    AUTO_GIT(config) *config = NULL;
    struct stat status;
    if (path == NULL || stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return 0;
    if (git_config_new(&config) < 0 ||
        git_config_add_file_ondisk(config, path, GIT_CONFIG_LEVEL_LOCAL, settings->repository->git,
                                   0) < 0 ||
        git_config_foreach(config, on_entry, settings) < 0)
        return error_libgit2(err, path);
    return 0;
}

static char *user_file(const char *name) {
    return text_format("%s/git/%s", env_or("XDG_CONFIG_HOME", "~/.config"), name);
}

/* In git's order, so that the last value counts. */
static int read_configs(struct settings *settings, struct error *err) {
    const struct repository *repository = settings->repository;
    const char *global = env_get("GIT_CONFIG_GLOBAL");
    AUTO_FREE char *in_xdg = user_file("config");
    const char *personal[] = {
        env_get("GIT_CONFIG_NOSYSTEM") == NULL ? env_or("GIT_CONFIG_SYSTEM", "/etc/gitconfig")
                                               : NULL,
        global == NULL ? in_xdg : NULL, global == NULL ? "~/.gitconfig" : global};
    if (env_get("EMAIL") != NULL)
        take_setting(settings, "user.email", env_get("EMAIL"));
    for (size_t i = 0; i < COUNT_OF(personal); i++)
        if (personal[i] != NULL && read_config(settings, NULL, personal[i], err) < 0)
            return -1;
    settings->is_reading_repository = true;
    if (read_config(settings, repository->common_path, "config", err) < 0)
        return -1;
    if (read_config(settings, repository->own_path, "config.worktree", err) < 0)
        return -1;
    for (size_t i = 0; i < COUNT_OF(identity_variables); i++)
        if (env_get(identity_variables[i].variable) != NULL)
            take_setting(settings, identity_variables[i].key,
                         env_get(identity_variables[i].variable));
    return 0;
}

/* `git add -A` has to leave out in the box what it leaves out on the host. */
static int write_excludes(const struct settings *settings, int folder) {
    AUTO_FREE char *usual = user_file("ignore");
    const char *named = settings->excludes_file.len > 0 ? buf_str(&settings->excludes_file) : usual;
    AUTO_FREE char *path = path_absolute("/", named, NULL);
    AUTO_BUF struct buf text = {0};
    if (path != NULL)
        (void)file_read(path, COPIED_FILE_MAX_BYTES, &text, NULL); /* git also does without it */
    buf_add_char(&text, '\n');
    (void)files_read(settings->repository->folders.common, "info/exclude", COPIED_FILE_MAX_BYTES,
                     &text, NULL);
    return files_write(folder, "info/exclude", buf_view(&text), NULL);
}

static int copy_if_present(int from, int to, const char *path) {
    AUTO_BUF struct buf text = {0};
    if (files_read(from, path, COPIED_FILE_MAX_BYTES, &text, NULL) < 0)
        return errno == ENOENT ? 0 : -1;
    return files_write(to, path, buf_view(&text), NULL);
}

/* Returns 0, or -1 with errno. */
static int write_files(const struct settings *settings, int folder, const char *objects_target) {
    static const char *const shared[] = {"shallow", "info/attributes", "refs/remotes/origin/HEAD"};
    struct git_folders host = settings->repository->folders;
    AUTO_FREE char *alternates = text_format("%s\n", objects_target);
    if (files_write(folder, "config", buf_view(&settings->text), NULL) < 0)
        return -1;
    if (files_write(folder, "objects/info/alternates", span_of(alternates), NULL) < 0)
        return -1;
    if (write_excludes(settings, folder) < 0)
        return -1;
    for (size_t i = 0; i < COUNT_OF(shared); i++)
        if (copy_if_present(host.common, folder, shared[i]) < 0)
            return -1;
    return copy_if_present(host.own, folder, "info/sparse-checkout");
}

int box_config_write(const struct repository *repository, int folder, const char *objects_target,
                     struct error *err) {
    AUTO(settings_free) struct settings settings = {.repository = repository};
    buf_add_str(&settings.text, FIXED_SETTINGS);
    if (read_configs(&settings, err) < 0)
        return -1;
    if (write_files(&settings, folder, objects_target) < 0)
        return error_errno(err, "cannot write the box's git settings");
    if (settings.name.len == 0 || settings.email.len == 0)
        say("warning: --git has no name to commit under; set one with `git config --global "
            "user.name NAME` and `git config --global user.email ADDRESS`");
    else if (git_repository_set_ident(repository->git, buf_str(&settings.name),
                                      buf_str(&settings.email)) < 0)
        return error_libgit2(err, "cannot use your name");
    return 0;
}
