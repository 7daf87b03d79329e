/* Who mcp-box is to an issuer: a client that was registered by hand, the URL of a metadata
 * document, or one that it registers itself. */
#pragma once

#include "oauth/discovery.h"
#include "oauth/logins.h"

#define AUTH_NONE "none"
#define AUTH_BASIC "client_secret_basic"
#define AUTH_POST "client_secret_post"

/* Each sets the login's `client_*` members. */
void client_use_given(struct login *login, const struct discovery *discovery, const char *id,
                      struct span secret);
/* Needs the login's `redirect_uri`. */
int client_obtain(struct login *login, const struct discovery *discovery, struct error *err);
