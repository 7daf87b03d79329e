#include "convert/arguments.h"

#include <ctype.h>
#include <unistd.h>

#include "base/text.h"
#include "convert/entry_paths.h"
#include "os/path.h"
#include "spec/own_code.h"

static bool is_in_mount(const struct choice *choice, const char *path) {
    AUTO(mount_free) struct mount mount = {0};
    const char *key = choice->option->key;
    if (strcmp(key, "mounts") == 0)
        return mount_parse(choice->text, choice->base, &mount, NULL) == 0 &&
               path_below(path, mount.target) != NULL;
    if (strcmp(key, "data") == 0)
        return path_below(path, DATA_TARGET) != NULL;
    if (strcmp(key, "workspace") != 0 && strcmp(key, "project") != 0)
        return false;
    AUTO_FREE char *folder = path_absolute(choice->base, key[0] == 'w' ? choice->text : ".", NULL);
    return path_below(path, WORKSPACE_TARGET) != NULL ||
           (folder != NULL && path_below(path, folder) != NULL);
}

/* Whether the box has this path already, by the user's options or as the server's code. */
static bool is_provided(const struct command_line *line, const char *path) {
    for (size_t i = 0; line->options != NULL && i < line->options->len; i++)
        if (is_in_mount(&line->options->items[i], path))
            return true;
    return path_below(path, CODE_TARGET) != NULL;
}

/* A path of a shared project's is put under /workspace, which is the same on every machine. */
static int mount_path(struct reading *reading, const char *value, const char *path,
                      bool is_writable, struct buf *inside, struct error *err) {
    const struct command_line *line = &reading->line;
    const char *below = line->is_shared && is_spelled_relative(line, value)
                            ? path_below(path, line->project)
                            : NULL;
    size_t lead = inside->len;
    buf_printf(inside, "%s%s", below != NULL ? WORKSPACE_TARGET : "", below != NULL ? below : path);
    if (below != NULL && below[0] == '\0')
        return conversion_set(reading->conversion, "workspace", path, err);
    AUTO_FREE char *source =
        line->is_shared ? path_from_home(path, line->project) : text_copy(span_of(path));
    AUTO_FREE char *text = text_format("%s:%s:%s", source, buf_str(inside) + lead,
                                       is_writable && !line->is_read_only ? "rw" : "ro");
    return conversion_set(reading->conversion, "mounts", text, err);
}

/* A bare word such as "mcp" is more likely a command of the server's than the folder of that name.
 * An image's paths are its own. */
static bool names_a_host_path(const struct reading *reading, const char *value) {
    if (reading->names_variables)
        return false;
    return is_spelled_as_path(&reading->line, value) ||
           (strpbrk(value, "./") != NULL && names_a_file(&reading->line, value));
}

/* Mounts the folder in place of a file in it, or of a folder that is yet to be made. */
static int mount_folder(struct reading *reading, const char *value, const char *path,
                        const char *folder, struct buf *inside, struct error *err) {
    if (!path_is_folder(folder) && !strv_has(&reading->conversion->folders, folder))
        strv_add(&reading->conversion->folders, folder);
    if (mount_path(reading, value, folder, true, inside, err) < 0)
        return -1;
    buf_add_str(inside, path_below(path, folder));
    return 0;
}

static int move_to_data(struct reading *reading, const char *path, struct buf *inside,
                        struct error *err) {
    buf_printf(inside, DATA_TARGET "%s", strrchr(path, '/'));
    strv_addf(&reading->conversion->notes,
              "%s does not exist yet, and its folder is not one to give away, so it goes in the "
              "server's data folder",
              path);
    return conversion_set(reading->conversion, "data", "true", err);
}

