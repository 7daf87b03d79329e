#include "endpoint/exposure.h"

#include "endpoint/tokens.h"
#include "os/path.h"
#include "os/say.h"
#include "spec/secret_ref.h"

/* The mount that holds the path or lies in it, or NULL. */
static const struct mount *overlapping_mount(const struct mounts *mounts, const char *typed) {
    AUTO_FREE char *path = path_absolute(NULL, typed, NULL);
    AUTO_FREE char *real = path != NULL ? path_real(path, NULL) : NULL;
    for (size_t i = 0; real != NULL && i < mounts->len; i++) {
        const char *source = mounts->items[i].source;
        if (path_within(real, source) || path_within(source, real) ||
            path_below(path, source) != NULL)
            return &mounts->items[i];
    }
    return NULL;
}

static void warn_if_mounted(const char *server, const struct mounts *mounts, const char *path) {
    const struct mount *mount = overlapping_mount(mounts, path);
    if (mount != NULL)
        say("warning: %s guards the endpoint, and is in a folder that %s mounts; keep it outside "
            "%s",
            path, server, mount->source);
}

/* The PATH of [NAME=]file:PATH; NULL for any other source. */
static const char *token_path(const char *text) {
    struct token_source parsed;
    enum secret_from from;
    if (token_source_parse(text, &parsed, NULL) < 0)
        return NULL;
    const char *where = secret_source_read(parsed.source, &from);
    return from == SECRET_FROM_FILE ? where : NULL;
}

int exposure_check(const struct endpoint_options *options, const char *server,
                   const struct mounts *mounts, struct error *err) {
    const struct strv *tokens = &options->values[ENDPOINT_TOKEN];
    const char *key = endpoint_option(options, ENDPOINT_TLS_KEY);
    const char *folder = endpoint_option(options, ENDPOINT_TOKEN_DIR);
    for (size_t i = 0; i < tokens->len; i++) {
        const char *path = token_path(tokens->items[i]);
        if (path != NULL)
            warn_if_mounted(server, mounts, path);
    }
    if (key != NULL)
        warn_if_mounted(server, mounts, key);
    const struct mount *mount = folder != NULL ? overlapping_mount(mounts, folder) : NULL;
    if (mount != NULL)
        return error_set(err,
                         "%s mounts %s, so its box would get the callers' tokens; keep %s outside "
                         "what is mounted",
                         server, mount->source, folder);
    return 0;
}
