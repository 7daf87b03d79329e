#include "clients/convert_runner.h"

#include "base/text.h"

struct runner_flag {
    const char *names; /* each between spaces */
    bool takes_value;
    /* NULL if a box makes it needless. */
    int (*apply)(struct conversion *conversion, const char *value, struct error *err);
};

static int set_source(struct conversion *conversion, const char *prefix, const char *text,
                      struct error *err) {
    if (conversion->source.text[0] != '\0')
        return error_set(err, "it installs several packages");
    AUTO_FREE char *spelled = text_format("%s:%s", prefix, text);
    return source_parse(spelled, "/", &conversion->source, err);
}

static int set_npm(struct conversion *conversion, const char *value, struct error *err) {
    return set_source(conversion, "npm", value, err);
}

static int set_pypi(struct conversion *conversion, const char *value, struct error *err) {
    return set_source(conversion, "pypi", value, err);
}

static int set_image(struct conversion *conversion, const char *value, struct error *err) {
    return set_source(conversion, "image", value, err);
}

static int set_bin(struct conversion *conversion, const char *value, struct error *err) {
    return conversion_set(conversion, "bin", value, err);
}

static int set_memory(struct conversion *conversion, const char *value, struct error *err) {
    return conversion_set(conversion, "limits.memory", value, err);
}

static int set_cpus(struct conversion *conversion, const char *value, struct error *err) {
    return conversion_set(conversion, "limits.cpus", value, err);
}

static int set_network(struct conversion *conversion, const char *value, struct error *err) {
    if (strcmp(value, "none") == 0)
        return conversion_set(conversion, "network", value, err);
    strv_addf(&conversion->notes, "it leaves the Docker network '%s'", value);
    return 0;
}

static int add_variable(struct conversion *conversion, const char *value, struct error *err) {
    size_t name_len = strcspn(value, "=");
    const char *own = NULL;
    for (size_t i = 0; i < conversion->old.env.len; i++) {
        const char *set = conversion->old.env.items[i];
        own = strncmp(set, value, name_len) == 0 && set[name_len] == '=' ? set : own;
    }
    if (value[name_len] == '\0') {
        strv_add(&conversion->variables, own != NULL ? own : value);
    } else if (!looks_secret(value)) {
        return conversion_set(conversion, "env", value, err);
    } else if (own != NULL && strcmp(own, value) != 0) {
        return error_set(err, "it sets %.*s twice, differently", (int)name_len, value);
    } else {
        strv_add(&conversion->variables, value);
        if (own == NULL)
            strv_add(&conversion->moved, value);
    }
    return 0;
}

static int add_bind(struct conversion *conversion, struct span source, struct span target,
                    bool is_read_only, struct error *err) {
    if (!span_starts(source, "/") && !span_starts(source, "./") && !span_starts(source, "$"))
        return error_set(err, "it uses the Docker volume '%.*s', which a box cannot mount",
                         SPAN_ARG(source));
    if (!span_starts(target, "/") || span_find(target, ':') != NULL)
        return error_set(err, "its mount of %.*s has an unknown form", SPAN_ARG(source));
    AUTO_FREE char *text =
        text_format("%.*s:%.*s:%s", SPAN_ARG(source), SPAN_ARG(target), is_read_only ? "ro" : "rw");
    return conversion_set(conversion, "mounts", text, err);
}

static int add_volume(struct conversion *conversion, const char *value, struct error *err) {
    struct span rest = span_of(value);
    struct span source = SPAN_NONE;
    struct span target = SPAN_NONE;
    text_split(&rest, ':', &source);
    if (!text_split(&rest, ':', &target))
        return error_set(err, "it uses a Docker volume, which a box cannot mount");
    bool is_read_only = false;
    for (struct span option; text_split(&rest, ',', &option);)
        is_read_only |= span_is(option, "ro");
    return add_bind(conversion, source, target, is_read_only, err);
}

static int add_mount(struct conversion *conversion, const char *value, struct error *err) {
    struct span source = SPAN_NONE;
    struct span target = SPAN_NONE;
    bool is_read_only = false;
    struct span field;
    for (struct span rest = span_of(value); text_split(&rest, ',', &field);) {
        struct span name = SPAN_NONE;
        text_split(&field, '=', &name);
        if (span_is(name, "src") || span_is(name, "source"))
            source = field;
        else if (span_is(name, "dst") || span_is(name, "target") || span_is(name, "destination"))
            target = field;
        else if (span_is(name, "ro") || span_is(name, "readonly"))
            is_read_only = !span_is(field, "false") && !span_is(field, "0");
        else if (!span_is(name, "consistency") &&
                 !(span_is(name, "type") && span_is(field, "bind")))
            return error_set(err, "its --mount is not a plain bind mount");
    }
    return add_bind(conversion, source, target, is_read_only, err);
}

