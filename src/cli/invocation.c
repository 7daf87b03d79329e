/* Flags are never abbreviated: a short form that works today would clash with a later flag. */
#include "cli/verb.h"

#include <stdio.h>

#include "base/text.h"
#include "cli/command_line.h"
#include "convert/conversion.h"
#include "lock/enforce.h"
#include "os/say.h"
#include "os/settings.h"
#include "run/serve.h"
#include "spec/options.h"
#include "trust/trust.h"

#define FLAG_MAX_BYTES 64

const struct flag flag_file = {"file", "FILE", "Use a project's spec, in place of servers.yaml",
                               'f'};

/* One flag as typed: --name, --name=value, -x or -xvalue. */
struct typed {
    char name[FLAG_MAX_BYTES]; /* with its dashes */
    const char *value;         /* NULL if none was attached */
    char *const **rest;        /* the arguments that follow */
};

static bool is_typed_as(const struct typed *typed, const char *name, char letter) {
    if (typed->name[1] != '-')
        return typed->name[1] == letter;
    return name != NULL && strcmp(typed->name + 2, name) == 0;
}

static int take_value(struct typed *typed, const char *value_name, const char *switch_text,
                      struct error *err) {
    if (value_name == NULL && typed->value != NULL)
        return error_set(err, "%s takes no value", typed->name);
    if (value_name == NULL)
        typed->value = switch_text;
    else if (typed->value == NULL && **typed->rest != NULL && strncmp(**typed->rest, "--", 2) != 0)
        typed->value = *(*typed->rest)++;
    if (typed->value == NULL)
        return error_set(err, "%s needs a value: %s %s", typed->name, typed->name, value_name);
    return 0;
}

/* Whether the word in SERVER's place starts a command line, as in `mcp-box run npx -y PKG`. */
static bool lacks_dashes(const struct invocation *call) {
    static const char *const programs[] = {"npx", "bunx", "uvx", "uv", "node", "python", "python3"};
    for (size_t i = 0; call->verb->takes_options && i < COUNT_OF(programs); i++)
        if (call->operands.len > 0 && strcmp(call->operands.items[0], programs[i]) == 0)
            return true;
    return false;
}

static int ask_for_dashes(const struct invocation *call, const char *fault, const char *word,
                          struct error *err) {
    return error_set(err, "%s '%s'; a command line goes after --, as in `-- %s ...`", fault, word,
                     call->operands.items[0]);
}

static int unknown_flag(const struct invocation *call, const struct typed *typed,
                        struct error *err) {
    const struct verb *verb = call->verb;
    struct suggestion near = {.word = typed->name + strspn(typed->name, "-")};
    for (size_t i = 0; i < VERB_FLAGS_MAX && verb->flags[i].name != NULL; i++)
        suggestion_consider(&near, verb->flags[i].name);
    for (size_t i = 0; verb->takes_http && i < ENDPOINT_FLAG_COUNT; i++)
        suggestion_consider(&near, endpoint_flags[i].name);
    for (size_t i = 0; i < option_count; i++)
        if (verb_takes_option(verb, &options[i]))
            suggestion_consider(&near, options[i].flag);
    if (near.best != NULL)
        return error_set(err, "unknown flag %s; did you mean --%s?", typed->name, near.best);
    if (lacks_dashes(call))
        return ask_for_dashes(call, "unknown flag", typed->name, err);
    if (verb->takes_options && is_typed_as(typed, "volume", 'v'))
        return error_set(err,
                         "unknown flag %s; for a folder, write --mount SRC:DST:rw, and put the "
                         "server's own flags after --",
                         typed->name);
    return error_set(err, "unknown flag %s%s", typed->name,
                     verb->takes_options ? "; put the server's own flags after --" : "");
}

