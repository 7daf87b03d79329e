#include "sandbox/survey.h"

#include <dirent.h>
#include <errno.h>
#include <strings.h>
#include <unistd.h>

#include "base/text.h"
#include "host/dirs.h"
#include "host/path.h"
#include "sandbox/escape.h"

#define WORK_MAX 2000000 /* in directory entries: a second or two */
#define FOLDER_COST 20
#define PATHS_MAX 4096

static const char *const protected_names[] = {
    ".git",          ".gitmodules",    ".husky",      ".githooks",    ".pre-commit-config.yaml",
    ".envrc",        ".direnv",        ".mcp.json",   ".claude",      ".codex",
    ".cursor",       ".devin",         ".gemini",     ".windsurf",    ".opencode",
    "opencode.json", "opencode.jsonc", ".vscode",     ".zed",         ".idea",
    ".devcontainer", "mcp-box.yaml",   "mcp-box.yml", "mcp-box.json", "mcp-box.lock",
};

static bool is_exposed(const struct mount *mount) {
    return mount->writable && (mount->role == MOUNT_PLAIN || mount->role == MOUNT_WORKSPACE);
}

bool survey_spend(struct survey *survey, size_t cost) {
    survey->work += cost;
    if (survey->work <= WORK_MAX && survey->paths.len < PATHS_MAX)
        return true;
    if (survey->gap.text[0] == '\0')
        error_format(&survey->gap,
                     "there is too much in the writable mounts to find all the protected "
                     "paths; mount a narrower folder, or set `protect: false`");
    return false;
}

/* A box can take the permissions off any folder of ours, and give them back when it likes. */
static void note_if_hidden(struct survey *survey, const char *folder) {
    struct stat status;
    if (errno == EACCES &&
        (lstat(folder, &status) < 0 || status.st_uid == getuid() || access(folder, X_OK) == 0))
        error_format(
            &survey->gap,
            "cannot look for protected paths in %s; `chmod u+rx` it and the folder above it",
            folder);
}

/* An `unprotect` entry is relative to a mount's top, or is a path on the host or in the box. */
static bool is_named_by(const char *entry, const struct mount *mount, const char *rest) {
    struct error ignored;
    AUTO_FREE char *on_host = path_absolute(mount->source, entry, &ignored);
    AUTO_FREE char *in_box = path_tidy(mount->target, entry);
    return span_is(span_of(on_host != NULL ? path_below(on_host, mount->source) : NULL), rest) ||
           span_is(span_of(in_box != NULL ? path_below(in_box, mount->target) : NULL), rest);
}

/* `path` has a real parent. */
static bool note(struct survey *survey, const char *path) {
    const struct strv *unprotect = &survey->spec->unprotect;
    bool is_inside = false;
    for (size_t i = 0; i < survey->mounts->len; i++) {
        const struct mount *mount = &survey->mounts->items[i];
        const char *rest = is_exposed(mount) ? path_below(path, mount->source) : NULL;
        if (rest == NULL || rest[0] == '\0')
            continue;
        is_inside = true;
        for (size_t j = 0; j < unprotect->len; j++) {
            if (is_named_by(unprotect->items[j], mount, rest)) {
                strv_add(&survey->excused, unprotect->items[j]);
                return false;
            }
        }
    }
    if (is_inside && !strv_has(&survey->paths, path))
        strv_add(&survey->paths, path);
    return true;
}

bool survey_add(struct survey *survey, const char *path) {
    struct error ignored;
    AUTO_FREE char *parent = path_tidy(path, "..");
    AUTO_FREE char *real_parent = parent != NULL ? path_real(parent, &ignored) : NULL;
    AUTO_FREE char *placed = real_parent ? path_tidy(real_parent, strrchr(path, '/') + 1) : NULL;
    if (placed == NULL || !note(survey, placed))
        return false;
    AUTO_FREE char *real = path_real(placed, &ignored);
    if (real != NULL && strcmp(real, placed) != 0)
        note(survey, real);
    return true;
}

