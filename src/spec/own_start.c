#include "spec/own_start.h"

#include <unistd.h>

#include "base/json.h"
#include "base/text.h"
#include "confedit/edit.h"
#include "os/dirs.h"
#include "os/path.h"

#define LISTED_MAX_BYTES 500 /* of programs' names in a message */

/* Each function here that returns a file gives its name in the folder, for the caller to free, or
 * NULL if there is no such file. */

static char *string_of(struct span value) {
    AUTO_BUF struct buf text = {0};
    return json_string(value, &text) ? buf_take(&text) : NULL;
}

static bool is_typescript(const char *file) {
    return text_ends(file, ".ts") || text_ends(file, ".mts") || text_ends(file, ".cts") ||
           text_ends(file, ".tsx") || text_ends(file, ".jsx");
}

static char *first_present(const struct own_code *code, const char *const *stems,
                           const char *const *endings) {
    for (; *stems != NULL; stems++) {
        for (const char *const *ending = endings; *ending != NULL; ending++) {
            AUTO_FREE char *file = text_format("%s%s", *stems, *ending);
            if (own_code_has(code, file))
                return text_copy(span_of(file));
        }
    }
    return NULL;
}

/* A manifest names what the compiler writes, such as dist/index.js. Its source is run instead, so
 * that an edit needs no build. */
static char *find_node_file(const struct own_code *code, const char *declared) {
    if (declared == NULL)
        return NULL;
    const char *file = declared + (span_starts(span_of(declared), "./") ? strlen("./") : 0);
    const char *inner = strchr(file, '/') != NULL ? strchr(file, '/') + 1 : file;
    const char *dot = strrchr(inner, '.');
    AUTO_FREE char *stem = text_copy(dot != NULL ? span_between(inner, dot) : span_of(inner));
    AUTO_FREE char *in_src = text_format("src/%s", stem);
    bool is_built =
        !is_typescript(file) && (own_code_has(code, "tsconfig.json") || !own_code_has(code, file));
    char *source = is_built ? first_present(code, (const char *[]){in_src, stem, NULL},
                                            (const char *[]){".ts", ".mts", ".cts", ".tsx", NULL})
                            : NULL;
    if (source != NULL)
        return source;
    return first_present(code, (const char *[]){file, NULL}, (const char *[]){"", ".js", NULL});
}

/* The first file that a script such as "node --no-warnings dist/index.js" names. */
static char *find_in_start_script(const struct own_code *code, struct span package) {
    AUTO_FREE char *line = string_of(json_get(json_get(package, "scripts"), "start"));
    struct span word;
    for (struct span rest = span_of(line); text_split(&rest, ' ', &word);) {
        AUTO_FREE char *name = text_copy(word);
        char *file =
            text_ends(name, "js") || is_typescript(name) ? find_node_file(code, name) : NULL;
        if (file != NULL)
            return file;
    }
    return NULL;
}

/* Of an object of programs, the name of the one that is called like the project, or of the only
 * one. *name stays NULL if there is none. */
static int choose_program(struct span programs, struct span project_name, char **name,
                          struct error *err) {
    AUTO_FREE char *project = string_of(project_name);
    const char *slash = project != NULL ? strrchr(project, '/') : NULL;
    const char *wanted = slash != NULL ? slash + 1 : project;
    if (wanted != NULL && json_get(programs, wanted).ptr != NULL) {
        *name = text_copy(span_of(wanted));
        return 0;
    }
    AUTO_BUF struct buf names = {0};
    struct span key = SPAN_NONE;
    struct span only = SPAN_NONE;
    bool has_several = false;
    struct span value;
    for (struct json_cursor at = json_members(programs); json_next_member(&at, &key, &value);) {
        has_several |= only.ptr != NULL && !span_equals(only, value);
        only = value;
        buf_add_str(&names, names.len > 0 ? ", " : "");
        json_string(key, &names);
    }
    if (has_several)
        return error_set(err, "it has several programs; choose with --bin NAME from %.*s",
                         LISTED_MAX_BYTES, buf_str(&names));
    *name = only.ptr != NULL ? string_of(key) : NULL;
    return 0;
}

static int read_package(const struct own_code *code, struct span *package, struct error *err) {
    struct span text = own_code_manifest(code, "package.json");
    *package = SPAN_NONE;
    if (text.ptr != NULL && json_parse(text, package, err) < 0)
        return error_set(err, "its package.json is %s", error_text(err));
    if (text.ptr != NULL && json_type(*package) != JSON_OBJECT)
        return error_set(err, "its package.json has to hold an object");
    return 0;
}

