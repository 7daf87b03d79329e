#include "endpoint/tokens.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "os/dirs.h"
#include "os/platform.h"
#include "secret/secrets.h"

#define TOKEN_MAX_BYTES (4 * KIB)
#define RANDOM_BYTES 32
#define STORED_PREFIX "mcpbox1_" /* the digit is the version of the format */

int token_source_parse(const char *text, struct token_source *parsed, struct error *err) {
    enum secret_from from;
    size_t name_len = strcspn(text, "=:");
    bool has_name = text[name_len] == '=';
    *parsed = (struct token_source){.source = has_name ? text + name_len + 1 : text};
    const char *where = secret_source_read(parsed->source, &from);
    if (where == NULL || where[0] == '\0')
        return error_set(err, "--token takes where the token comes from, not the token; write "
                              "env:VAR, file:PATH or cmd:COMMAND");
    if (!has_name)
        return 0;
    snprintf(parsed->name, sizeof parsed->name, "%.*s", (int)name_len, text);
    if (name_len > NAME_MAX_BYTES || !spec_is_name(parsed->name))
        return error_set(err, "--token has a bad name before its '='; use a short word of letters, "
                              "digits and hyphens");
    return 0;
}

/* A header cannot carry the white space that editors and commands put around a value. */
static int take_token(struct span text, struct buf *token, struct error *err) {
    text = text_trim(text_without_bom(text));
    if (text.len == 0)
        return error_set(err, "the token is empty");
    if (text.len > TOKEN_MAX_BYTES)
        return error_set(err, "the token is over %zu KiB", TOKEN_MAX_BYTES / KIB);
    if (!text_is_visible_ascii(text, ""))
        return error_set(err, "the token is not one word of visible ASCII; make one with "
                              "`openssl rand -hex 32`");
    buf_add_span(token, text);
    return 0;
}

int token_fetch(const char *source, struct buf *token, struct error *err) {
    AUTO_FREE char *assignment = text_format("TOKEN=%s", source);
    AUTO(secret_ref_free) struct secret_ref ref = {0};
    AUTO_SECRETS struct secrets secrets = {0};
    if (secret_ref_parse(assignment, NULL, &ref, err) < 0)
        return -1;
    if (ref.from == SECRET_FROM_FILE)
        return token_read_file(ref.where, token, err);
    if (ref.from == SECRET_FROM_ENV && getenv(ref.where) == NULL)
        return error_set(err, "%s is not set; set it, or use file: or cmd:", ref.where);
    if (secrets_fetch(&(struct secret_refs){&ref, 1}, &(struct mounts){0}, &secrets, err) < 0)
        return -1;
    return take_token(buf_view(&secrets.items[0].value), token, err);
}

int token_read_file(const char *path, struct buf *token, struct error *err) {
    AUTO_BUF struct buf text = {.secret = true};
    if (file_read(path, SECRET_MAX_BYTES, &text, err) < 0)
        return -1;
    return take_token(buf_view(&text), token, err) < 0 ? error_wrap(err, "%s", path) : 0;
}

int token_put_random(struct buf *out, size_t count, struct error *err) {
    unsigned char bytes[RANDOM_BYTES];
    count = min_size(count, sizeof bytes);
    if (platform_random(bytes, count, err) < 0)
        return -1;
    text_put_hex(out, bytes, count);
    wipe(bytes, sizeof bytes);
    return 0;
}

/* Of two processes that do this at once, the first link wins, and both then read that. */
static int store_new_token(const char *path, struct error *err) {
    AUTO_FREE char *draft = text_format("%s.%d", path, (int)getpid());
    AUTO_BUF struct buf text = {.secret = true};
    buf_add_str(&text, STORED_PREFIX);
    if (token_put_random(&text, RANDOM_BYTES, err) < 0)
        return -1;
    buf_add_char(&text, '\n');
    if (file_replace(draft, buf_view(&text), 0600, err) < 0)
        return -1;
    int result = 0;
    if (link(draft, path) < 0 && errno != EEXIST)
        result = error_errno(err, "cannot write %s", path);
    (void)unlink(draft);
    return result;
}

static int read_stored(const char *path, struct buf *token, struct error *err) {
    struct stat status;
    if (stat(path, &status) < 0 && errno == ENOENT && store_new_token(path, err) < 0)
        return -1;
    if (stat(path, &status) == 0 && (status.st_mode & 077) != 0)
        return error_set(
            err, "other users have access to the token in %s; delete it to get a new one", path);
    if (token_read_file(path, token, err) < 0)
        return error_fix(err) != NULL ? -1 : error_add_fix(err, "delete it to get a new one");
    return 0;
}

char *token_read_stored(uint16_t port, struct buf *token, struct error *err) {
    AUTO_FREE char *name = text_format("http/%d.token", port);
    char *path = dirs_prepare(DIR_STATE, name, err);
    if (path != NULL && read_stored(path, token, err) == 0)
        return path;
    free(path);
    return NULL;
}
