#include "cli/command_line.h"

#include "base/text.h"
#include "convert/convert.h"
#include "os/path.h"
#include "os/say.h"

/* Whether an operand of `call` is a tool's arguments: no tool has such a name. */
static bool is_meant_as_arguments(const char *operand) {
    return strcmp(operand, "-") == 0 || strpbrk(operand, "{[\"' =") != NULL;
}

bool command_line_is_given(const struct invocation *call) {
    const struct verb *verb = call->verb;
    size_t count = call->operands.len;
    if (!verb->takes_line || call->overrides.words.len == 0)
        return false;
    if (verb == &verb_config)
        return count == 0 && call->file == NULL;
    if (verb == &verb_call && count >= 2)
        return is_meant_as_arguments(call->operands.items[1]);
    return count + 1 == verb->min_operands;
}

int command_line_find_read_only(const struct invocation *call, bool *is_read_only,
                                struct error *err) {
    const struct layer *flags = &call->overrides.flags;
    AUTO_SPECSET struct specset specset = {0};
    if (layer_find(flags, "policy") == NULL)
        return 0;
    if (invocation_specset(call, &specset, err) < 0)
        return -1;
    for (size_t i = 0; i < flags->len; i++) {
        if (strcmp(flags->items[i].option->key, "policy") != 0)
            continue;
        const struct entry *policy =
            specset_require(&specset, ENTRY_POLICY, flags->items[i].text, err);
        AUTO_SPEC struct spec spec = {0};
        if (policy == NULL || resolve_policy(policy, &spec, err) < 0)
            return -1;
        *is_read_only |= spec.read_only;
    }
    return 0;
}

/* The user's options come last, and of an option with one value only theirs is kept. */
static int merge_options(struct invocation *call, const struct layer *converted,
                         struct error *err) {
    struct layer *own = &call->overrides.flags;
    AUTO(layer_free) struct layer merged = {0};
    for (size_t i = 0; i < converted->len + own->len; i++) {
        bool is_own = i >= converted->len;
        const struct choice *choice =
            is_own ? &own->items[i - converted->len] : &converted->items[i];
        if (!is_own && choice->option->shape == SHAPE_ONE &&
            layer_find(own, choice->option->key) != NULL)
            continue;
        if (layer_add(&merged, choice->option, choice->text, choice->origin, choice->base, err) < 0)
            return -1;
    }
    struct layer replaced = *own;
    *own = merged;
    merged = replaced;
    return 0;
}

/* From here on they are secrets like any other that comes from our environment. */
static int take_secrets(struct invocation *call, const struct strv *moved, struct error *err) {
    for (size_t i = 0; i < moved->len; i++) {
        AUTO_FREE char *name = text_copy(text_before(moved->items[i], "="));
        if (setenv(name, moved->items[i] + strlen(name) + 1, 1) < 0)
            return error_errno(err, "cannot set %s", name);
    }
    strv_add_all(&call->moved, moved);
    return 0;
}

static void put_server_first(struct invocation *call, const char *server) {
    struct strv operands = {0};
    strv_add(&operands, server);
    strv_add_all(&operands, &call->operands);
    strv_free(&call->operands);
    call->operands = operands;
}

static int convert(const struct invocation *call, struct conversion *conversion,
                   struct error *err) {
    /* It may be gone, which matters only to a line that has a relative path. */
    AUTO_FREE char *folder = path_absolute(NULL, ".", NULL);
    const char *scope = invocation_flag(call, "scope");
    struct command_line line = {.argv = &call->overrides.words,
                                .folder = folder,
                                .project = folder,
                                .is_shared = folder != NULL && span_is(span_of(scope), "project"),
                                .options = &call->overrides.flags};
    if (command_line_find_read_only(call, &line.is_read_only, err) < 0)
        return -1;
    if (convert_line(&line, conversion, err) < 0)
        return error_wrap(err, "cannot box that command line");
    if (line.is_shared && conversion->moved.len > 0)
        return error_set(err,
                         "%.*s looks like a secret, and this file gets committed; use --secret",
                         SPAN_ARG(text_before(conversion->moved.items[0], "=")));
    return 0;
}

int command_line_convert(struct invocation *call, struct error *err) {
    AUTO_CONVERSION struct conversion conversion = {0};
    if (call->overrides.exec)
        return error_set(err,
                         "--exec runs a command in a server's box, so name the SERVER before --");
    if (convert(call, &conversion, err) < 0)
        return -1;
    if (take_secrets(call, &conversion.moved, err) < 0)
        return -1;
    if (merge_options(call, &conversion.overrides.flags, err) < 0)
        return -1;
    put_server_first(call, conversion.source.text);
    strv_free(&call->overrides.words);
    strv_add_all(&call->overrides.words, &conversion.overrides.words);
    say_each(&conversion.notes);
    return 0;
}