static char *find_node_default(const struct own_code *code, struct span package) {
    static const char *const stems[] = {"server",     "index",       "main",
                                        "src/server", "src/index",   "src/main",
                                        "dist/index", "build/index", NULL};
    static const char *const endings[] = {".ts", ".mts", ".js", ".mjs", ".cjs", NULL};
    AUTO_FREE char *main_file = string_of(json_get(package, "main"));
    char *file = find_in_start_script(code, package);
    if (file == NULL)
        file = find_node_file(code, main_file);
    return file != NULL ? file : first_present(code, stems, endings);
}

/* The file of the program `bin`, or of the folder's usual program if that is NULL. */
static int find_node_program(const struct own_code *code, const char *bin, char **file,
                             struct error *err) {
    struct span package;
    if (read_package(code, &package, err) < 0)
        return -1;
    struct span programs = json_get(package, "bin");
    AUTO_FREE char *usual = NULL;
    if (bin == NULL && choose_program(programs, json_get(package, "name"), &usual, err) < 0)
        return -1;
    const char *name = bin != NULL ? bin : usual;
    AUTO_FREE char *declared = string_of(name != NULL ? json_get(programs, name) : programs);
    *file = find_node_file(code, declared);
    if (*file == NULL && bin == NULL)
        *file = find_node_default(code, package);
    return 0;
}

static bool calls_bun(struct span text) {
    return span_contains(text, "Bun.") || span_contains(text, "\"bun:") ||
           span_contains(text, "'bun:") || span_contains(text, "from \"bun\"") ||
           span_contains(text, "from 'bun'");
}

enum node_runner own_start_runner(const struct source *source, const struct own_code *code) {
    if (code->language != LANGUAGE_NODE)
        return RUNNER_NODE;
    if (strcmp(source->version, "bun") == 0 ||
        (source->version[0] == '\0' && calls_bun(buf_view(&code->start))))
        return RUNNER_BUN;
    if (code->script != NULL)
        return is_typescript(code->script) ? RUNNER_TYPESCRIPT : RUNNER_NODE;
    AUTO_FREE char *file = NULL;
    (void)find_node_program(code, NULL, &file, NULL);
    bool has_typescript =
        own_code_has(code, "tsconfig.json") || (file != NULL && is_typescript(file));
    return has_typescript ? RUNNER_TYPESCRIPT : RUNNER_NODE;
}

struct digest own_start_digest(const struct source *source, const struct own_code *code) {
    struct sha256 hash = sha256_begin();
    AUTO_FREE char *kind = text_format("1 %d %d\n", code->language, own_start_runner(source, code));
    sha256_add(&hash, span_of(kind));
    for (size_t i = 0; i < code->manifest_count; i++) {
        const struct manifest *manifest = &code->manifests[i];
        AUTO_FREE char *heading = text_format("%s %zu\n", manifest->name, manifest->bytes.len);
        sha256_add(&hash, span_of(heading));
        sha256_add(&hash, buf_view(&manifest->bytes));
    }
    return sha256_end(&hash);
}

static void add_interpreter(const struct source *source, const struct own_code *code,
                            struct strv *command) {
    enum node_runner runner = own_start_runner(source, code);
    if (code->language == LANGUAGE_PYTHON)
        strv_add(command, "/opt/server/bin/python");
    else
        strv_add(command, runner == RUNNER_BUN ? "/opt/server/" BUN_STARTER : "node");
    if (runner == RUNNER_TYPESCRIPT)
        strv_add(command, "--import=/opt/server/" TYPESCRIPT_LOADER);
}

static int check_program(const struct own_code *code, const char *path, struct error *err) {
    struct span start = buf_view(&code->start);
    bool is_script = span_starts(start, "#!");
    if (code->script != NULL && !is_script && !span_starts(start, "\177ELF")) {
        if (span_starts(start, "\xcf\xfa\xed\xfe") || span_starts(start, "\xca\xfe\xba\xbe") ||
            span_starts(start, "MZ"))
            return error_set(err, "it is a program for another system, and a box runs Linux; "
                                  "use its Linux build, or its image");
        return error_set(err, "it is no Linux program, and has no #! line; name what runs it, as "
                              "in `--package ruby --bin ruby`");
    }
    return access(path, X_OK) == 0 ? 0 : error_set(err, "it is not executable; use `chmod +x`");
}

/* `file` is absolute, or relative to the folder. */
static int add_file(const struct source *source, const struct own_code *code, const char *file,
                    struct strv *command, struct error *err) {
    AUTO_FREE char *path = path_tidy(code->folder, file);
    AUTO_FREE char *inside = own_code_in_box(code, path);
    struct span interpreter = own_code_interpreter(code);
    if (span_is(interpreter, "sh"))
        strv_add(command, "sh");
    else if (own_code_is_shell_script(code) || text_ends(file, ".sh"))
        strv_add(command, "bash");
    else if (code->language != LANGUAGE_PROGRAM)
        add_interpreter(source, code, command);
    else if (check_program(code, path, err) < 0)
        return -1;
    strv_add(command, inside);
    return 0;
}

