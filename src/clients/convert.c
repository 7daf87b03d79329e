/* What a server's arguments and variables need inside a box. */
#include "clients/convert.h"

#include <ctype.h>
#include <strings.h>
#include <unistd.h>

#include "base/secret_match.h"
#include "base/text.h"
#include "clients/convert_runner.h"
#include "os/env.h"
#include "os/path.h"
#include "spec/options.h"

static bool starts_with_any(const char *text, const char *const *prefixes) {
    while (*prefixes != NULL && !span_starts(span_of(text), *prefixes))
        prefixes++;
    return *prefixes != NULL;
}

/* The entry's variables stay where they are, so from now on mcp-box is started with them. */
static int check_variable(const struct target *target, const char *variable, struct error *err) {
    static const char *const steering[] = {"MCP_BOX_", "XDG_",  "DOCKER_",  "HOME=", "SUDO_",
                                           "LD_",      "DYLD_", "OPENSSL_", NULL};
    /* A project's file may be a stranger's. These choose where a box's traffic goes, whom it
     * trusts, and what our libraries and the programs that we start load or write. */
    static const char *const not_from_a_project[] = {
        "PATH=",       "TMPDIR=",     "HTTP_PROXY=", "HTTPS_PROXY=", "ALL_PROXY=",
        "NO_PROXY=",   "SSL",         "CURL_",       "GNUTLS_",      "NIX_",
        "GIT_",        "GCONV_PATH=", "LOCPATH=",    "GLIBC_",       "KRB5",
        "GSS_",        "HOSTALIASES", "BASH_",       "NODE_OPTIONS", "PYTHONP",
        "PYTHONHOME=", NULL};
    /* These choose another package index, where a package of the same name may be anybody's. */
    static const char *const registries[] = {"NPM_CONFIG_REGISTRY=",
                                             "NPM_CONFIG_@",
                                             "NPM_CONFIG_USERCONFIG=",
                                             "BUN_CONFIG_REGISTRY=",
                                             "PIP_INDEX_URL=",
                                             "UV_INDEX",
                                             "UV_DEFAULT_INDEX=",
                                             "UV_EXTRA_INDEX",
                                             "UV_FIND_LINKS=",
                                             "UV_CONFIG_FILE=",
                                             NULL};
    int name_len = (int)strcspn(variable, "=");
    char upper[32] = {0};
    for (size_t i = 0; i + 1 < sizeof upper && variable[i] != '\0'; i++)
        upper[i] = (char)toupper((unsigned char)variable[i]);
    if (starts_with_any(upper, registries))
        return error_set(err, "it sets %.*s, so its package may not be the one that we would get",
                         name_len, variable);
    if (starts_with_any(variable, steering) ||
        (target->scope == SCOPE_PROJECT && starts_with_any(upper, not_from_a_project)))
        return error_set(err, "it sets %.*s, which would act on mcp-box itself", name_len,
                         variable);
    return 0;
}

static int check_variables(const struct conversion *conversion, const struct target *target,
                           struct error *err) {
    const struct strv *lists[] = {&conversion->old.env, &conversion->moved};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (size_t j = 0; j < lists[i]->len; j++)
            if (check_variable(target, lists[i]->items[j], err) < 0)
                return -1;
    return 0;
}

/* If a member is there twice, we would read the first and the client the last. */
static bool has_twice(struct span object, const char *name) {
    struct span key;
    struct span value;
    size_t count = 0;
    for (struct json_cursor at = json_members(object); json_next_member(&at, &key, &value);)
        count += json_string_is(key, name);
    return count > 1;
}

static int check_entry(const struct client *client, struct span entry, struct error *err) {
    if (has_twice(entry, client_env_key(client)))
        return error_set(err, "its '%s' is there twice", client_env_key(client));
    if (json_is_true(json_get(entry, "disabled")) || span_is(json_get(entry, "enabled"), "false"))
        return error_set(err, "it is switched off");
    if (json_get(entry, "envFile").ptr != NULL)
        return error_set(err, "its variables are in an envFile, so we cannot tell which it needs");
    return 0;
}

