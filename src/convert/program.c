/* A program that the converter has no reader for: it is the server itself, or it runs a file. */
#include "convert/reading.h"

#include "base/text.h"
#include "os/path.h"
#include "os/program.h"
#include "spec/own_code.h"

/* The box gets these from Debian, as the host's own need libraries that it would not have. */
static const struct interpreter {
    const char *name;
    const char *package;
} interpreters[] = {
    {"php", "php-cli"},
    {"ruby", "ruby"},
    {"perl", "perl"},
    {"java", "default-jre-headless"},
};

static const struct interpreter *find_interpreter(struct span name) {
    for (size_t i = 0; i < COUNT_OF(interpreters); i++)
        if (span_is(name, interpreters[i].name))
            return &interpreters[i];
    return NULL;
}

static int set_interpreter(struct reading *reading, const struct interpreter *interpreter,
                           struct error *err) {
    if (conversion_set(reading->conversion, "packages", interpreter->package, err) < 0)
        return -1;
    return set_program(reading, interpreter->name, err);
}

/* The first word that is no flag is the server's file. */
static int read_interpreted(struct reading *reading, const struct interpreter *interpreter,
                            char *const *args, struct error *err) {
    for (; *args != NULL && (*args)[0] == '-'; args++)
        strv_add(&reading->conversion->overrides.words, *args);
    if (*args == NULL)
        return error_set(err, "it does not say what %s is to run", reading->program);
    if (set_own_code(reading, args[0], NULL, err) < 0 || add_own_script(reading, err) < 0)
        return -1;
    add_arguments(reading, args + 1);
    return set_interpreter(reading, interpreter, err);
}

static char *find_program(const struct reading *reading, struct error *err) {
    const char *word = reading->program;
    /* A client that starts a program by this name has a shell do it. */
    if (span_starts(span_of(word), "$HOME/")) {
        AUTO_FREE char *typed = text_format("~%s", word + strlen("$HOME"));
        return path_absolute("/", typed, err);
    }
    if (strchr(word, '/') != NULL || is_filled_in(&reading->line, word))
        return convert_path(&reading->line, word, err);
    char *path =
        program_find(word, (const char *[]){"~/.local/bin", "~/go/bin", "~/.cargo/bin", NULL});
    if (path == NULL && names_a_file(&reading->line, word))
        error_format(err, "it runs '%.200s', which is not on the PATH; write ./%.200s", word, word);
    else if (path == NULL)
        error_format(err, "it runs '%.200s', which is not on the PATH", word);
    return path;
}

/* Returns 1 if the file only starts something else, which has now been read; 0 if not; or -1. */
static int read_starter(struct reading *reading, const char *path, char *const *args,
                        struct error *err) {
    int found = read_python_program(reading, path, err);
    if (found > 0)
        add_arguments(reading, args);
    if (found != 0)
        return found;
    AUTO_OWN_CODE struct own_code code = {0};
    struct source source = {0};
    AUTO_FREE char *text = text_format("dir:%s", path);
    if (source_parse(text, "/", &source, NULL) < 0 || own_code_read(&source, &code, NULL) < 0)
        return 0;
    const struct interpreter *interpreter = find_interpreter(own_code_interpreter(&code));
    if (interpreter != NULL)
        return set_interpreter(reading, interpreter, err);
    if (!own_code_is_shell_script(&code))
        return 0;
    struct error cause;
    if (read_wrapper_script(reading, path, args, &cause) == 0)
        return 1;
    return cause.kind == ERROR_UNSUPPORTED ? 0 : error_copy(err, &cause);
}

int read_program(struct reading *reading, char *const *args, struct error *err) {
    const char *slash = strrchr(reading->program, '/');
    const struct interpreter *interpreter =
        find_interpreter(span_of(slash != NULL ? slash + 1 : reading->program));
    if (interpreter != NULL)
        return read_interpreted(reading, interpreter, args, err);
    AUTO_FREE char *path = find_program(reading, err);
    int found = path != NULL ? read_starter(reading, path, args, err) : -1;
    if (found != 0)
        return found < 0 ? -1 : 0;
    add_arguments(reading, args);
    return set_own_code(reading, path, NULL, err);
}
