#include "cli/verb.h"

#include "base/file.h"
#include "base/text.h"
#include "oauth/login.h"
#include "oauth/tokens.h"
#include "os/say.h"
#include "spec/remote_spec.h"

static int read_remote_spec(const struct invocation *call, struct spec *spec, struct error *err) {
    AUTO_SPECSET struct specset specset = {0};
    if (invocation_specset(call, &specset, err) < 0)
        return -1;
    /* A lock cannot be made until there is a login. */
    if (resolve_without_lock(&specset, call->operands.items[0], &call->overrides, spec, err) < 0)
        return -1;
    if (spec_is_remote(spec))
        return 0;
    return error_set(err,
                     "'%s' runs in a box, and only a remote server has a login; give it a key "
                     "with --secret",
                     spec->label);
}

static int fetch_client_secret(const char *source, struct secrets *fetched, struct error *err) {
    AUTO_FREE char *text = text_format("CLIENT_SECRET=%s", source);
    AUTO(secret_ref_free) struct secret_ref ref = {0};
    if (secret_ref_parse(text, NULL, &ref, err) < 0)
        return error_wrap(err, "--client-secret");
    return secrets_fetch(&(struct secret_refs){.items = &ref, .len = 1}, &(struct mounts){0},
                         fetched, err);
}

static int log_in(const struct invocation *call, const struct spec *spec,
                  const struct login_request *request, struct error *err) {
    AUTO_SECRETS struct secrets secrets = {0};
    AUTO_REMOTE_TARGET struct remote_target target = {0};
    if (remote_spec_has_header(spec, "Authorization"))
        return error_set(err,
                         "'%s' is sent an Authorization header, so a login would not be used; "
                         "drop that header",
                         call->operands.items[0]);
    if (secrets_fetch(&spec->secrets, &spec->mounts, &secrets, err) < 0)
        return -1;
    if (remote_target_make(spec, &secrets, &target, err) < 0)
        return -1;
    if (login_run(spec, &target, request, err) < 0)
        return -1;
    say("logged in to %s", target.url.origin);
    return 0;
}

static int run_login(const struct invocation *call, struct error *err) {
    AUTO_SPEC struct spec spec = {0};
    AUTO_SECRETS struct secrets client = {0};
    const char *secret_source = invocation_flag(call, "client-secret");
    struct login_request request = {
        .client_id = invocation_flag(call, "client-id"),
        .redirect_uri = invocation_flag(call, "redirect-uri"),
        .scope = invocation_flag(call, "scope"),
        .opens_no_browser = invocation_flag(call, "no-browser") != NULL,
    };
    if (secret_source != NULL && request.client_id == NULL)
        return invocation_misuse(call->verb, "--client-secret needs --client-id");
    if (request.client_id != NULL && !login_is_token(span_of(request.client_id)))
        return invocation_misuse(call->verb, "--client-id takes printable ASCII");
    if (read_remote_spec(call, &spec, err) < 0)
        return -1;
    if (secret_source != NULL && fetch_client_secret(secret_source, &client, err) < 0)
        return -1;
    if (client.len > 0)
        request.client_secret = buf_view(&client.items[0].value);
    return log_in(call, &spec, &request, err);
}

const struct verb verb_login = {
    .name = "login",
    .operands = "SERVER",
    .offers = OFFER_SERVERS,
    .summary = "Log in to a remote server with OAuth",
    .details =
        "Opens a browser, and prints its URL too. Servers that are running use the login at\n"
        "once. After a server has asked for more access, log in again to give it.",
    .min_operands = 1,
    .max_operands = 1,
    .takes_options = true,
    .flags = {{"client-id", "ID", "Use a client that you registered with the issuer", 0},
              {"client-secret", "SOURCE", "Its secret, from env:VAR, file:PATH or cmd:COMMAND", 0},
              {"redirect-uri", "URL", "Its redirect URI, on loopback (default: a free port)", 0},
              {"scope", "SCOPES", "Ask for these, not for those that the server names", 0},
              {"no-browser", NULL, "Only print the URL", 0}},
    .run = run_login,
};

/* The login is removed whatever the issuer says. */
static void revoke_tokens(const struct login *login) {
    struct error why;
    bool has_tokens = login->access_token.len > 0 || login->refresh_token.len > 0;
    int revoked = has_tokens ? tokens_revoke(login, &why) : 1;
    if (revoked < 0)
        say("warning: the tokens were not revoked: %s; do that in your account's settings",
            why.text);
    else if (revoked == 0)
        say("the issuer has no way to revoke tokens, so they last until they expire");
}

static int run_logout(const struct invocation *call, struct error *err) {
    AUTO_SPEC struct spec spec = {0};
    AUTO_LOGIN struct login login = login_new();
    if (read_remote_spec(call, &spec, err) < 0)
        return -1;
    const char *server = spec.source.text;
    logins_drop_challenge(server);
    if (logins_load(server, &login, NULL) == 0) {
        say("there is no login for this server");
        return 0;
    }
    AUTO_FD int lock = logins_lock(server, err);
    if (lock < 0)
        return -1;
    (void)logins_load(server, &login, NULL); /* it may have been refreshed meanwhile */
    if (logins_remove(server, err) < 0)
        return -1;
    revoke_tokens(&login);
    say("logged out");
    return 0;
}

const struct verb verb_logout = {
    .name = "logout",
    .operands = "SERVER",
    .offers = OFFER_SERVERS,
    .summary = "Revoke and remove a remote server's login",
    .min_operands = 1,
    .max_operands = 1,
    .takes_options = true,
    .run = run_logout,
};