/* If the text is a path, appends it so that it starts with "/", "~" or ".". */
static bool spell_path(const struct client *client, const char *text, struct buf *path) {
    const char *const starts[][2] = {
        {"~", "~"},           {"${HOME}", "~"}, {"$HOME", "~"}, {"${userHome}", "~"},
        {"${env:HOME}", "~"}, {".", "."},       {"..", ".."},   {"${workspaceFolder}", "."},
    };
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        const char *start = starts[i][0];
        if (!span_starts(span_of(text), start) || strchr("/:", text[strlen(start)]) == NULL ||
            (start[0] == '$' && !client_would_expand(client, start)))
            continue;
        buf_printf(path, "%s%s", starts[i][1], text + strlen(start));
        return true;
    }
    buf_add_str(path, text[0] == '/' ? text : "");
    return text[0] == '/';
}

/* What it takes to tell which host path a word means, and to mount it. */
struct path_context {
    const struct target *target;
    const char *base; /* where relative paths start; NULL if nobody can tell */
    struct conversion *conversion;
};

static int check_path(const struct path_context *context, const struct buf *spelled,
                      struct error *err) {
    if (client_would_expand(context->target->client, spelled->data))
        return error_set(err, "only the client knows what %s stands for", spelled->data);
    if (spelled->data[0] == '.' && context->base == NULL)
        return error_set(err, "it names %s, which depends on where the client starts it",
                         spelled->data);
    return 0;
}

/* A path of the project's is put under /workspace, which is the same on every machine. */
static int mount_path(const struct path_context *context, const char *spelled, const char *path,
                      bool is_writable, struct buf *inside, struct error *err) {
    const char *below = context->target->scope == SCOPE_PROJECT && spelled[0] == '.'
                            ? path_below(path, context->target->project)
                            : NULL;
    size_t lead = inside->len;
    buf_printf(inside, "%s%s", below != NULL ? WORKSPACE_TARGET : "", below != NULL ? below : path);
    if (below != NULL && below[0] == '\0')
        return conversion_set(context->conversion, "workspace", path, err);
    AUTO_FREE char *text =
        text_format("%s:%s:%s", path, buf_str(inside) + lead, is_writable ? "rw" : "ro");
    return conversion_set(context->conversion, "mounts", text, err);
}

/* If `value` names something on the host, mounts it. Appends the value as the box needs it. */
static int translate_value(const struct path_context *context, const char *value, bool is_writable,
                           struct buf *inside, struct error *err) {
    AUTO_BUF struct buf spelled = {0};
    if (context->conversion->source.kind == SOURCE_IMAGE ||
        !spell_path(context->target->client, value, &spelled)) {
        buf_add_str(inside, value);
        return 0;
    }
    if (check_path(context, &spelled, err) < 0)
        return -1;
    AUTO_FREE char *path = path_absolute(context->base, spelled.data, err);
    if (path == NULL)
        return -1;
    AUTO_FREE char *parent = path_tidy(path, "..");
    if (access(path, F_OK) == 0)
        return mount_path(context, spelled.data, path, is_writable, inside, err);
    if (value[0] != '/' || (strcmp(parent, "/") != 0 && path_is_folder(parent)))
        return error_set(err, "it names %s, which does not exist; create that first", path);
    buf_add_str(inside, value); /* more likely a part of a URL than a file */
    return 0;
}

static void note_localhost(struct conversion *conversion, const char *where, const char *value) {
    static const char *const names[] = {"localhost", "127.0.0.1", "[::1]", "host.docker.internal"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *found = strstr(value, names[i]);
        if (found == NULL || (found > value && isalnum((unsigned char)found[-1])))
            continue;
        const char *port = found + strlen(names[i]);
        int digits = port[0] == ':' ? (int)strspn(port + 1, "0123456789") : 0;
        strv_addf(&conversion->notes,
                  "%.*s names %s, which in a box is not this machine; write " HOST_INTERNAL
                  " there, and add --allow-host " HOST_INTERNAL ":%.*s",
                  (int)strcspn(where, "="), where, names[i], digits > 0 ? digits : 4,
                  digits > 0 ? port + 1 : "PORT");
        return;
    }
}

static int translate_words(const struct path_context *context, struct error *err) {
    struct conversion *conversion = context->conversion;
    bool has_secret = false;
    for (size_t i = 0; i < conversion->overrides.words.len; i++) {
        char **word = &conversion->overrides.words.items[i];
        const char *equals = (*word)[0] == '-' ? strchr(*word, '=') : NULL;
        const char *value = equals != NULL ? equals + 1 : *word;
        const char *flag = equals != NULL || i == 0 ? *word : word[-1];
        bool is_secret = flag[0] == '-' && value[0] != '-' && looks_secret(flag);
        has_secret |= is_secret || has_password(value);
        note_localhost(conversion, "an argument", value);
        AUTO_BUF struct buf inside = {0};
        buf_add_span(&inside, span_between(*word, value));
        if (translate_value(context, value, !is_secret, &inside, err) < 0)
            return -1;
        if (client_would_expand(context->target->client, buf_str(&inside)))
            strv_add(&conversion->notes, "the client fills in an argument; if that is a folder, "
                                         "add --mount FOLDER:rw");
        free(*word);
        *word = buf_take(&inside);
    }
    if (has_secret)
        strv_add(&conversion->notes, "an argument looks like a secret; it stays in the process "
                                     "list until you move it to a variable");
    return 0;
}

