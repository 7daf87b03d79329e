#include "mounts/git_paths.h"

#include <sys/stat.h>

#include "base/file.h"
#include "mounts/gitconfig.h"
#include "mounts/symlinks.h"
#include "os/env.h"
#include "os/path.h"

#define GIT_FILE_MAX_BYTES (256 * KIB)
#define NESTING_MAX 8 /* of includes, and of submodules */
#define FILE_COST 50
#define HOOK_LINK_LEVELS 2 /* as far as hooks/pre-commit.d/FILE */

/* Leaves `text` empty unless `path` is a plain file that can be read. */
static void read_git_file(struct path_scan *scan, const char *path, struct buf *text) {
    struct stat status;
    if (!path_scan_spend(scan, FILE_COST))
        return;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return;
    if (symlinks_check(scan->mounts, path, NULL) < 0)
        return;
    if (file_read(path, GIT_FILE_MAX_BYTES, text, NULL) < 0)
        buf_clear(text);
    path_scan_spend(scan, text->len / 64);
}

/* Follows a file that holds a path, such as `.git` or `commondir`. NULL if it does not. */
static char *read_pointer(struct path_scan *scan, const char *folder, const char *name,
                          const char *prefix) {
    AUTO_FREE char *path = path_tidy(folder, name);
    AUTO_BUF struct buf text = {0};
    read_git_file(scan, path, &text);
    if (text.len == 0 || !span_starts(buf_view(&text), prefix))
        return NULL;
    buf_truncate(&text, strcspn(text.data, "\r\n"));
    return path_tidy(folder, text.data + strlen(prefix));
}

static void read_config(struct path_scan *scan, const char *top, const char *base, const char *name,
                        int depth) {
    AUTO_FREE char *path = path_absolute(base, name, NULL);
    AUTO_BUF struct buf text = {.secret = true};
    if (path == NULL || depth > NESTING_MAX)
        return;
    /* An included file needs protection of its own, and is not read if the user unprotected it. */
    if (depth > 0 && !path_scan_add(scan, path))
        return;
    read_git_file(scan, path, &text);

    AUTO_STRV struct strv hooks = {0};
    AUTO_STRV struct strv includes = {0};
    gitconfig_values(buf_view(&text), "core", "hooksPath", &hooks);
    gitconfig_values(buf_view(&text), "include", "path", &includes);
    gitconfig_values(buf_view(&text), "includeIf", "path", &includes);
    for (size_t i = 0; i < hooks.len && path_scan_spend(scan, FILE_COST); i++) {
        AUTO_FREE char *folder = path_absolute(top, hooks.items[i], NULL);
        path_scan_add_with_links(scan, folder, HOOK_LINK_LEVELS);
    }
    path[path_parent_len(span_of(path))] = '\0';
    for (size_t i = 0; i < includes.len && path_scan_spend(scan, FILE_COST); i++)
        read_config(scan, top, path, includes.items[i], depth + 1);
}

/* `git status` enters each submodule, and obeys the config that its `.git` leads to. */
static void add_submodules(struct path_scan *scan, const char *top, int depth) {
    AUTO_FREE char *list = path_tidy(top, ".gitmodules");
    AUTO_BUF struct buf text = {0};
    AUTO_STRV struct strv paths = {0};
    read_git_file(scan, list, &text);
    gitconfig_values(buf_view(&text), "submodule", "path", &paths);
    if (paths.len > 0)
        path_scan_add(scan, list);
    for (size_t i = 0; i < paths.len && depth < NESTING_MAX && path_scan_spend(scan, FILE_COST);
         i++) {
        AUTO_FREE char *folder = path_tidy(top, paths.items[i]);
        AUTO_FREE char *entry = path_tidy(folder, ".git");
        if (path_below(folder, top) == NULL || strcmp(folder, top) == 0)
            continue;
        path_scan_add(scan, entry);
        path_scan_repository(scan, folder, depth + 1);
    }
}

void path_scan_git_config(struct path_scan *scan, const char *folder) {
    read_config(scan, folder, "/", "/etc/gitconfig", 0);
    read_config(scan, folder, "/", "~/.gitconfig", 0);
    read_config(scan, folder, env_or("XDG_CONFIG_HOME", "/"),
                env_get("XDG_CONFIG_HOME") != NULL ? "git/config" : "~/.config/git/config", 0);
    /* Unlike those above, these are not sensitive places, so they are noted like included files. */
    static const char *const variables[] = {"GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"};
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (env_get(variables[i]) != NULL)
            read_config(scan, folder, NULL, env_get(variables[i]), 1);
}

void path_scan_repository(struct path_scan *scan, const char *folder, int depth) {
    struct stat status;
    AUTO_FREE char *entry = path_tidy(folder, ".git");
    if (lstat(entry, &status) < 0)
        return;
    AUTO_FREE char *moved = read_pointer(scan, folder, ".git", "gitdir: ");
    const char *own = moved != NULL ? moved : entry;
    AUTO_FREE char *shared = read_pointer(scan, own, "commondir", "");
    const char *common = shared != NULL ? shared : own;
    if (path_scan_add(scan, entry)) {
        AUTO_FREE char *hooks = path_tidy(common, "hooks");
        path_scan_add_with_links(scan, own, 1);
        path_scan_add_with_links(scan, common, 1);
        path_scan_add_with_links(scan, hooks, HOOK_LINK_LEVELS);
    }
    read_config(scan, folder, common, "config", 0);
    read_config(scan, folder, own, "config.worktree", 0);
    path_scan_git_config(scan, folder);
    add_submodules(scan, folder, depth);
}
