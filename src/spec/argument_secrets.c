#include "spec/argument_secrets.h"

#include <ctype.h>

#include "base/secret_mark.h"
#include "base/text.h"
#include "os/say.h"
#include "spec/redact_args.h"

#define WARNINGS_MAX 8

static void list_words(const struct spec *spec, struct strv *words) {
    strv_add_all(words, &spec->command);
    strv_add_all(words, &spec->args);
}

int argument_secrets_check(const struct spec *spec, struct error *err) {
    AUTO_STRV struct strv words = {0};
    list_words(spec, &words);
    for (size_t i = 0; i < words.len; i++)
        for (struct span rest = span_of(words.items[i]), name; secret_mark_next(&rest, &name);)
            if (!secret_refs_have_name(&spec->secrets, name))
                return error_set(err,
                                 "[secret:%.*s] in the arguments of %s names no secret; add "
                                 "--secret %.*s, or list it under `secrets`",
                                 SPAN_ARG(name), spec->label, SPAN_ARG(name));
    return 0;
}

static struct span take_name(const char *text) {
    size_t len = 0;
    while (isalpha((unsigned char)text[len]) || text[len] == '_' ||
           (len > 0 && isdigit((unsigned char)text[len])))
        len++;
    return (struct span){text, len};
}

/* The name in ${NAME}, ${NAME:-...} or ${env:NAME}. A bare $NAME counts only if it looks like a
 * secret's, as a dollar sign is common in patterns and passwords. Empty if there is none. */
static struct span variable_at(const struct spec *spec, const char *dollar) {
    if (dollar[1] != '{') {
        struct span name = take_name(dollar + 1);
        bool is_secret = secret_refs_have_name(&spec->secrets, name) || redact_name_is_secret(name);
        return is_secret ? name : SPAN_NONE;
    }
    const char *inside = dollar + strlen("${");
    struct span name =
        take_name(span_starts(span_of(inside), "env:") ? inside + strlen("env:") : inside);
    return *span_end(name) == '}' || *span_end(name) == ':' ? name : SPAN_NONE;
}

/* The script after a shell's -c is expanded by that shell. */
static bool is_script(const struct strv *words, size_t index) {
    const char *flag = index > 0 ? words->items[index - 1] : "";
    return strcmp(flag, "-c") == 0 || strcmp(flag, "-lc") == 0 || strcmp(flag, "-ec") == 0;
}

static void find_variables(const struct spec *spec, const char *word, struct strv *names) {
    for (; names->len < WARNINGS_MAX && (word = strchr(word, '$')) != NULL; word++) {
        struct span name = variable_at(spec, word);
        AUTO_FREE char *copy = name.len > 0 ? text_copy(name) : NULL;
        if (copy != NULL && !strv_has(names, copy))
            strv_add(names, copy);
    }
}

void argument_secrets_warn(const struct spec *spec) {
    AUTO_STRV struct strv words = {0};
    AUTO_STRV struct strv names = {0};
    if (!spec->is_command)
        list_words(spec, &words);
    for (size_t i = 0; i < words.len; i++)
        if (!is_script(&words, i))
            find_variables(spec, words.items[i], &names);
    for (size_t i = 0; i < names.len; i++) {
        const char *name = names.items[i];
        bool is_secret = secret_refs_have_name(&spec->secrets, span_of(name));
        say("warning: ${%s} in the arguments of %s is passed as it is; for its value, write "
            "[secret:%s]%s",
            name, spec->label, name,
            is_secret ? "" : ", and name it with --secret or under `secrets`");
    }
}