/* SESSION_TIMEOUT=30 and AUTH=true are no secrets, and redacting them would garble results. */
static bool is_plain_setting(const char *value) {
    return strlen(value) < REDACT_MIN_BYTES || strcasecmp(value, "true") == 0 ||
           strcasecmp(value, "false") == 0;
}

static int translate_variable(const struct path_context *context, const char *variable,
                              struct error *err) {
    static const char *const for_the_host[] = {"PATH=",   "NODE_PATH=",  "NVM_",
                                               "TMPDIR=", "SHELL=",      "npm_config_",
                                               "UV_",     "NPM_CONFIG_", NULL};
    struct conversion *conversion = context->conversion;
    if (starts_with_any(variable, for_the_host))
        return 0;
    size_t name_len = strcspn(variable, "=");
    /* docker and Codex pass over a variable that is not set; `run` would refuse to start. */
    if (variable[name_len] == '\0' && env_get(variable) == NULL) {
        strv_addf(&conversion->notes, "%s is not set here, so it is left out", variable);
        return 0;
    }
    const char *value = variable + name_len + (variable[name_len] == '=');
    bool is_secret =
        looks_secret(variable) && (variable[name_len] == '\0' || !is_plain_setting(value));
    AUTO_BUF struct buf inside = {.secret = true};
    note_localhost(conversion, variable, value);
    buf_add_span(&inside, span_between(variable, value));
    /* A key in Base64 may start with a slash. */
    if (is_secret && value[0] == '/' && access(value, F_OK) < 0)
        buf_add_str(&inside, value);
    else if (translate_value(context, value, !is_secret, &inside, err) < 0)
        return -1;
    if (strcmp(buf_str(&inside), variable) != 0)
        return conversion_set(conversion, "env", buf_str(&inside), err);
    buf_truncate(&inside, name_len);
    return conversion_set(conversion, is_secret ? "secrets" : "env", buf_str(&inside), err);
}

/* Checks the mounts and variables that came from `docker run`'s flags, and spells out their paths.
 */
static int translate_docker_options(const struct path_context *context, struct error *err) {
    struct layer *flags = &context->conversion->overrides.flags;
    for (size_t i = 0; i < flags->len; i++) {
        struct choice *choice = &flags->items[i];
        AUTO_BUF struct buf spelled = {0};
        const char *value = strchr(choice->text, '=');
        if (strcmp(choice->option->key, "env") == 0 && value != NULL)
            note_localhost(context->conversion, choice->text, value);
        if (strcmp(choice->option->key, "mounts") != 0)
            continue;
        if (!spell_path(context->target->client, choice->text, &spelled))
            return error_set(err, "only the client knows what %s stands for", choice->text);
        if (check_path(context, &spelled, err) < 0)
            return -1;
        free(choice->text);
        choice->text = buf_take(&spelled);
    }
    return 0;
}

int convert_entry(struct conversion *conversion, const struct target *target, struct span key,
                  struct span entry, struct error *err) {
    if (client_entry_read(&conversion->old, target->client, key, entry, err) < 0)
        return -1;
    if (client_entry_is_ours(&conversion->old))
        return error_set(err, "it is in a box already");
    /* Cut short at a NUL, the name could be another entry's. */
    if (!json_string_is(key, conversion->old.name))
        return error_set(err, "its name holds a NUL");
    struct path_context context = {
        target, json_get(entry, "cwd").ptr == NULL ? target->project : NULL, conversion};
    if (check_entry(target->client, entry, err) < 0)
        return -1;
    if (convert_runner(conversion, err) < 0)
        return -1;
    if (check_variables(conversion, target, err) < 0)
        return -1;
    if (translate_docker_options(&context, err) < 0)
        return -1;
    if (translate_words(&context, err) < 0)
        return -1;
    for (size_t i = 0; i < conversion->variables.len; i++)
        if (translate_variable(&context, conversion->variables.items[i], err) < 0)
            return -1;
    return 0;
}
