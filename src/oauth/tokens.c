#include "oauth/tokens.h"

#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "http/head.h"
#include "oauth/client.h"
#include "os/base64.h"
#include "os/timestamp.h"

#define EARLY_MAX_MS 60000
#define EARLY_SHARE 10 /* a token is refreshed in the last tenth of its life */

static void authenticate(const struct login *login, struct buf *headers, struct buf *form) {
    if (!span_is(buf_view(&login->client_auth), AUTH_BASIC)) {
        url_add_field(form, "client_id", buf_str(&login->client_id));
        if (span_is(buf_view(&login->client_auth), AUTH_POST))
            url_add_field(form, "client_secret", buf_str(&login->client_secret));
        return;
    }
    AUTO_BUF struct buf pair = {.secret = true};
    url_put_escaped(&pair, buf_view(&login->client_id));
    buf_add_char(&pair, ':');
    url_put_escaped(&pair, buf_view(&login->client_secret));
    buf_add_str(headers, "Authorization: Basic ");
    base64_put(headers, buf_view(&pair));
    buf_add_char(headers, '\n');
}

static int post(const struct login *login, const struct buf *endpoint, struct buf *form,
                struct fetch *fetch, struct error *err) {
    AUTO_BUF struct buf headers = {.secret = true};
    buf_add_str(&headers,
                "Content-Type: application/x-www-form-urlencoded\nAccept: application/json\n");
    authenticate(login, &headers, form);
    fetch->url = buf_view(endpoint);
    fetch->headers = buf_view(&headers);
    fetch->body = buf_view(form);
    return fetch_run(fetch, &(struct reach){.zones = (unsigned)login->zones & ZONE_ANY}, err);
}

/* Some issuers give the number as a string. */
static int64_t time_to_refresh(struct span expires_in) {
    struct span digits =
        json_type(expires_in) == JSON_STRING ? json_string_inside(expires_in) : expires_in;
    struct span whole;
    uint64_t life_s;
    if (!text_split(&digits, '.', &whole) || !text_to_uint(whole, INT32_MAX, &life_s) ||
        life_s == 0)
        return 0;
    int64_t life_ms = (int64_t)life_s * 1000;
    int64_t early_ms = life_ms / EARLY_SHARE < EARLY_MAX_MS ? life_ms / EARLY_SHARE : EARLY_MAX_MS;
    return timestamp_now_ms() + life_ms - early_ms;
}

/* An answer with no refresh token or scope leaves the old ones standing. */
static int take_tokens(struct login *login, struct span answer, struct error *err) {
    AUTO_BUF struct buf access = {.secret = true};
    AUTO_BUF struct buf refresh = {.secret = true};
    AUTO_BUF struct buf type = {0};
    AUTO_BUF struct buf scope = {0};
    json_string(json_get(answer, "access_token"), &access);
    json_string(json_get(answer, "refresh_token"), &refresh);
    if (!login_is_token(buf_view(&access)) ||
        (refresh.len > 0 && !login_is_token(buf_view(&refresh))))
        return error_set(err, "the issuer's answer has no proper token");
    if (json_string(json_get(answer, "token_type"), &type) &&
        text_is_in_any_case(buf_view(&type), "DPoP"))
        return error_set(err, "the issuer gives DPoP tokens, which mcp-box cannot use");
    login_set(&login->access_token, buf_view(&access));
    if (refresh.len > 0)
        login_set(&login->refresh_token, buf_view(&refresh));
    json_string(json_get(answer, "scope"), &scope);
    scope_add(&login->scope, buf_view(&scope));
    login->refresh_at = time_to_refresh(json_get(answer, "expires_in"));
    return 0;
}

/* Some issuers refuse with the status 200. */
static bool is_granted(const struct fetch *fetch) {
    return fetch->status / 100 == 2 && json_type(json_get(fetch->json, "error")) != JSON_STRING;
}

int tokens_redeem(struct login *login, const char *code, const char *verifier, struct error *err) {
    AUTO_BUF struct buf form = {.secret = true};
    AUTO_FETCH struct fetch fetch = {0};
    url_add_field(&form, "grant_type", "authorization_code");
    url_add_field(&form, "code", code);
    url_add_field(&form, "code_verifier", verifier);
    url_add_field(&form, "redirect_uri", buf_str(&login->redirect_uri));
    url_add_field(&form, "resource", buf_str(&login->resource));
    if (post(login, &login->token_endpoint, &form, &fetch, err) < 0)
        return -1;
    return is_granted(&fetch) ? take_tokens(login, fetch.json, err)
                              : fetch_explain(&fetch, "the code", err);
}

/* The issuer's words are left out of an error here, which goes to a client, unmasked. */
static int ask_for_refresh(struct login *login, struct error *err) {
    AUTO_BUF struct buf form = {.secret = true};
    AUTO_FETCH struct fetch fetch = {0};
    url_add_field(&form, "grant_type", "refresh_token");
    url_add_field(&form, "refresh_token", buf_str(&login->refresh_token));
    url_add_field(&form, "resource", buf_str(&login->resource));
    if (post(login, &login->token_endpoint, &form, &fetch, err) < 0)
        return -1;
    if (is_granted(&fetch))
        return take_tokens(login, fetch.json, err);
    struct span reason = json_get(fetch.json, "error");
    bool has_lost_client = json_string_is(reason, "invalid_client");
    if (!has_lost_client && !json_string_is(reason, "invalid_grant"))
        return error_set(err, "the issuer answered HTTP %d", fetch.status);
    buf_clear(&login->access_token);
    buf_clear(&login->refresh_token);
    if (has_lost_client)
        buf_clear(&login->client_id);
    return 0;
}

int tokens_refresh(const char *server, struct span stale, struct error *err) {
    AUTO_LOGIN struct login login = login_new();
    AUTO_FD int lock = logins_lock(server, err);
    if (lock < 0 || logins_load(server, &login, err) < 0)
        return -1;
    if (login.refresh_token.len == 0 || !span_equals(buf_view(&login.access_token), stale))
        return 0;
    if (ask_for_refresh(&login, err) < 0)
        return -1;
    return logins_save(server, &login, err);
}

static int revoke_one(const struct login *login, const struct buf *token, const char *hint,
                      struct error *err) {
    AUTO_BUF struct buf form = {.secret = true};
    AUTO_FETCH struct fetch fetch = {0};
    if (token->len == 0)
        return 0;
    url_add_field(&form, "token", buf_str(token));
    url_add_field(&form, "token_type_hint", hint);
    if (post(login, &login->revocation_endpoint, &form, &fetch, err) < 0)
        return -1;
    /* A signed access token cannot be revoked, and simply expires. */
    if (fetch.status / 100 == 2 || (token == &login->access_token && login->refresh_token.len > 0))
        return 0;
    return error_set(err, "the issuer answered HTTP %d", fetch.status);
}

int tokens_revoke(const struct login *login, struct error *err) {
    if (login->revocation_endpoint.len == 0)
        return 0;
    if (revoke_one(login, &login->refresh_token, "refresh_token", err) < 0)
        return -1;
    return revoke_one(login, &login->access_token, "access_token", err) < 0 ? -1 : 1;
}