/* A hook or a settings file is often a link to one among the sources. */
bool survey_add_with_links(struct survey *survey, const char *path) {
    AUTO_STRV struct strv names = {0};
    struct error ignored;
    if (path == NULL || !survey_add(survey, path))
        return false;
    if (!path_is_folder(path) || escape_check(survey->mounts, path, &ignored) < 0 ||
        dirs_list(path, "", &names, &ignored) < 0)
        return true;
    for (size_t i = 0; i < names.len && survey_spend(survey, 1); i++) {
        AUTO_FREE char *entry = path_tidy(path, names.items[i]);
        if (entry != NULL && path_is_link(entry))
            survey_add(survey, entry);
    }
    return true;
}

static bool is_protected_name(const char *name) {
    for (size_t i = 0; i < COUNT_OF(protected_names); i++)
        if (strcasecmp(name, protected_names[i]) == 0)
            return true;
    return false;
}

static void add_name(struct survey *survey, const char *folder, const char *name) {
    AUTO_FREE char *path = path_tidy(folder, name);
    survey->paths.failed |= path == NULL;
    survey_add_with_links(survey, path);
}

static bool is_real_folder(const char *path, const struct dirent *entry) {
    if (entry->d_type != DT_UNKNOWN)
        return entry->d_type == DT_DIR;
    return path_is_folder(path) && !path_is_link(path);
}

/* Notes the protected names in one folder, and queues the folders in it. */
static void scan(struct survey *survey, const char *folder, struct strv *below) {
    if (!survey_spend(survey, FOLDER_COST))
        return;
    DIR *listing = opendir(folder);
    if (listing == NULL || access(folder, X_OK) < 0)
        note_if_hidden(survey, folder);
    if (listing == NULL)
        return;
    for (const struct dirent *entry;
         survey_spend(survey, 1) && (entry = readdir(listing)) != NULL;) {
        const char *name = entry->d_name;
        if (strcasecmp(name, ".git") == 0)
            survey_repository(survey, folder, 0);
        if (is_protected_name(name)) {
            add_name(survey, folder, name);
        } else if (below != NULL && entry->d_type != DT_REG && name[0] != '.' &&
                   strcmp(name, "node_modules") != 0) {
            AUTO_FREE char *path = path_tidy(folder, name);
            if (path != NULL && is_real_folder(path, entry))
                strv_add(below, path);
        }
    }
    closedir(listing);
}

/* Level by level, so that a box cannot use up the budget before what is near the top is seen. */
static void scan_tree(struct survey *survey, const char *top) {
    AUTO_STRV struct strv level = {0};
    strv_add(&level, top);
    for (int depth = 0; depth <= SURVEY_DEPTH; depth++) {
        struct strv next = {0};
        for (size_t i = 0; i < level.len; i++)
            scan(survey, level.items[i], depth < SURVEY_DEPTH ? &next : NULL);
        survey->paths.failed |= level.failed;
        strv_free(&level);
        level = next;
    }
}

static void survey_top(struct survey *survey, const char *top) {
    for (size_t i = 0; i < COUNT_OF(protected_names); i++)
        add_name(survey, top, protected_names[i]);
    /* A repository around the mount may keep its hooks, or a submodule, inside it. */
    AUTO_FREE char *folder = text_format("%s", top);
    survey->paths.failed |= folder == NULL;
    while (folder != NULL && strlen(folder) > 1) {
        survey_repository(survey, folder, 0);
        folder[path_parent_len(span_of(folder))] = '\0';
    }
}

int survey_run(struct survey *survey, struct error *err) {
    const struct mounts *mounts = survey->mounts;
    if (!survey->spec->protects)
        return 0;
    for (size_t i = 0; i < survey->spec->own_files.len; i++)
        survey_add(survey, survey->spec->own_files.items[i]);
    for (size_t i = 0; i < mounts->len; i++)
        if (is_exposed(&mounts->items[i]) && path_is_folder(mounts->items[i].source))
            survey_top(survey, mounts->items[i].source);
    for (size_t i = 0; i < mounts->len; i++)
        if (is_exposed(&mounts->items[i]))
            scan_tree(survey, mounts->items[i].source);
    strv_sort(&survey->paths);
    if (survey->gap.text[0] != '\0')
        return error_set(err, "%s", survey->gap.text);
    return strv_check(&survey->paths, err) < 0 ? -1 : strv_check(&survey->excused, err);
}

void survey_free(struct survey *survey) {
    strv_free(&survey->paths);
    strv_free(&survey->excused);
}
