#include "convert/entry_paths.h"

#include <unistd.h>

#include "base/text.h"
#include "os/path.h"
#include "spec/project.h"

static bool is_here(const char *rest) {
    return rest[0] == '\0' || strcmp(rest, "/") == 0;
}

/* In a file of the user's own, the project is another one each time. */
static bool names_the_project(const struct command_line *line, const char *rest) {
    return line->project != NULL ? is_here(rest) : line->follows_projects;
}

static int give_project(struct reading *reading, struct span spelling, struct error *err) {
    AUTO_FREE char *variable = text_copy(spelling);
    /* A client that has such a variable may start its servers anywhere. */
    bool is_named = span_starts(spelling, "${workspace");
    if (conversion_set(reading->conversion, is_named ? "workspace" : "project",
                       is_named ? variable : "true", err) < 0)
        return -1;
    return 1;
}

bool entry_paths_asks_for_one(const char *value) {
    static const char *const words[] = {"dir", "path", "folder", "root", "vault"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasestr(value, words[i]) != NULL)
            return true;
    return false;
}

static bool is_filled_with_a_path(const struct command_line *line, const char *value) {
    AUTO_BUF struct buf filled = {.secret = true};
    AUTO_FREE char *known = convert_path(line, value, NULL);
    if (known != NULL || !is_filled_in(line, value))
        return false;
    if (line->fill_in(line->client, value, &filled))
        return span_starts(buf_view(&filled), "/") && access(buf_str(&filled), F_OK) == 0;
    return span_starts(span_of(value), "${input:") && entry_paths_asks_for_one(value);
}

int entry_paths_keep_spelling(struct reading *reading, const char *value, bool is_writable,
                              struct error *err) {
    const struct command_line *line = &reading->line;
    const char *rest = spelled_in_project(line, value);
    if (rest != NULL && names_the_project(line, rest))
        return give_project(reading, span_between(value, rest), err);
    bool is_from_here = strcmp(value, ".") == 0 || span_starts(span_of(value), "./");
    bool has_moved = reading->folder != NULL;
    if (is_from_here && !has_moved && line->follows_projects &&
        (line->folder == NULL || is_here(value + 1)))
        return give_project(reading, span_of("."), err);
    if (!is_filled_with_a_path(line, value))
        return 0;
    AUTO_FREE char *mount = text_format("%s:%s", value, is_writable ? "rw" : "ro");
    return conversion_set(reading->conversion, "mounts", mount, err) < 0 ? -1 : 1;
}

/* A database has a journal beside it, and a store is often replaced by renaming a new file. */
static bool has_files_beside_it(const char *name) {
    const char *ending = strrchr(name, '.');
    return ending != NULL && (is_among(ending, " .db .sqlite .sqlite3 .duckdb .jsonl .log ") ||
                              strstr(name, "memory") != NULL);
}

/* A word such as /api/v1, of which no part exists, is more likely a part of a URL. */
static bool can_be_made(const char *value, const char *path) {
    AUTO_FREE char *top = text_copy((struct span){path, 1 + strcspn(path + 1, "/")});
    return value[0] != '/' || path_is_folder(top);
}

/* A project's hidden folders, such as .vscode, hold settings that run programs on the host. */
static bool is_safe_to_mount(const struct command_line *line, const char *folder) {
    AUTO_FREE char *real = path_real(folder, NULL);
    const char *in_project = line->project != NULL ? path_below(folder, line->project) : NULL;
    return real != NULL && project_can_be(real) &&
           !is_among(folder, " /tmp /var /etc /usr /opt ") &&
           (in_project == NULL || strstr(in_project, "/.") == NULL);
}

enum written_path entry_paths_judge(const struct command_line *line, const char *value,
                                    const char *path, char **folder) {
    const char *name = strrchr(path, '/') + 1;
    bool exists = access(path, F_OK) == 0;
    if (exists ? path_is_folder(path) || !has_files_beside_it(name) : !can_be_made(value, path))
        return WRITTEN_ALONE;
    bool is_file =
        exists || (!text_ends(value, "/") && name[0] != '\0' && strchr(name + 1, '.') != NULL);
    *folder = path_tidy(path, is_file ? ".." : ".");
    if (!is_file || is_safe_to_mount(line, *folder))
        return WRITTEN_IN_FOLDER;
    return exists ? WRITTEN_ALONE : WRITTEN_IN_DATA;
}
