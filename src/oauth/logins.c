#include "oauth/logins.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json_build.h"
#include "base/text.h"
#include "os/dirs.h"
#include "os/platform.h"
#include "os/sha256.h"

#define VERSION 1
#define CHALLENGES_FOLDER "challenges"
#define MARK_FILE "last-login" /* empty; only its time counts */
#define FILE_MAX_BYTES (256 * KIB)
#define LOCK_LIMIT_MS 90000 /* its holder makes at most two requests */
#define NAME_DIGITS 32

#define TEXT(member)                                                                               \
    { #member, offsetof(struct login, member) }
static const struct {
    const char *key;
    size_t offset;
} texts[] = {
    TEXT(issuer),    TEXT(resource),      TEXT(token_endpoint), TEXT(revocation_endpoint),
    TEXT(client_id), TEXT(client_secret), TEXT(client_auth),    TEXT(redirect_uri),
    TEXT(scope),     TEXT(access_token),  TEXT(refresh_token),
};

static struct buf *text_at(const struct login *login, size_t index) {
    return (struct buf *)((const char *)login + texts[index].offset);
}

struct login login_new(void) {
    struct login login = {0};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        text_at(&login, i)->secret = true;
    return login;
}

void login_free(struct login *login) {
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        buf_free(text_at(login, i));
    *login = login_new();
}

void login_set(struct buf *member, struct span text) {
    buf_clear(member);
    buf_add_span(member, text);
}

/* People write one server's URL with and without a final slash. */
static char *name_in(const char *folder, const char *server, const char *suffix) {
    struct span url = span_of(server);
    url.len -= text_ends(server, "/");
    return text_format("%s/%.*s%s", folder, NAME_DIGITS, sha256_of(url).hex, suffix);
}

char *logins_path(const char *server, struct error *err) {
    AUTO_FREE char *name = name_in(LOGINS_FOLDER, server, ".json");
    return dirs_path(DIR_STATE, name, err);
}

static int read_login(struct span text, struct login *login, struct error *err) {
    struct span object;
    int64_t version;
    if (json_parse(text, &object, NULL) < 0 || !json_int(json_get(object, "version"), &version))
        return error_set(err, "it is damaged; log in again");
    if (version != VERSION)
        return error_set_kind(err, ERROR_UNSUPPORTED,
                              "a newer mcp-box wrote it; upgrade this one, or log out");
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        json_string(json_get(object, texts[i].key), text_at(login, i));
    (void)json_int(json_get(object, "zones"), &login->zones);
    (void)json_int(json_get(object, "refresh_at"), &login->refresh_at);
    if (login->access_token.len > 0 && !login_is_token(buf_view(&login->access_token)))
        return error_set(err, "it is damaged; log in again");
    return 0;
}

bool login_is_token(struct span text) {
    for (size_t i = 0; i < text.len; i++)
        if (text.ptr[i] < ' ' || text.ptr[i] > '~')
            return false;
    return text.len > 0 && text.len <= TOKEN_MAX_BYTES;
}

int logins_load(const char *server, struct login *login, struct error *err) {
    AUTO_FREE char *path = logins_path(server, err);
    AUTO_BUF struct buf text = {.secret = true};
    login_free(login);
    if (path == NULL)
        return -1;
    if (file_read(path, FILE_MAX_BYTES, &text, err) < 0)
        return errno == ENOENT ? 0 : -1;
    if (read_login(buf_view(&text), login, err) == 0)
        return 1;
    login_free(login);
    return error_wrap(err, "the login in %s", path);
}

int logins_lock(const char *server, struct error *err) {
    AUTO_FREE char *name = name_in(LOGINS_FOLDER, server, ".lock");
    AUTO_FREE char *path = dirs_prepare(DIR_STATE, name, err);
    if (path == NULL)
        return -1;
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (fd >= 0 && fd_lock(fd, LOCK_EX, LOCK_LIMIT_MS) == 0)
        return fd;
    fd_close(&fd);
    if (errno == EWOULDBLOCK)
        return error_set(err, "another mcp-box has held %s for too long; end that one", path);
    return error_errno(err, "cannot lock %s", path);
}

int logins_save(const char *server, const struct login *login, struct error *err) {
    const struct stat private = {.st_mode = 0600, .st_uid = geteuid(), .st_gid = getegid()};
    AUTO_FREE char *path = logins_path(server, err);
    AUTO_BUF struct buf text = {.secret = true};
    buf_printf(&text, "{\"version\":%d,", VERSION);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        json_build_put_string(&text, texts[i].key, buf_view(text_at(login, i)));
    buf_printf(&text, "\"zones\":%" PRId64 ",\"refresh_at\":%" PRId64 "}\n", login->zones,
               login->refresh_at);
    if (text.len > FILE_MAX_BYTES)
        return error_set(err, "the login is over %zu KiB", FILE_MAX_BYTES / KIB);
    return path != NULL ? file_replace_durably(path, buf_view(&text), &private, err) : -1;
}

int logins_remove(const char *server, struct error *err) {
    AUTO_FREE char *path = logins_path(server, err);
    if (path == NULL)
        return -1;
    return unlink(path) == 0 || errno == ENOENT ? 0 : error_errno(err, "cannot remove %s", path);
}

void logins_mark_new(void) {
    AUTO_FREE char *path = dirs_prepare(DIR_STATE, MARK_FILE, NULL);
    if (path != NULL)
        (void)file_replace(path, span_of(""), 0600, NULL);
}

int64_t logins_newest_mark(void) {
    AUTO_FREE char *path = dirs_path(DIR_STATE, MARK_FILE, NULL);
    struct stat status;
    return path != NULL && stat(path, &status) == 0 ? platform_change_time(&status) : 0;
}

/* Scopes add up, since several calls may each have lacked another. */
void logins_note_challenge(const char *server, const struct challenge *challenge) {
    AUTO_FREE char *name = name_in(CHALLENGES_FOLDER, server, ".json");
    AUTO_FREE char *path = dirs_prepare(DIR_STATE, name, NULL);
    AUTO_CHALLENGE struct challenge noted = {0};
    AUTO_BUF struct buf text = {0};
    (void)logins_load_challenge(server, &noted);
    scope_add(&noted.scope, buf_view(&challenge->scope));
    buf_printf(&text, "{\"version\":%d,", VERSION);
    json_build_put_string(&text, "metadata_url", buf_view(&challenge->metadata_url));
    json_build_put_string(&text, "scope", buf_view(&noted.scope));
    json_build_finish(&text);
    if (path != NULL)
        (void)file_replace(path, buf_view(&text), 0600, NULL);
}

bool logins_load_challenge(const char *server, struct challenge *challenge) {
    AUTO_FREE char *name = name_in(CHALLENGES_FOLDER, server, ".json");
    AUTO_FREE char *path = dirs_path(DIR_STATE, name, NULL);
    AUTO_BUF struct buf text = {0};
    struct span object;
    if (path == NULL || file_read(path, FILE_MAX_BYTES, &text, NULL) < 0 ||
        json_parse(buf_view(&text), &object, NULL) < 0)
        return false;
    json_string(json_get(object, "metadata_url"), &challenge->metadata_url);
    json_string(json_get(object, "scope"), &challenge->scope);
    return true;
}

void logins_drop_challenge(const char *server) {
    AUTO_FREE char *name = name_in(CHALLENGES_FOLDER, server, ".json");
    AUTO_FREE char *path = dirs_path(DIR_STATE, name, NULL);
    if (path != NULL)
        (void)unlink(path);
}
