#include "endpoint/callers.h"

#include <openssl/crypto.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/text.h"
#include "endpoint/tokens.h"
#include "os/dirs.h"
#include "os/say.h"

#define CALLERS_MAX 1024
#define SHORT_TOKEN_BYTES 16

bool caller_equals(const struct endpoint_caller *a, const struct endpoint_caller *b) {
    return strcmp(a->name, b->name) == 0 && strcmp(a->token.hex, b->token.hex) == 0;
}

bool callers_have(const struct callers *callers, const struct endpoint_caller *caller) {
    for (size_t i = 0; i < callers->len; i++)
        if (caller_equals(&callers->items[i], caller))
            return true;
    return false;
}

static struct endpoint_caller *holder_of(const struct callers *callers, struct span token) {
    struct digest digest = sha256_of(token);
    for (size_t i = 0; i < callers->len; i++)
        if (CRYPTO_memcmp(callers->items[i].token.hex, digest.hex, sizeof digest.hex) == 0)
            return &callers->items[i];
    return NULL;
}

const struct endpoint_caller *callers_find(const struct callers *callers,
                                           struct span authorization) {
    static const char scheme[] = "Bearer ";
    if (callers->needs_no_token)
        return &callers->items[0];
    if (!text_starts_in_any_case(authorization, scheme))
        return NULL;
    return holder_of(callers, text_trim(span_skip(authorization, strlen(scheme))));
}

static int add_caller(struct callers *callers, const char *name, struct span token,
                      struct error *err) {
    struct endpoint_caller *twin = holder_of(callers, token);
    if (twin != NULL) {
        twin->is_shared = true;
        return error_set(err, "two callers have the same token; give each its own");
    }
    if (callers->len == CALLERS_MAX)
        return error_set(err, "there are more than %d callers", CALLERS_MAX);
    struct endpoint_caller *caller = ARRAY_ADD(callers->items, callers->len);
    snprintf(caller->name, sizeof caller->name, "%s", name);
    caller->token = sha256_of(token);
    return 0;
}

static int add_from_flag(struct callers *callers, const char *text, struct error *err) {
    AUTO_BUF struct buf token = {.secret = true};
    struct token_source parsed;
    if (token_source_parse(text, &parsed, err) < 0)
        return -1;
    if (token_fetch(parsed.source, &token, err) < 0)
        return error_wrap(err, "--token%s%s", parsed.name[0] != '\0' ? " " : "", parsed.name);
    if (token.len < SHORT_TOKEN_BYTES)
        say("warning: a token of %zu characters can be guessed; make one with `openssl rand -hex "
            "32`",
            token.len);
    return add_caller(callers, parsed.name, buf_view(&token), err);
}

static int add_stored(struct callers *callers, uint16_t port, struct error *err) {
    AUTO_BUF struct buf token = {.secret = true};
    callers->stored_path = token_read_stored(port, &token, err);
    return callers->stored_path != NULL ? add_caller(callers, "", buf_view(&token), err) : -1;
}

/* Reading anything but a plain file could block the event loop. */
static int add_from_file(struct callers *callers, const char *name, struct error *err) {
    AUTO_FREE char *path = text_format("%s/%s", callers->folder, name);
    AUTO_BUF struct buf token = {.secret = true};
    struct stat status;
    if (!spec_is_name(name))
        return error_set(err,
                         "%s is not named after a caller; use a short word of letters, digits "
                         "and hyphens",
                         path);
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return error_set(err, "%s is not a file; keep only tokens in that folder", path);
    if (token_read_file(path, &token, err) < 0)
        return -1;
    if (token.len < SHORT_TOKEN_BYTES)
        return error_set(err,
                         "the token in %s has under %d characters; make one with `openssl rand "
                         "-hex 32`",
                         path, SHORT_TOKEN_BYTES);
    return add_caller(callers, name, buf_view(&token), err) < 0 ? error_wrap(err, "%s", path) : 0;
}

/* Of the folder's callers with one token, none is let in, or one could act as another. */
static void drop_sharers(struct callers *callers) {
    size_t kept = callers->from_flags;
    for (size_t i = kept; i < callers->len; i++)
        if (!callers->items[i].is_shared)
            callers->items[kept++] = callers->items[i];
    callers->len = kept;
}

/* Names that begin with a dot are passed over: Kubernetes keeps a Secret's versions in such. */
int callers_reload(struct callers *callers, struct error *err) {
    AUTO_STRV struct strv names = {0};
    callers->len = callers->from_flags;
    if (callers->folder == NULL)
        return 0;
    int result = dirs_list(callers->folder, "", &names, err);
    for (size_t i = 0; i < names.len; i++)
        if (names.items[i][0] != '.' && add_from_file(callers, names.items[i], err) < 0)
            result = -1;
    drop_sharers(callers);
    return result;
}

int callers_open(struct callers *callers, const struct endpoint_options *options,
                 struct error *err) {
    const struct strv *sources = &options->values[ENDPOINT_TOKEN];
    *callers =
        (struct callers){.folder = endpoint_option(options, ENDPOINT_TOKEN_DIR),
                         .needs_no_token = endpoint_option(options, ENDPOINT_NO_TOKEN) != NULL};
    for (size_t i = 0; i < sources->len; i++)
        if (add_from_flag(callers, sources->items[i], err) < 0)
            return -1;
    if (callers->needs_no_token)
        *ARRAY_ADD(callers->items, callers->len) = (struct endpoint_caller){0};
    if (callers->len == 0 && callers->folder == NULL &&
        add_stored(callers, options->address.port, err) < 0)
        return -1;
    callers->from_flags = callers->len;
    if (callers_reload(callers, err) < 0)
        return -1;
    if (callers->len == 0)
        return error_set(err, "%s holds no token; put a file there for each caller",
                         callers->folder);
    return 0;
}

void callers_free(struct callers *callers) {
    free(callers->items);
    free(callers->stored_path);
    *callers = (struct callers){0};
}
