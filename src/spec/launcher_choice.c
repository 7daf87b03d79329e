#include "spec/launcher_choice.h"

#include "base/alphabet.h"
#include "base/text.h"
#include "os/settings.h"

const char *launcher_kind_name(enum launcher_kind kind) {
    return kind == LAUNCHER_KUBERNETES ? "kubernetes" : "docker";
}

static bool is_namespace(const char *name) {
    return strlen(name) <= NAMESPACE_MAX_BYTES && is_word(span_of(name), LOWER DIGITS "-") &&
           !text_ends(name, "-");
}

int launcher_choice_parse(const char *text, struct launcher_choice *choice, struct error *err) {
    struct span kind = text_before(text, ":");
    bool has_namespace = text[kind.len] == ':';
    const char *namespace = has_namespace ? text + kind.len + 1 : "";
    bool is_cluster = span_is(kind, launcher_kind_name(LAUNCHER_KUBERNETES));
    if (!is_cluster && strcmp(text, launcher_kind_name(LAUNCHER_DOCKER)) != 0)
        return error_set(err,
                         "'%.100s' is not a launcher; write docker (which also drives Podman), "
                         "kubernetes or kubernetes:NAMESPACE",
                         text);
    if (has_namespace && !is_namespace(namespace))
        return error_set(err,
                         "'%.100s' is not a namespace's name; write up to %d small letters, digits "
                         "and hyphens, with no hyphen at either end",
                         namespace, NAMESPACE_MAX_BYTES);
    choice->kind = is_cluster ? LAUNCHER_KUBERNETES : LAUNCHER_DOCKER;
    memcpy(choice->namespace, namespace, strlen(namespace) + 1);
    return 0;
}

int launcher_choice_default(struct launcher_choice *choice, struct error *err) {
    *choice = (struct launcher_choice){0};
    if (launcher_choice_parse(setting_text(SETTING_LAUNCHER), choice, err) < 0)
        return error_wrap(err, "%s", setting_name(SETTING_LAUNCHER));
    return 0;
}

void launcher_choice_put(struct buf *out, const struct launcher_choice *choice) {
    buf_add_str(out, launcher_kind_name(choice->kind));
    if (choice->namespace[0] != '\0')
        buf_printf(out, ":%s", choice->namespace);
}

bool launcher_choice_equals(const struct launcher_choice *a, const struct launcher_choice *b) {
    return a->kind == b->kind && strcmp(a->namespace, b->namespace) == 0;
}