static int take_option(struct invocation *call, const struct option *option, struct typed *typed,
                       struct error *err) {
    char origin[FLAG_MAX_BYTES];
    snprintf(origin, sizeof origin, "--%s", option->flag);
    if (take_value(typed, option->value, "true", err) < 0)
        return -1;
    const struct choice *earlier = layer_find(&call->overrides.flags, option->key);
    if (option->shape == SHAPE_ONE && earlier != NULL && strcmp(earlier->text, typed->value) != 0)
        return error_set(err, "%s is given twice; keep one", origin);
    return layer_add(&call->overrides.flags, option, typed->value, origin, NULL, err);
}

static int take_file(struct invocation *call, struct typed *typed, struct error *err) {
    if (call->file != NULL)
        return error_set(err, "%s is given twice; keep one", typed->name);
    int result = take_value(typed, flag_file.value, NULL, err);
    call->file = typed->value;
    return result;
}

static int take_own_flag(struct invocation *call, size_t index, struct typed *typed,
                         struct error *err) {
    const char *earlier = call->flag_values[index];
    if (take_value(typed, call->verb->flags[index].value, "", err) < 0)
        return -1;
    if (call->verb->refuses_repeats && earlier != NULL && strcmp(earlier, typed->value) != 0)
        return error_set(err, "%s is given twice; keep one", typed->name);
    call->flag_values[index] = typed->value;
    return 0;
}

static int take_flag(struct invocation *call, struct typed *typed, struct error *err) {
    const struct verb *verb = call->verb;
    if (is_typed_as(typed, "help", 'h')) {
        call->wants_help = true;
        return 0;
    }
    for (size_t i = 0; i < VERB_FLAGS_MAX && verb->flags[i].name != NULL; i++)
        if (is_typed_as(typed, verb->flags[i].name, verb->flags[i].letter))
            return take_own_flag(call, i, typed, err);
    if ((verb->takes_options || verb->takes_file) &&
        is_typed_as(typed, flag_file.name, flag_file.letter))
        return take_file(call, typed, err);
    if (verb->takes_options && is_typed_as(typed, "exec", 0)) {
        call->overrides.exec = true;
        return take_value(typed, NULL, "", err);
    }
    if (verb == &verb_run && is_typed_as(typed, FLAG_LAZY_BY_DEFAULT, 0)) {
        call->overrides.is_behind_gateway = true;
        return take_value(typed, NULL, "", err);
    }
    for (size_t i = 0; i < option_count; i++)
        if (verb_takes_option(verb, &options[i]) &&
            is_typed_as(typed, options[i].flag, options[i].letter))
            return take_option(call, &options[i], typed, err);
    return unknown_flag(call, typed, err);
}

/* Returns 1 if it is one of the endpoint's flags, 0 if it is not, or -1. */
static int take_http_flag(struct invocation *call, struct typed *typed, struct error *err) {
    for (enum endpoint_flag flag = 0; call->verb->takes_http && flag < ENDPOINT_FLAG_COUNT;
         flag++) {
        if (!is_typed_as(typed, endpoint_flags[flag].name, 0))
            continue;
        if (take_value(typed, endpoint_flags[flag].value, "", err) < 0)
            return -1;
        return endpoint_options_add(&call->http, flag, typed->value, err) < 0 ? -1 : 1;
    }
    return 0;
}

static struct typed read_flag(const char *arg, char *const **rest) {
    struct typed typed = {.rest = rest};
    size_t len = arg[1] == '-' ? strcspn(arg, "=") : 2;
    snprintf(typed.name, sizeof typed.name, "%.*s", (int)min_size(len, FLAG_MAX_BYTES), arg);
    if (arg[len] != '\0')
        typed.value = arg + len + (arg[len] == '=');
    return typed;
}

static int check_operands(const struct invocation *call, struct error *err) {
    const struct verb *verb = call->verb;
    if (call->has_line)
        return 0;
    if (call->operands.len == 0 && call->overrides.words.len > 0 && verb == &verb_call)
        return error_set(err, "call needs TOOL and its arguments before the -- of a command line");
    if (call->operands.len < verb->min_operands)
        return error_set(err, "%s needs %s", verb->name, verb->operands);
    if (call->operands.len > verb->max_operands && lacks_dashes(call))
        return ask_for_dashes(call, "unexpected", call->operands.items[verb->max_operands], err);
    if (call->operands.len > verb->max_operands)
        return error_set(err, "unexpected '%s'%s", call->operands.items[verb->max_operands],
                         verb->takes_options ? "; put a command or the server's arguments after --"
                                             : "");
    return 0;
}

