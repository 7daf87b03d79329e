#include "oauth/keeper.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"
#include "oauth/tokens.h"
#include "os/platform.h"
#include "os/timestamp.h"

/* Between two refreshes that no refusal has called for. */
#define PAUSE_AFTER_SUCCESS_MS 500
#define PAUSE_AFTER_FAILURE_MS 30000

struct keeper {
    struct keeper_options options; /* without its texts */
    char *server;
    char *login_command;
    char *path; /* NULL if there is nowhere to keep logins */

    struct login login;
    struct stat loaded;   /* the file that `login` came from; zeroed for none */
    struct error failure; /* of the last load or refresh; empty if there was none */
    bool was_refused;     /* the token in `login` */
    int64_t paused_until;

    /* While it is set, a thread reads `server` and `login`, and writes `failure`. */
    bool is_refreshing;
    uv_work_t work;
    bool is_closed;
};

static void keeper_free(struct keeper *keeper) {
    login_free(&keeper->login);
    free(keeper->server);
    free(keeper->login_command);
    free(keeper->path);
    free(keeper);
}

/* The file is only ever replaced, so a look at its inode tells whether it has changed. */
static void follow_store(struct keeper *keeper) {
    struct stat now;
    if (keeper->path == NULL || stat(keeper->path, &now) < 0)
        now = (struct stat){0};
    if (now.st_ino == keeper->loaded.st_ino &&
        platform_change_time(&now) == platform_change_time(&keeper->loaded))
        return;
    struct error err;
    keeper->loaded = now;
    keeper->was_refused = false;
    keeper->failure =
        logins_load(keeper->server, &keeper->login, &err) < 0 ? err : (struct error){0};
    if (keeper->login.access_token.len > 0)
        keeper->options.new_token(keeper->options.context, buf_view(&keeper->login.access_token));
}

static void refresh(uv_work_t *work) {
    struct keeper *keeper = work->data;
    struct error err;
    keeper->failure = (struct error){0};
    if (tokens_refresh(keeper->server, buf_view(&keeper->login.access_token), &err) == 0)
        return;
    error_format_context(&err, "the login cannot be refreshed");
    keeper->failure = err;
}

static void after_refresh(uv_work_t *work, int status) {
    (void)status;
    struct keeper *keeper = work->data;
    bool has_failed = keeper->failure.text[0] != '\0';
    keeper->is_refreshing = false;
    keeper->was_refused = false;
    keeper->paused_until =
        clock_ms() + (has_failed ? PAUSE_AFTER_FAILURE_MS : PAUSE_AFTER_SUCCESS_MS);
    if (keeper->is_closed)
        keeper_free(keeper);
    else
        keeper->options.refreshed(keeper->options.context);
}

static bool needs_refresh(const struct keeper *keeper) {
    const struct login *login = &keeper->login;
    bool is_due = login->refresh_at != 0 && timestamp_now_ms() >= login->refresh_at &&
                  clock_ms() >= keeper->paused_until;
    return login->refresh_token.len > 0 && (keeper->was_refused || is_due);
}

static bool get_token(void *self, struct buf *token) {
    struct keeper *keeper = self;
    if (keeper->options.has_own_header || keeper->is_refreshing)
        return !keeper->is_refreshing;
    follow_store(keeper);
    if (!needs_refresh(keeper)) {
        buf_add_span(token, buf_view(&keeper->login.access_token));
        return true;
    }
    keeper->is_refreshing = true;
    keeper->work.data = keeper;
    if (uv_queue_work(keeper->options.loop, &keeper->work, refresh, after_refresh) != 0)
        abort(); /* it fails only without a function to call */
    return false;
}

/* Whether another token than the refused one is at hand, or can be had. */
static bool has_another_token(struct keeper *keeper, struct span refused) {
    if (keeper->is_refreshing)
        return true;
    follow_store(keeper);
    if (!span_equals(buf_view(&keeper->login.access_token), refused))
        return true;
    keeper->was_refused = keeper->login.refresh_token.len > 0;
    return keeper->was_refused;
}

static void ask_for_login(const struct keeper *keeper, const struct challenge *challenge,
                          bool lacks_scope, struct error *why) {
    logins_note_challenge(keeper->server, challenge);
    if (lacks_scope)
        error_format(why, "the server wants more access than your login gives (%.300s)",
                     challenge->scope.len > 0 ? buf_str(&challenge->scope) : "it names no scope");
    else if (!keeper->is_refreshing && keeper->failure.text[0] != '\0')
        error_format(why, "%.*s", SPAN_ARG(error_cause(&keeper->failure)));
    else if (keeper->login.issuer.len > 0)
        error_format(why, "the server needs a new login");
    else
        error_format(why, "the server needs a login");
    error_format_fix(why, "run `%s` in a terminal, and try again", keeper->login_command);
    if (challenge->metadata_url.len == 0 && keeper->login.issuer.len == 0)
        error_format(why, "%s, or else send it a key with --header", why->text);
}

static bool take_refusal(void *self, const struct remote_refusal *refusal, struct error *why) {
    struct keeper *keeper = self;
    AUTO_CHALLENGE struct challenge challenge = {0};
    challenge_parse(refusal->challenge, &challenge);
    bool lacks_scope = span_is(buf_view(&challenge.error), "insufficient_scope");
    if (refusal->status != 401 && !lacks_scope)
        return false;
    if (keeper->options.has_own_header)
        error_format(why,
                     "the server refuses the Authorization header (HTTP %d); check its "
                     "value, or drop it and run `%s`",
                     refusal->status, keeper->login_command);
    else if (!lacks_scope && !refusal->is_repeat && has_another_token(keeper, refusal->token))
        return true;
    else
        ask_for_login(keeper, &challenge, lacks_scope, why);
    return false;
}

struct keeper *keeper_open(const struct keeper_options *options) {
    struct keeper *keeper = NEW(struct keeper);
    keeper->options = *options;
    keeper->server = text_copy(span_of(options->server));
    keeper->login_command = text_copy(span_of(options->login_command));
    keeper->path = logins_path(options->server, NULL);
    keeper->login = login_new();
    return keeper;
}

struct remote_auth keeper_auth(struct keeper *keeper) {
    return (struct remote_auth){
        .get_token = get_token, .take_refusal = take_refusal, .self = keeper};
}

void keeper_close(struct keeper *keeper) {
    if (keeper != NULL && keeper->is_refreshing)
        keeper->is_closed = true;
    else if (keeper != NULL)
        keeper_free(keeper);
}
