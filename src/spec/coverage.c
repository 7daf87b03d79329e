#include "spec/coverage.h"

#include <fnmatch.h>

#include "base/text.h"

#define PATTERN_MAX_BYTES 512
#define PATTERNS_MAX 256 /* each is tried on every file, at every checkpoint */

static const char *const usual_folders[] = {
    "node_modules", ".venv",   "venv",  "__pycache__", ".tox",   ".mypy_cache", ".pytest_cache",
    ".ruff_cache",  ".gradle", ".next", "build",       "target", "dist",
};

uint64_t coverage_max_file(const struct coverage *coverage) {
    return coverage->max_file_bytes != 0 ? coverage->max_file_bytes : COVERAGE_FILE_DEFAULT_BYTES;
}

uint64_t coverage_max_total(const struct coverage *coverage) {
    return coverage->max_total_bytes != 0 ? coverage->max_total_bytes
                                          : COVERAGE_TOTAL_DEFAULT_BYTES;
}

static bool matches(const char *pattern, const char *path, const char *name, bool is_folder) {
    char glob[PATTERN_MAX_BYTES + 1];
    bool wants_folder = text_ends(pattern, "/");
    size_t len = strlen(pattern) - wants_folder;
    if ((wants_folder && !is_folder) || len > PATTERN_MAX_BYTES)
        return false;
    memcpy(glob, pattern, len);
    glob[len] = '\0';
    if (strchr(glob, '/') == NULL)
        return fnmatch(glob, name, 0) == 0;
    return fnmatch(glob + (glob[0] == '/'), path, FNM_PATHNAME) == 0;
}

static bool any_matches(const struct strv *patterns, const char *path, const char *name,
                        bool is_folder) {
    for (size_t i = 0; i < patterns->len; i++)
        if (matches(patterns->items[i], path, name, is_folder))
            return true;
    return false;
}

bool coverage_excludes(const struct coverage *coverage, const char *path, const char *name,
                       bool is_folder) {
    bool excluded = any_matches(&coverage->exclude, path, name, is_folder);
    for (size_t i = 0; is_folder && !excluded && i < COUNT_OF(usual_folders); i++)
        excluded = strcmp(name, usual_folders[i]) == 0;
    return excluded && !any_matches(&coverage->include, path, name, is_folder);
}

int coverage_add_pattern(struct strv *patterns, const char *text, struct error *err) {
    if (strlen(text) > PATTERN_MAX_BYTES || patterns->len == PATTERNS_MAX)
        return error_set(err, "the limit is %d patterns of %d bytes each", PATTERNS_MAX,
                         PATTERN_MAX_BYTES);
    if (strncmp(text, "./", 2) == 0)
        text++;
    if (text[strspn(text, "/")] == '\0')
        return error_set(err, "the pattern names nothing; write one like '*.log' or 'docs/out/'");
    if (strstr(text, "**") != NULL)
        return error_set(err, "'**' is not supported; a pattern with no slash, like '*.log', "
                              "matches at every depth");
    strv_add(patterns, text);
    return 0;
}

void coverage_free(struct coverage *coverage) {
    strv_free(&coverage->exclude);
    strv_free(&coverage->include);
}