/* Each of these three returns 1 if it has added the command, 0 if it has found none, or -1. */

static int add_node_program(const struct source *source, const struct own_code *code,
                            struct strv *command, struct error *err) {
    AUTO_FREE char *file = NULL;
    if (find_node_program(code, source->bin, &file, err) < 0)
        return -1;
    if (file == NULL)
        return 0;
    return add_file(source, code, file, command, err) < 0 ? -1 : 1;
}

/* For a project that declares no program: a usual file, or else a package with a __main__.py. */
static int add_python_default(const struct source *source, const struct own_code *code,
                              struct strv *command, struct error *err) {
    static const char *const places[] = {"src", "."};
    const char *file = own_code_usual_script(code);
    if (file != NULL)
        return add_file(source, code, file, command, err) < 0 ? -1 : 1;
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        AUTO_FREE char *place = path_tidy(code->folder, places[i]);
        AUTO_STRV struct strv names = {0};
        (void)dirs_list(place, "", &names, NULL);
        for (size_t j = 0; j < names.len; j++) {
            AUTO_FREE char *main_file = text_format("%s/%s/__main__.py", place, names.items[j]);
            if (!own_code_has(code, main_file) || span_starts(span_of(names.items[j]), "test"))
                continue;
            add_interpreter(source, code, command);
            strv_add(command, "-m");
            strv_add(command, names.items[j]);
            return 1;
        }
    }
    return 0;
}

static int add_python_program(const struct source *source, const struct own_code *code,
                              struct strv *command, struct error *err) {
    AUTO_BUF struct buf json = {0};
    if (edit_read(SYNTAX_TOML, own_code_manifest(code, "pyproject.toml"), &json, err) < 0)
        return error_wrap(err, "its pyproject.toml");
    struct span project = json_get(buf_view(&json), "project");
    if (project.ptr == NULL)
        project = json_get(json_get(buf_view(&json), "tool"), "poetry");
    if (source->bin != NULL)
        return 0; /* the installer has put the project's programs on the PATH */
    AUTO_FREE char *name = NULL;
    if (choose_program(json_get(project, "scripts"), json_get(project, "name"), &name, err) < 0)
        return -1;
    if (name == NULL)
        return add_python_default(source, code, command, err);
    strv_addf(command, "/opt/server/bin/%s", name);
    return 1;
}

/* --bin names the interpreter, a file in the folder, or a program in the image. */
static int add_named(const struct source *source, const struct own_code *code, struct strv *command,
                     struct error *err) {
    const char *bin = source->bin;
    if (strcmp(bin, "node") == 0 && code->language == LANGUAGE_NODE)
        add_interpreter(source, code, command);
    else if (code->script == NULL && own_code_has(code, bin))
        return add_file(source, code, bin, command, err);
    else
        strv_add(command, bin);
    return 0;
}

static int add_command(const struct source *source, const struct own_code *code,
                       struct strv *command, struct error *err) {
    struct span package;
    if (read_package(code, &package, err) < 0)
        return -1;
    if (code->script != NULL && source->bin == NULL)
        return add_file(source, code, code->script, command, err);
    int found = 0;
    if (code->script == NULL && code->language == LANGUAGE_NODE)
        found = add_node_program(source, code, command, err);
    else if (code->script == NULL && code->language == LANGUAGE_PYTHON)
        found = add_python_program(source, code, command, err);
    if (found != 0)
        return found < 0 ? -1 : 0;
    if (source->bin != NULL)
        return add_named(source, code, command, err);
    if (code->language == LANGUAGE_NODE &&
        (own_code_has(code, "pyproject.toml") || own_code_has(code, "requirements.txt")))
        return error_set(err, "its package.json names no server; if that is in Python, end the "
                              "path in #python, and otherwise add --bin FILE");
    return error_set(err, "nothing there says which file is the server; name that file, as in "
                          "./server.js, or add --bin FILE");
}

int own_start_command(const struct source *source, const struct own_code *code,
                      const struct strv *args, struct strv *command, struct error *err) {
    if (add_command(source, code, command, err) < 0)
        return error_wrap(err, "cannot start %s", source->package);
    AUTO_FREE char *script = code->script != NULL ? own_code_in_box(code, code->script) : NULL;
    if (script != NULL && source->bin != NULL && !strv_has(args, script))
        strv_add(command, script);
    return 0;
}
