#include "oauth/client.h"

#include "base/json_build.h"
#include "os/settings.h"

#define AUTH_METHODS "token_endpoint_auth_methods_supported"

/* An issuer that lists no methods takes the first of these. */
static const char *method_for_secret(const struct discovery *discovery) {
    if (discovery_lists(discovery, AUTH_METHODS, AUTH_BASIC))
        return AUTH_BASIC;
    if (discovery_lists(discovery, AUTH_METHODS, AUTH_POST))
        return AUTH_POST;
    return discovery_lists(discovery, AUTH_METHODS, AUTH_NONE) ? AUTH_NONE : AUTH_BASIC;
}

void client_use_given(struct login *login, const struct discovery *discovery, const char *id,
                      struct span secret) {
    login_set(&login->client_id, span_of(id));
    login_set(&login->client_secret, secret);
    login_set(&login->client_auth,
              span_of(secret.len > 0 ? method_for_secret(discovery) : AUTH_NONE));
}

static int use_document(struct login *login, const struct discovery *discovery, const char *text,
                        struct error *err) {
    AUTO_URL struct url url = {0};
    if (url_parse(span_of(text), NULL, &url, NULL) < 0 || !url.is_https ||
        strcmp(url.path, "/") == 0)
        return error_set(err, "%s has to be an https:// URL with a path",
                         setting_name(SETTING_CLIENT_METADATA_URL));
    client_use_given(login, discovery, text, SPAN_NONE);
    return 0;
}

static void put_registration(struct buf *body, const struct login *login,
                             const struct discovery *discovery) {
    bool takes_public = discovery_get(discovery, AUTH_METHODS).ptr == NULL ||
                        discovery_lists(discovery, AUTH_METHODS, AUTH_NONE);
    bool takes_refresh = discovery_get(discovery, "grant_types_supported").ptr == NULL ||
                         discovery_lists(discovery, "grant_types_supported", "refresh_token");
    buf_printf(body,
               "{\"client_name\":\"mcp-box\",\"application_type\":\"native\","
               "\"response_types\":[\"code\"],\"grant_types\":[\"authorization_code\"%s],"
               "\"token_endpoint_auth_method\":\"%s\",",
               takes_refresh ? ",\"refresh_token\"" : "",
               takes_public ? AUTH_NONE : method_for_secret(discovery));
    buf_add_str(body, "\"redirect_uris\":[");
    json_put_string(body, buf_view(&login->redirect_uri));
    buf_add_str(body, "]}");
}

static int take_registration(struct login *login, const struct discovery *discovery,
                             struct span answer, struct error *err) {
    AUTO_BUF struct buf id = {0};
    AUTO_BUF struct buf secret = {.secret = true};
    AUTO_BUF struct buf method = {0};
    json_string(json_get(answer, "client_id"), &id);
    json_string(json_get(answer, "client_secret"), &secret);
    json_string(json_get(answer, "token_endpoint_auth_method"), &method);
    if (!login_is_token(buf_view(&id)) || (secret.len > 0 && !login_is_token(buf_view(&secret))))
        return error_set(err, "the issuer's answer to the registration has no proper client");
    client_use_given(login, discovery, buf_str(&id), buf_view(&secret));
    if (json_build_key_is_among(json_get(answer, "token_endpoint_auth_method"),
                                KEYS(AUTH_NONE, AUTH_BASIC, AUTH_POST)) &&
        secret.len > 0)
        login_set(&login->client_auth, buf_view(&method));
    return 0;
}

static int ask_for_client(struct error *err) {
    return error_add_fix(err, "register a client with the issuer and pass --client-id, or send a "
                              "key with --header");
}

int client_obtain(struct login *login, const struct discovery *discovery, struct error *err) {
    const char *document = setting_text(SETTING_CLIENT_METADATA_URL);
    if (document != NULL &&
        json_is_true(discovery_get(discovery, "client_id_metadata_document_supported")))
        return use_document(login, discovery, document, err);
    AUTO_URL struct url endpoint = {0};
    AUTO_BUF struct buf body = {0};
    int found = discovery_endpoint(discovery, "registration_endpoint", &endpoint, err);
    if (found < 0)
        return -1;
    if (found == 0) {
        error_format(err, "the issuer does not let a client register itself");
        return ask_for_client(err);
    }
    put_registration(&body, login, discovery);
    AUTO_FETCH struct fetch fetch = {
        .url = span_of(endpoint.text),
        .headers = span_of("Content-Type: application/json\nAccept: application/json\n"),
        .body = buf_view(&body)};
    if (fetch_run(&fetch, &discovery->reach, err) < 0)
        return -1;
    if (fetch.status / 100 == 2)
        return take_registration(login, discovery, fetch.json, err);
    fetch_explain(&fetch, "to register mcp-box", err);
    return ask_for_client(err);
}
