/* Gets, refreshes and revokes tokens. Each function waits for the issuer. */
#pragma once

#include "oauth/logins.h"

/* Trades an authorization code for tokens, which it puts in the login. */
int tokens_redeem(struct login *login, const char *code, const char *verifier, struct error *err);

/* Replaces the access token `stale` in a server's stored login, unless another process has. If the
 * issuer says that the login is over, its tokens are dropped, and that counts as success. */
int tokens_refresh(const char *server, struct span stale, struct error *err);

/* Returns 1, or 0 if the issuer has no way to revoke them, or -1. */
int tokens_revoke(const struct login *login, struct error *err);