static const struct runner_flag npx_flags[] = {
    {" -y --yes -q --quiet -s --silent --prefer-online --prefer-offline ", false, NULL},
    {" -p --package ", true, set_npm},
    {0},
};

static const struct runner_flag uvx_flags[] = {
    {" -q --quiet --refresh --isolated --no-cache --no-progress ", false, NULL},
    {" --from ", true, set_pypi},
    {0},
};

static const struct runner_flag docker_flags[] = {
    {" -i -t -it -ti -q --interactive --tty --rm --init --quiet --read-only ", false, NULL},
    {" --name --pull --cap-drop --security-opt --label -l --log-driver ", true, NULL},
    {" -e --env ", true, add_variable},
    {" -v --volume ", true, add_volume},
    {" --mount ", true, add_mount},
    {" --entrypoint ", true, set_bin},
    {" --network --net ", true, set_network},
    {" -m --memory ", true, set_memory},
    {" --cpus ", true, set_cpus},
    {0},
};

static const struct runner {
    const char *program;
    const char *verb;
    const struct runner_flag *flags;
    int (*set_source)(struct conversion *conversion, const char *value, struct error *err);
} runners[] = {
    {"npx", NULL, npx_flags, set_npm},          {"bunx", NULL, npx_flags, set_npm},
    {"pnpm", "dlx", npx_flags, set_npm},        {"uvx", NULL, uvx_flags, set_pypi},
    {"docker", "run", docker_flags, set_image}, {"podman", "run", docker_flags, set_image},
};

/* Takes one flag, and its value, off `args`. */
static int take_flag(struct conversion *conversion, const struct runner *runner, char *const **args,
                     struct error *err) {
    const char *arg = *(*args)++;
    int name_len = (int)strcspn(arg, "= ");
    AUTO_FREE char *name = text_format(" %.*s ", name_len, arg);
    const struct runner_flag *flag = runner->flags;
    while (flag->names != NULL && strstr(flag->names, name) == NULL)
        flag++;
    if (flag->names == NULL || arg[name_len] == ' ')
        return error_set(err, "a box has nothing like %s's %.*s", runner->program,
                         arg[1] == '-' ? name_len : 2, arg);
    if (flag->takes_value && arg[name_len] == '\0' && **args == NULL)
        return error_set(err, "its %s lacks a value", arg);
    const char *value = arg[name_len] == '=' ? arg + name_len + 1
                        : flag->takes_value  ? *(*args)++
                                             : NULL;
    return flag->apply != NULL ? flag->apply(conversion, value, err) : 0;
}

static int read_args(struct conversion *conversion, const struct runner *runner, char *const *args,
                     struct error *err) {
    while (*args != NULL && (*args)[0] == '-' && strcmp(*args, "--") != 0)
        if (take_flag(conversion, runner, &args, err) < 0)
            return -1;
    args += *args != NULL && strcmp(*args, "--") == 0;
    if (*args == NULL)
        return error_set(err, "it does not say what %s is to run", runner->program);
    /* If a flag has named the package, the first word is one of its programs. */
    bool has_source = conversion->source.text[0] != '\0';
    if ((has_source ? set_bin : runner->set_source)(conversion, *args, err) < 0)
        return -1;
    while (*++args != NULL)
        strv_add(&conversion->overrides.words, *args);
    if (runner->flags != docker_flags) {
        strv_add_all(&conversion->variables, &conversion->old.env);
        strv_add_all(&conversion->variables, &conversion->old.forwarded);
    }
    return 0;
}

int convert_runner(struct conversion *conversion, struct error *err) {
    char *const *argv = conversion->old.argv.items;
    const char *slash = strrchr(argv[0], '/');
    for (size_t i = 0; i < COUNT_OF(runners); i++) {
        const char *verb = runners[i].verb;
        if (strcmp(slash != NULL ? slash + 1 : argv[0], runners[i].program) == 0 &&
            (verb == NULL || span_is(span_of(argv[1]), verb)))
            return read_args(conversion, &runners[i], argv + 1 + (verb != NULL), err);
    }
    return error_set(err, "it runs '%.*s', not npx, uvx or `docker run`",
                     (int)strcspn(argv[0], " "), argv[0]);
}
