#include "oauth/login.h"

#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "oauth/callback.h"
#include "oauth/client.h"
#include "oauth/tokens.h"
#include "os/base64.h"
#include "os/browser.h"
#include "os/platform.h"
#include "os/say.h"
#include "os/sha256.h"

#define RANDOM_BYTES 32
#define OFFLINE_SCOPE "offline_access"

struct attempt {
    const struct login_request *request;
    struct discovery discovery;
    struct login login;
    struct callback callback;
    struct url authorization_endpoint;
    bool reuses_client;
    struct buf state;
    struct buf verifier;
};

static void attempt_free(struct attempt *attempt) {
    discovery_free(&attempt->discovery);
    login_free(&attempt->login);
    callback_close(&attempt->callback);
    url_free(&attempt->authorization_endpoint);
    buf_free(&attempt->state);
    buf_free(&attempt->verifier);
}

/* Keeps the client and the scope of an earlier login, but only if its issuer is the same. */
static int start_from_earlier(struct attempt *attempt, const char *server, struct error *err) {
    struct login *login = &attempt->login;
    struct error why;
    if (logins_load(server, login, &why) < 0 && why.kind == ERROR_UNSUPPORTED)
        return error_copy(err, &why);
    if (!span_equals(buf_view(&login->issuer), buf_view(&attempt->discovery.issuer)))
        login_free(login);
    buf_clear(&login->access_token);
    buf_clear(&login->refresh_token);
    login_set(&login->issuer, buf_view(&attempt->discovery.issuer));
    login_set(&login->resource, buf_view(&attempt->discovery.resource));
    return 0;
}

static int require_endpoint(const struct discovery *discovery, const char *name, struct url *url,
                            struct error *err) {
    int found = discovery_endpoint(discovery, name, url, err);
    return found == 0 ? error_set(err, "the issuer's metadata has no %s", name) : found;
}

static int find_endpoints(struct attempt *attempt, struct error *err) {
    const struct discovery *discovery = &attempt->discovery;
    struct login *login = &attempt->login;
    AUTO_URL struct url token = {0};
    AUTO_URL struct url revocation = {0};
    if (require_endpoint(discovery, "authorization_endpoint", &attempt->authorization_endpoint,
                         err) < 0)
        return -1;
    if (require_endpoint(discovery, "token_endpoint", &token, err) < 0)
        return -1;
    if (discovery_endpoint(discovery, "revocation_endpoint", &revocation, err) < 0)
        return -1;
    login_set(&login->token_endpoint, span_of(token.text));
    login_set(&login->revocation_endpoint, span_of(revocation.text));
    login->zones = reach_zones_for(&discovery->reach, &token);
    return 0;
}

/* A login for more access asks for the old scope too, or the new token would lose it.
 * `offline_access` is never asked for alone, as it would replace the issuer's default scope. */
static void choose_scope(struct attempt *attempt) {
    struct buf *scope = &attempt->login.scope;
    const char *given = attempt->request->scope;
    if (given != NULL)
        buf_clear(scope);
    scope_add(scope, given != NULL ? span_of(given) : buf_view(&attempt->discovery.scope));
    if (scope->len > 0 && discovery_lists(&attempt->discovery, "scopes_supported", OFFLINE_SCOPE))
        scope_add(scope, span_of(OFFLINE_SCOPE));
}

/* An earlier client is known to the issuer with its redirect URI, so that port is tried first. */
static int listen_for_browser(struct attempt *attempt, struct error *err) {
    struct buf *uri = &attempt->login.redirect_uri;
    AUTO_FREE char *earlier = text_copy(buf_view(uri));
    const char *given = attempt->request->redirect_uri;
    buf_clear(uri);
    if (given == NULL && earlier[0] != '\0' &&
        callback_open(&attempt->callback, earlier, uri, NULL) == 0)
        return 0;
    if (callback_open(&attempt->callback, given, uri, err) < 0)
        return -1;
    if (given != NULL && strcmp(given, earlier) != 0 && attempt->request->client_id == NULL)
        buf_clear(&attempt->login.client_id);
    return 0;
}

static int choose_client(struct attempt *attempt, struct error *err) {
    const struct login_request *request = attempt->request;
    attempt->reuses_client = request->client_id == NULL && attempt->login.client_id.len > 0;
    if (request->client_id != NULL)
        client_use_given(&attempt->login, &attempt->discovery, request->client_id,
                         request->client_secret);
    else if (!attempt->reuses_client)
        return client_obtain(&attempt->login, &attempt->discovery, err);
    return 0;
}

static int put_random(struct buf *out, struct error *err) {
    char bytes[RANDOM_BYTES];
    if (platform_random(bytes, sizeof bytes, err) < 0)
        return -1;
    base64_put_for_url(out, (struct span){bytes, sizeof bytes}, false);
    wipe(bytes, sizeof bytes);
    return 0;
}

