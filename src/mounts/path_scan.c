#include "mounts/path_scan.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "mounts/git_paths.h"
#include "mounts/host_paths.h"
#include "mounts/secret_paths.h"
#include "os/caller.h"
#include "os/client_files.h"
#include "os/path.h"

#define SETTINGS_LINK_LEVELS 2  /* as far as .claude/hooks/FILE */
#define SMALL_FOLDER_BYTES 4096 /* listing one is cheaper than asking for each protected name */

/* The protected names, apart from those of the AI clients, which are in os/client_files.c. */
static const char *const common_names[] = {
    ".git",        ".gitmodules",  ".husky",       ".githooks",     ".pre-commit-config.yaml",
    ".envrc",      ".direnv",      ".idea",        ".devcontainer", "mcp-box.yaml",
    "mcp-box.yml", "mcp-box.json", "mcp-box.lock",
};

/* The paths that are protected in any folder. Some have two parts, as .github/hooks has. */
struct protected_names {
    const char
        *items[COUNT_OF(common_names) + CLIENT_KINDS * COUNT_OF(client_files[0].project_paths)];
    size_t len;
    bool is_initial[UCHAR_MAX + 1]; /* whether one starts with this byte, in lower case */
};

static struct protected_names list_names(void) {
    struct protected_names names = {0};
    for (size_t i = 0; i < COUNT_OF(common_names); i++)
        names.items[names.len++] = common_names[i];
    for (size_t i = 0; i < CLIENT_KINDS; i++)
        for (size_t j = 0; j < COUNT_OF(client_files[i].project_paths); j++)
            if (client_files[i].project_paths[j] != NULL)
                names.items[names.len++] = client_files[i].project_paths[j];
    for (size_t i = 0; i < names.len; i++)
        names.is_initial[tolower((unsigned char)names.items[i][0])] = true;
    return names;
}

/* A folder of the user's that cannot be read fails the scan: a box can take its permissions off to
 * hide a protected path, and give them back later. So does a failure of this process or of the
 * disk, as the box may still reach the folder. `errno` is that of the failed look. */
static void fail_if_unreadable(struct path_scan *scan, const char *folder) {
    struct stat status;
    if (errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == EIO)
        error_format(&scan->gap, "cannot look for protected paths in %s: %s", folder,
                     strerror(errno));
    else if (errno == EACCES &&
             (lstat(folder, &status) < 0 || status.st_uid == getuid() || access(folder, X_OK) == 0))
        error_format(
            &scan->gap,
            "cannot look for protected paths in %s; `chmod u+rx` it and the folder above it",
            folder);
}

static void add_name(struct path_scan *scan, const char *folder, const char *name) {
    AUTO_FREE char *path = path_tidy(folder, name);
    /* git_paths.c knows which of the many folders in .git matter. */
    path_scan_add_with_links(scan, path, strcasecmp(name, ".git") == 0 ? 1 : SETTINGS_LINK_LEVELS);
}

/* Notes the protected paths that start with this entry of the folder. False if none does. */
static bool add_entry(struct path_scan *scan, const struct protected_names *names,
                      const char *folder, const char *entry) {
    if (!names->is_initial[tolower((unsigned char)entry[0])])
        return false;
    size_t len = strlen(entry);
    bool has_match = false;
    for (size_t i = 0; i < names->len; i++) {
        const char *name = names->items[i];
        if (strncasecmp(entry, name, len) != 0 || (name[len] != '\0' && name[len] != '/'))
            continue;
        AUTO_FREE char *spelled = text_format("%s%s", entry, name + len);
        add_name(scan, folder, spelled);
        has_match = true;
    }
    return has_match;
}

static bool is_real_folder(const char *path, const struct dirent *entry) {
    if (entry->d_type != DT_UNKNOWN)
        return entry->d_type == DT_DIR;
    return path_is_folder(path) && !path_is_link(path);
}

/* Notes the protected names in one folder, and queues the folders in it. */
static void scan_folder(struct path_scan *scan, const struct protected_names *names,
                        const char *folder, struct strv *below) {
    if (!path_scan_spend(scan, PATH_SCAN_FOLDER_COST))
        return;
    DIR *listing = opendir(folder);
    if (listing == NULL || access(folder, X_OK) < 0)
        fail_if_unreadable(scan, folder);
    if (listing == NULL)
        return;
    for (const struct dirent *entry;
         path_scan_spend(scan, 1) && (entry = readdir(listing)) != NULL;) {
        const char *name = entry->d_name;
        if (strcasecmp(name, ".git") == 0)
            path_scan_repository(scan, folder, 0);
        bool is_protected = add_entry(scan, names, folder, name);
        if (is_protected || below == NULL || entry->d_type == DT_REG || name[0] == '.' ||
            strcmp(name, "node_modules") == 0)
            continue;
        AUTO_FREE char *path = path_tidy(folder, name);
        if (is_real_folder(path, entry))
            strv_add(below, path);
    }
    closedir(listing);
}

