#include "convert/line.h"

#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "os/path.h"

#define FILE_MAX_BYTES MIB

bool is_filled_in(const struct command_line *line, const char *text) {
    return line->is_filled_in != NULL && line->is_filled_in(line->client, text);
}

/* If the word starts with one of these names of a folder, the rest of it. Otherwise NULL. */
static const char *spelled_from(const struct command_line *line, const char *word,
                                const char *const *names) {
    for (; *names != NULL; names++) {
        const char *rest = span_starts(span_of(word), *names) ? word + strlen(*names) : NULL;
        if (rest != NULL && (rest[0] == '\0' || rest[0] == '/') &&
            (word[0] != '$' || is_filled_in(line, *names)))
            return rest;
    }
    return NULL;
}

static const char *spelled_in_home(const struct command_line *line, const char *word) {
    return spelled_from(
        line, word, (const char *[]){"~", "${HOME}", "$HOME", "${userHome}", "${env:HOME}", NULL});
}

const char *spelled_in_project(const struct command_line *line, const char *word) {
    return spelled_from(line, word,
                        (const char *[]){"${workspaceFolder}", "${workspaceRoot}",
                                         "${CLAUDE_PROJECT_DIR}", "${CLAUDE_PROJECT_DIR:-.}",
                                         "${PWD}", "${env:PWD}", NULL});
}

bool is_spelled_relative(const struct command_line *line, const char *word) {
    return word[0] != '/' && spelled_in_home(line, word) == NULL;
}

bool is_spelled_as_path(const struct command_line *line, const char *word) {
    return !is_spelled_relative(line, word) || spelled_in_project(line, word) != NULL ||
           spelled_from(line, word, (const char *[]){".", "..", NULL}) != NULL;
}

char *convert_path(const struct command_line *line, const char *word, struct error *err) {
    const char *in_home = spelled_in_home(line, word);
    const char *in_project = spelled_in_project(line, word);
    const char *base = in_project != NULL ? line->project : line->folder;
    AUTO_FREE char *path = in_home != NULL      ? text_format("~%s", in_home)
                           : in_project != NULL ? text_format(".%s", in_project)
                                                : text_copy(span_of(word));
    if (path[0] == '\0')
        error_format(err, "it has an empty word where a path belongs");
    else if (is_filled_in(line, path))
        error_format(err, "only the client knows what %s stands for", word);
    else if (is_spelled_relative(line, word) && base == NULL)
        error_format(err, "it names %s, which depends on where the client starts it", word);
    else
        return path_absolute(base != NULL ? base : "/", path, err);
    return NULL;
}

char *path_from_home(const char *path, const char *project) {
    AUTO_FREE char *home = path_absolute("/", "~", NULL);
    const char *rest =
        home != NULL && path_below(path, project) == NULL ? path_below(path, home) : NULL;
    return rest != NULL && rest[0] != '\0' ? text_format("~%s", rest) : text_copy(span_of(path));
}

bool names_a_file(const struct command_line *line, const char *word) {
    AUTO_FREE char *path = convert_path(line, word, NULL);
    return path != NULL && access(path, F_OK) == 0;
}

int read_plain_file(const char *path, struct buf *text, struct error *err) {
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return error_set(err, "%s is not a file", path);
    return file_read(path, FILE_MAX_BYTES, text, err);
}