/* Takes an operand, or a flag with its value, off `*args`. */
static int take_argument(struct invocation *call, char *const **args, struct error *err) {
    char *const *first = (*args)++;
    if ((*first)[0] != '-' || (*first)[1] == '\0') {
        strv_add(&call->operands, *first);
    } else {
        struct typed typed = read_flag(*first, args);
        int taken = take_http_flag(call, &typed, err);
        if (taken != 0)
            return taken < 0 ? -1 : 0;
        if (take_flag(call, &typed, err) < 0)
            return -1;
    }
    for (; first < *args; first++)
        strv_add(&call->stdio_words, *first);
    return 0;
}

/* The setting reaches every server that names no launcher, also in the copies that we start. */
static int take_launcher_flag(const struct invocation *call, struct error *err) {
    const char *text = invocation_flag(call, "launcher");
    if (text == NULL)
        return 0;
    if (launcher_choice_parse(text, &(struct launcher_choice){0}, err) < 0)
        return error_wrap(err, "--launcher");
    return setenv(setting_name(SETTING_LAUNCHER), text, 1) < 0 ? error_no_memory(err) : 0;
}

int invocation_parse(struct invocation *call, const struct verb *verb, char *const *args,
                     struct error *err) {
    *call = (struct invocation){.verb = verb, .overrides.starts_no_server = verb->starts_no_server};
    strv_add(&call->stdio_words, verb->name);
    while (*args != NULL && strcmp(*args, "--") != 0)
        if (take_argument(call, &args, err) < 0)
            return -1;
    for (char *const *word = args; *word != NULL; word++)
        strv_add(&call->stdio_words, *word);
    for (args += *args != NULL; *args != NULL; args++)
        strv_add(verb->takes_options ? &call->overrides.words : &call->operands, *args);
    call->has_line = command_line_is_given(call);
    if (call->wants_help)
        return 0;
    if (check_operands(call, err) < 0)
        return -1;
    return take_launcher_flag(call, err) < 0 ? -1 : endpoint_options_check(&call->http, err);
}

void invocation_free(struct invocation *call) {
    strv_free(&call->operands);
    texts_wipe(&call->moved);
    strv_free(&call->overrides.words);
    layer_free(&call->overrides.flags);
    endpoint_options_free(&call->http);
    strv_free(&call->stdio_words);
}

bool invocation_has_http(const struct invocation *call) {
    return endpoint_option(&call->http, ENDPOINT_HTTP) != NULL;
}

const char *invocation_flag(const struct invocation *call, const char *name) {
    for (size_t i = 0; i < VERB_FLAGS_MAX && call->verb->flags[i].name != NULL; i++)
        if (strcmp(call->verb->flags[i].name, name) == 0)
            return call->flag_values[i];
    return NULL;
}

const char *invocation_launcher(const struct invocation *call) {
    const struct choice *option = layer_find(&call->overrides.flags, "launcher");
    return option != NULL ? option->text : invocation_flag(call, "launcher");
}

int invocation_specset(const struct invocation *call, struct specset *specset, struct error *err) {
    return trust_load_specset(specset, call->file, err);
}

int invocation_spec(const struct invocation *call, const char *server, struct spec *spec,
                    struct error *err) {
    AUTO_SPECSET struct specset specset = {0};
    if (invocation_specset(call, &specset, err) < 0)
        return -1;
    return lock_resolve(&specset, server, &call->overrides, spec, err);
}

int invocation_misuse(const struct verb *verb, const char *format, ...) {
    AUTO_BUF struct buf text = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    say("%s (see `mcp-box help %s`)", buf_str(&text), verb->name);
    return verb->failure_status != 0 ? verb->failure_status : EXIT_USAGE;
}