static int translate_path(struct reading *reading, const char *value, bool is_writable,
                          struct buf *inside, struct error *err) {
    if (!names_a_host_path(reading, value)) {
        buf_add_str(inside, value);
        return 0;
    }
    AUTO_FREE char *path = convert_path(&reading->line, value, err);
    if (path == NULL)
        return -1;
    if (is_provided(&reading->line, path) || strv_has(&reading->provided, path)) {
        buf_add_str(inside, path);
        return 0;
    }
    AUTO_FREE char *folder = NULL;
    enum written_path written = reading->line.is_entry && is_writable
                                    ? entry_paths_judge(&reading->line, value, path, &folder)
                                    : WRITTEN_ALONE;
    if (written == WRITTEN_IN_FOLDER)
        return mount_folder(reading, value, path, folder, inside, err);
    if (written == WRITTEN_IN_DATA)
        return move_to_data(reading, path, inside, err);
    AUTO_FREE char *parent = path_tidy(path, "..");
    if (access(path, F_OK) == 0)
        return mount_path(reading, value, path, is_writable, inside, err);
    if (value[0] != '/' || (strcmp(parent, "/") != 0 && path_is_folder(parent)))
        return error_set(err,
                         "it names %s, which does not exist; create that first, or add "
                         "--mount %s:rw",
                         path, parent);
    buf_add_str(inside, value); /* more likely a part of a URL than a file */
    return 0;
}

/* The length of what comes before the path in a URL such as sqlite:////home/me/a.db; else 0. */
static size_t file_url_lead(const char *value) {
    static const char *const starts[] = {"sqlite:////", "sqlite:///", "file:///", "file:/"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (span_starts(span_of(value), starts[i]) && strchr(value, '?') == NULL)
            return strlen(starts[i]) - strlen("/");
    return 0;
}

int arguments_translate(struct reading *reading, const char *value, bool is_writable,
                        struct buf *inside, struct error *err) {
    if (!reading->line.is_entry || reading->names_variables)
        return translate_path(reading, value, is_writable, inside, err);
    buf_add(inside, value, file_url_lead(value));
    value += file_url_lead(value);
    int kept = entry_paths_keep_spelling(reading, value, is_writable, err);
    if (kept == 0)
        return translate_path(reading, value, is_writable, inside, err);
    buf_add_str(inside, value);
    return kept < 0 ? -1 : 0;
}

void arguments_note_localhost(struct reading *reading, const char *where, const char *value) {
    static const char *const names[] = {"localhost", "127.0.0.1", "[::1]", "host.docker.internal"};
    const struct layer *options = reading->line.options;
    if (reading->line.is_entry) /* `adopt` allows such a port by itself */
        return;
    if (options != NULL && layer_find(options, "allow_hosts") != NULL)
        return;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *found = strstr(value, names[i]);
        if (found == NULL || (found > value && isalnum((unsigned char)found[-1])))
            continue;
        const char *port = found + strlen(names[i]);
        int digits = port[0] == ':' ? (int)strspn(port + 1, "0123456789") : 0;
        strv_addf(&reading->conversion->notes,
                  "%.*s names %s; to let the box reach that port of this machine, add "
                  "--allow-host localhost:%.*s",
                  (int)strcspn(where, "="), where, names[i], digits > 0 ? digits : 4,
                  digits > 0 ? port + 1 : "PORT");
        return;
    }
}

int arguments_translate_all(struct reading *reading, struct error *err) {
    struct conversion *conversion = reading->conversion;
    bool has_secret = false;
    for (size_t i = 0; i < conversion->overrides.words.len; i++) {
        char **word = &conversion->overrides.words.items[i];
        const char *equals = (*word)[0] == '-' ? strchr(*word, '=') : NULL;
        const char *value = equals != NULL ? equals + 1 : *word;
        const char *flag = equals != NULL || i == 0 ? *word : word[-1];
        bool is_secret = flag[0] == '-' && value[0] != '-' && looks_secret(flag);
        has_secret |= (is_secret || has_password(value)) && strstr(value, "[secret:") == NULL;
        arguments_note_localhost(reading, "an argument", value);
        AUTO_BUF struct buf inside = {0};
        buf_add_span(&inside, span_between(*word, value));
        if (i == 1 && strcmp(flag, "-m") == 0 && reading->wants_module)
            buf_add_str(&inside, value); /* a module, even if a file has that name */
        else if (arguments_translate(reading, value, !is_secret, &inside, err) < 0)
            return -1;
        free(*word);
        *word = buf_take(&inside);
    }
    if (has_secret && !reading->line.is_entry)
        strv_add(&conversion->notes, "an argument looks like a secret; it stays in the process "
                                     "list until you move it to a variable");
    return 0;
}
