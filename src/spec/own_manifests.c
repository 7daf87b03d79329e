#include "spec/own_manifests.h"

#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "base/utf8.h"
#include "os/path.h"

#define MANIFEST_MAX_BYTES (32 * MIB)
#define MANIFESTS_MAX 64
#define WORKSPACE_LEVELS 4 /* a member's own folder, and those above it */

/* Its bytes go to a build that has a network, so a link must not bring in a file from elsewhere. */
int own_manifests_add(struct own_code *code, const char *name, struct error *err) {
    if (!own_code_has(code, name) || own_code_manifest(code, name).ptr != NULL)
        return 0;
    AUTO_FREE char *path = path_tidy(code->folder, name);
    AUTO_FREE char *real = path_real(path, err);
    if (real == NULL)
        return -1;
    if (path_below(real, code->folder) == NULL)
        return error_set(err, "%s is a link that leaves %s; put a copy there", path, code->folder);
    if (code->manifest_count == MANIFESTS_MAX)
        return error_set(err, "%s has over %d files that say what to install", code->folder,
                         MANIFESTS_MAX);
    struct manifest *manifest = ARRAY_ADD(code->manifests, code->manifest_count);
    manifest->name = text_copy(span_of(name));
    return file_read(real, MANIFEST_MAX_BYTES, &manifest->bytes, err);
}

/* The file that a line such as "-r base.txt" names, or an empty span. */
static struct span included_file(struct span line) {
    static const char *const flags[] = {"--requirement", "--constraint", "-r", "-c"};
    struct span text = SPAN_NONE;
    text_split(&line, '#', &text);
    text = text_trim(text);
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        struct span rest = span_skip(text, strlen(flags[i]));
        if (span_starts(text, flags[i]))
            return text_trim(span_skip(rest, span_starts(rest, "=")));
    }
    return SPAN_NONE;
}

/* Windows PowerShell's `pip freeze > requirements.txt` saves UTF-16, which pip reads too. */
static void put_as_utf8(struct buf *out, struct span text) {
    bool is_big_endian = span_starts(text, "\xFE\xFF");
    if (!is_big_endian && !span_starts(text, "\xFF\xFE")) {
        buf_add_span(out, text_without_bom(text));
        return;
    }
    for (size_t i = 2; i + 1 < text.len; i += 2) {
        uint32_t high = (unsigned char)text.ptr[is_big_endian ? i : i + 1];
        uint32_t low = (unsigned char)text.ptr[is_big_endian ? i + 1 : i];
        char bytes[UTF8_MAX_BYTES];
        buf_add(out, bytes, utf8_encode(high << 8 | low, bytes));
    }
}

static int add_included(struct own_code *code, size_t index, struct error *err) {
    AUTO_FREE char *including = path_tidy(code->folder, code->manifests[index].name);
    AUTO_FREE char *base = path_tidy(including, "..");
    AUTO_BUF struct buf text = {0};
    put_as_utf8(&text, buf_view(&code->manifests[index].bytes));
    struct span rest = buf_view(&text);
    for (struct span line; text_split(&rest, '\n', &line);) {
        AUTO_FREE char *typed = text_copy(included_file(line));
        if (typed[0] == '\0' || strstr(typed, "://") != NULL)
            continue;
        AUTO_FREE char *path = path_tidy(base, typed);
        if (!own_code_has(code, path))
            return error_set(err, "%s includes %s, which is no file in %s", including, typed,
                             code->folder);
        if (own_manifests_add(code, path_below(path, code->folder) + 1, err) < 0)
            return -1;
    }
    return 0;
}

/* Whether npm or pnpm has linked the package in from another folder of a workspace. The registry
 * may have a stranger's package of the same name. */
static bool is_workspace_member(const struct own_code *code, struct span key, const char *version) {
    AUTO_BUF struct buf name = {0};
    json_string(key, &name);
    AUTO_FREE char *folder = text_copy(span_of(code->folder));
    for (int level = 0; level < WORKSPACE_LEVELS; level++) {
        AUTO_FREE char *link = text_format("%s/node_modules/%s", folder, buf_str(&name));
        AUTO_FREE char *real = path_is_link(link) ? path_real(link, NULL) : NULL;
        if (real != NULL)
            return strstr(real, "/node_modules/") == NULL;
        folder[path_parent_len(span_of(folder))] = '\0';
    }
    return span_starts(span_of(version), "workspace:");
}

/* A dependency such as "file:vendor/a" is a tarball, or a folder with a package.json. */
static int add_local_dependencies(struct own_code *code, struct error *err) {
    struct span package;
    if (json_parse(own_code_manifest(code, "package.json"), &package, NULL) < 0)
        return 0; /* own_start_command says what is wrong with it */
    struct span name;
    struct span value;
    for (struct json_cursor at = json_members(json_get(package, "dependencies"));
         json_next_member(&at, &name, &value);) {
        AUTO_BUF struct buf version = {0};
        const char *typed =
            json_string(value, &version) ? own_code_local_path(buf_str(&version)) : NULL;
        if (typed == NULL && is_workspace_member(code, name, buf_str(&version)))
            return error_set(
                err,
                "the dependency %.*s is linked from another folder, which a box does not get; "
                "put it in %s with `npm pack`, and depend on it as file:TARBALL",
                SPAN_ARG(span_head(name, 200)), code->folder);
        if (typed == NULL)
            continue;
        AUTO_FREE char *path = path_tidy(code->folder, typed);
        AUTO_FREE char *file = path_tidy(path, path_is_folder(path) ? "package.json" : ".");
        if (!own_code_has(code, file))
            return error_set(err,
                             "the dependency %.*s is at %s, which is no package in %s; a box gets "
                             "only that folder, so put it there, as with `npm pack`",
                             SPAN_ARG(span_head(name, 200)), path, code->folder);
        if (own_manifests_add(code, path_below(file, code->folder) + 1, err) < 0)
            return -1;
    }
    return 0;
}

int own_manifests_add_referenced(struct own_code *code, struct error *err) {
    if (own_code_manifest(code, "package.json").ptr != NULL)
        return add_local_dependencies(code, err);
    /* requirements.txt is the last manifest so far, and what it includes is added behind it. */
    bool is_requirements = false;
    for (size_t i = 0; i < code->manifest_count; i++) {
        is_requirements |= strcmp(code->manifests[i].name, "requirements.txt") == 0;
        if (is_requirements && add_included(code, i, err) < 0)
            return -1;
    }
    return 0;
}
