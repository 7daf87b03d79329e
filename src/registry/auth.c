#include "registry/auth.h"

#include "base/json.h"
#include "base/text.h"
#include "http/auth_header.h"
#include "http/head.h"
#include "os/base64.h"
#include "registry/request.h"

#define TOKEN_ANSWER_MAX_BYTES (256 * KIB)

void registry_challenge_parse(struct span text, struct registry_challenge *challenge) {
    AUTO_AUTH_HEADER struct auth_header header = {.rest = text};
    while (auth_header_next(&header)) {
        struct span value = buf_view(&header.value);
        challenge->takes_basic |= text_is_in_any_case(header.scheme, "Basic");
        if (!text_is_in_any_case(header.scheme, "Bearer") || !http_is_value(value))
            continue;
        if (text_is_in_any_case(header.name, "realm") && challenge->realm.len == 0)
            buf_add_span(&challenge->realm, value);
        if (text_is_in_any_case(header.name, "service") && challenge->service.len == 0)
            buf_add_span(&challenge->service, value);
    }
}

void registry_challenge_free(struct registry_challenge *challenge) {
    buf_free(&challenge->realm);
    buf_free(&challenge->service);
}

/* False if the login has no password. */
static bool put_basic(struct span login, struct buf *authorization) {
    AUTO_BUF struct buf pair = {.secret = true};
    json_string(json_get(login, "username"), &pair);
    buf_add_char(&pair, ':');
    if (!json_string(json_get(login, "password"), &pair))
        return false;
    buf_add_str(authorization, "Basic ");
    base64_put(authorization, buf_view(&pair));
    return true;
}

static int put_bearer(const struct registry_request *request, struct buf *authorization,
                      struct error *err) {
    const char *origin = request->url->origin;
    AUTO_BUF struct buf token = {.secret = true};
    struct span answer = SPAN_NONE;
    if (request->status / 100 == 4)
        return 0;
    if (request->status != 200)
        return error_set_kind(err, ERROR_UNAVAILABLE, "the token service at %s answered HTTP %ld",
                              origin, request->status);
    if (json_parse(buf_view(&request->answer), &answer, NULL) < 0)
        return error_set(err, "the answer of the token service at %s is not JSON", origin);
    json_string(json_get(answer, "token"), &token);
    if (token.len == 0)
        json_string(json_get(answer, "access_token"), &token);
    if (token.len == 0 || !http_is_value(buf_view(&token)))
        return error_set(err, "the token service at %s gave no usable token", origin);
    buf_printf(authorization, "Bearer %s", buf_str(&token));
    return 1;
}

/* An identity token is an OAuth refresh token, which is posted. A password goes with a GET. */
static int ask_for_token(const struct url *realm, struct buf *fields, struct span login,
                         struct buf *authorization, struct error *err) {
    AUTO_URL struct url url = {0};
    AUTO_BUF struct buf identity = {.secret = true};
    AUTO_BUF struct buf basic = {.secret = true};
    AUTO_BUF struct buf address = {0};
    AUTO_REGISTRY_REQUEST struct registry_request request = {.url = &url,
                                                             .max_bytes = TOKEN_ANSWER_MAX_BYTES};
    buf_add_str(&address, realm->text);
    if (json_string(json_get(login, "identitytoken"), &identity)) {
        url_add_field(fields, "grant_type", "refresh_token");
        url_add_field(fields, "client_id", "mcp-box");
        url_add_field(fields, "refresh_token", buf_str(&identity));
        request.form = buf_str(fields);
    } else {
        buf_printf(&address, "%c%s", strchr(realm->text, '?') != NULL ? '&' : '?', buf_str(fields));
        request.authorization = put_basic(login, &basic) ? buf_str(&basic) : NULL;
    }
    if (url_parse(buf_view(&address), NULL, &url, err) < 0)
        return -1;
    if (registry_request_run(&request, err) < 0)
        return -1;
    return put_bearer(&request, authorization, err);
}

int registry_authorize(const struct url *registry, const char *repository,
                       const struct registry_challenge *challenge, struct span login,
                       struct buf *authorization, struct error *err) {
    if (challenge->realm.len == 0)
        return challenge->takes_basic && put_basic(login, authorization);
    AUTO_URL struct url realm = {0};
    if (url_parse(buf_view(&challenge->realm), NULL, &realm, err) < 0)
        return error_wrap(err, "%s names a token service that cannot be used", registry->origin);
    if (registry_check_next_url(registry, &realm, err) < 0)
        return -1;
    AUTO_BUF struct buf fields = {.secret = true};
    AUTO_FREE char *scope = text_format("repository:%s:pull", repository);
    url_add_field(&fields, "scope", scope);
    if (challenge->service.len > 0)
        url_add_field(&fields, "service", buf_str(&challenge->service));
    return ask_for_token(&realm, &fields, login, authorization, err);
}
