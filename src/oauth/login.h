/* The login itself: an authorization code with PKCE, by way of the person's browser. */
#pragma once

#include "remote/target.h"

/* Each pointer may be NULL. */
struct login_request {
    const char *client_id; /* of a client that was registered by hand */
    struct span client_secret;
    const char *redirect_uri;
    const char *scope; /* in place of what the server asks for */
    bool opens_no_browser;
};

/* Waits for the person, and stores the tokens. If it fails, an earlier login still stands. The kind
 * is ERROR_NOT_FOUND if the server has no logins. */
int login_run(const struct spec *spec, const struct remote_target *target,
              const struct login_request *request, struct error *err);

/* Checks the issuer's answer, which the browser brought as a query, and appends its code. */
int login_read_answer(struct span query, const char *issuer, bool needs_issuer, struct buf *code,
                      struct error *err);