/* Goes level by level, so that a box cannot use up the budget before what is near the top is seen.
 */
static void scan_tree(struct path_scan *scan, const struct protected_names *names,
                      const char *top) {
    AUTO_STRV struct strv level = {0};
    strv_add(&level, top);
    for (int depth = 0; depth <= PATH_SCAN_DEPTH; depth++) {
        struct strv next = {0};
        for (size_t i = 0; i < level.len; i++)
            scan_folder(scan, names, level.items[i], depth < PATH_SCAN_DEPTH ? &next : NULL);
        strv_free(&level);
        level = next;
    }
}

/* Notes the protected names in a folder. False if it is large, or cannot be listed to its end. */
static bool list_if_small(struct path_scan *scan, const struct protected_names *names,
                          const char *folder) {
    struct stat status;
    if (stat(folder, &status) < 0 || status.st_size == 0 || status.st_size > SMALL_FOLDER_BYTES)
        return false;
    DIR *listing = opendir(folder);
    if (listing == NULL)
        return false;
    errno = 0;
    for (const struct dirent *entry; (entry = readdir(listing)) != NULL; errno = 0)
        add_entry(scan, names, folder, entry->d_name);
    bool is_whole = errno == 0;
    closedir(listing);
    return is_whole;
}

/* A project around the mount may keep its hooks or a submodule inside it, or link to files there.
 */
static void look_from_above(struct path_scan *scan, const struct protected_names *names,
                            const char *folder) {
    path_scan_repository(scan, folder, 0);
    /* In the home folder these names are sensitive places, which host_paths.c looks into. */
    const char *home = caller_home(NULL);
    if (home != NULL && path_within(folder, home) && path_within(home, folder))
        return;
    if (list_if_small(scan, names, folder))
        return;
    for (size_t i = 0; i < names->len; i++) {
        AUTO_FREE char *path = path_tidy(folder, names->items[i]);
        struct stat status;
        if (lstat(path, &status) == 0)
            add_name(scan, folder, names->items[i]);
    }
}

static void scan_top(struct path_scan *scan, const struct protected_names *names, const char *top) {
    for (size_t i = 0; i < names->len; i++)
        add_name(scan, top, names->items[i]);
    path_scan_repository(scan, top, 0);
    path_scan_git_config(scan, top);
    AUTO_BUF struct buf above = {0};
    buf_add(&above, top, path_parent_len(span_of(top)));
    for (; above.len > 1; buf_truncate(&above, path_parent_len(buf_view(&above))))
        look_from_above(scan, names, buf_str(&above));
}

int path_scan_projects(struct path_scan *scan, bool looks_inside, struct error *err) {
    const struct mounts *mounts = scan->mounts;
    struct protected_names names = list_names();
    for (size_t i = 0; i < mounts->len; i++)
        if (path_scan_covers(&mounts->items[i]) && path_is_folder(mounts->items[i].source))
            scan_top(scan, &names, mounts->items[i].source);
    for (size_t i = 0; looks_inside && i < mounts->len; i++)
        if (path_scan_covers(&mounts->items[i]))
            scan_tree(scan, &names, mounts->items[i].source);
    strv_sort(&scan->paths);
    return scan->gap.text[0] != '\0' ? error_copy(err, &scan->gap) : 0;
}

static bool covers_any(const struct mounts *mounts) {
    for (size_t i = 0; i < mounts->len; i++)
        if (path_scan_covers(&mounts->items[i]))
            return true;
    return false;
}

int path_scan_run(struct path_scan *scan, struct error *err) {
    if (!scan->spec->protects || !covers_any(scan->mounts))
        return 0;
    if (!scan->skips_host)
        path_scan_host(scan);
    path_scan_secrets(scan);
    return path_scan_projects(scan, true, err);
}

void path_scan_free(struct path_scan *scan) {
    strv_free(&scan->paths);
    strv_free(&scan->unprotected);
    strv_free(&scan->tops);
    lstat_cache_free(&scan->seen);
}