static void put_authorization_url(const struct attempt *attempt, struct buf *url) {
    const struct login *login = &attempt->login;
    const char *endpoint = attempt->authorization_endpoint.text;
    unsigned char digest[SHA256_DIGEST_LENGTH];
    AUTO_BUF struct buf proof = {0};
    AUTO_BUF struct buf query = {0};
    SHA256((const unsigned char *)attempt->verifier.data, attempt->verifier.len, digest);
    base64_put_for_url(&proof, (struct span){(const char *)digest, sizeof digest}, false);
    url_add_field(&query, "response_type", "code");
    url_add_field(&query, "client_id", buf_str(&login->client_id));
    url_add_field(&query, "redirect_uri", buf_str(&login->redirect_uri));
    url_add_field(&query, "state", buf_str(&attempt->state));
    url_add_field(&query, "code_challenge", buf_str(&proof));
    url_add_field(&query, "code_challenge_method", "S256");
    url_add_field(&query, "resource", buf_str(&login->resource));
    if (login->scope.len > 0)
        url_add_field(&query, "scope", buf_str(&login->scope));
    if (scope_has(buf_view(&login->scope), span_of(OFFLINE_SCOPE)))
        url_add_field(&query, "prompt", "consent"); /* without which OpenID Connect ignores it */
    buf_printf(url, "%s%c%s", endpoint, strchr(endpoint, '?') != NULL ? '&' : '?', buf_str(&query));
}

static void show_login_page(const struct attempt *attempt) {
    AUTO_BUF struct buf url = {0};
    put_authorization_url(attempt, &url);
    bool is_open = !attempt->request->opens_no_browser && browser_open(buf_str(&url));
    say("%s\n\n%s\n",
        is_open ? "log in with the browser; if none has opened, open this URL:"
                : "to log in, open this URL:",
        buf_str(&url));
    say("waiting for the browser. If it is on another machine, paste here the URL that it ends at");
    if (attempt->reuses_client)
        say("if the issuer no longer knows the client, log out and log in again");
}

/* Nothing else in the answer is believed, or shown, unless it comes from the right issuer. */
int login_read_answer(struct span query, const char *issuer, bool needs_issuer, struct buf *code,
                      struct error *err) {
    AUTO_BUF struct buf named = {0};
    AUTO_BUF struct buf said = {0};
    AUTO_BUF struct buf line = {0};
    size_t count = url_find_field(query, "iss", &named);
    if (count == 0 ? needs_issuer : count > 1 || !span_is(buf_view(&named), issuer))
        return error_set(err,
                         "refusing the answer that the browser brought, which %s the issuer "
                         "%.300s",
                         count == 0 ? "does not name" : "is not from", issuer);
    if (url_find_field(query, "error", &said) > 0) {
        buf_add_char(&said, ' ');
        url_find_field(query, "error_description", &said);
        text_put_safe_line(&line, text_trim(buf_view(&said)));
        return error_set(err, "the issuer refused the login: %.400s", buf_str(&line));
    }
    if (url_find_field(query, "code", code) != 1 || !login_is_token(buf_view(code)))
        return error_set(err, "the answer that the browser brought has no proper code");
    return 0;
}

static int authorize(struct attempt *attempt, struct error *err) {
    AUTO_BUF struct buf query = {.secret = true};
    AUTO_BUF struct buf code = {.secret = true};
    bool needs_issuer = json_is_true(
        discovery_get(&attempt->discovery, "authorization_response_iss_parameter_supported"));
    if (put_random(&attempt->state, err) < 0 || put_random(&attempt->verifier, err) < 0)
        return -1;
    show_login_page(attempt);
    if (callback_await(&attempt->callback, buf_str(&attempt->state), &query, err) < 0)
        return -1;
    if (login_read_answer(buf_view(&query), buf_str(&attempt->login.issuer), needs_issuer, &code,
                          err) < 0)
        return -1;
    return tokens_redeem(&attempt->login, buf_str(&code), buf_str(&attempt->verifier), err);
}

static int save(const struct login *login, const char *server, struct error *err) {
    AUTO_FD int lock = logins_lock(server, err);
    if (lock < 0 || logins_save(server, login, err) < 0)
        return -1;
    logins_drop_challenge(server);
    logins_mark_new();
    return 0;
}

int login_run(const struct spec *spec, const struct remote_target *target,
              const struct login_request *request, struct error *err) {
    AUTO(attempt_free)
    struct attempt attempt = {
        .request = request, .login = login_new(), .callback.fd = -1, .verifier.secret = true};
    if (discovery_run(spec, target, &attempt.discovery, err) < 0)
        return -1;
    if (start_from_earlier(&attempt, spec->source.text, err) < 0)
        return -1;
    if (find_endpoints(&attempt, err) < 0)
        return -1;
    choose_scope(&attempt);
    if (listen_for_browser(&attempt, err) < 0)
        return -1;
    if (choose_client(&attempt, err) < 0)
        return -1;
    if (authorize(&attempt, err) < 0)
        return -1;
    return save(&attempt.login, spec->source.text, err);
}
