/* A certificate authority for one run. Its key is only ever in memory, and it can vouch for no name
 * but those whose requests are brokered. */
#pragma once

#include <openssl/types.h>

#include "spec/hosts.h"

struct authority;

/* NULL on failure. */
struct authority *authority_open(const struct host_rules *names, struct error *err);
/* Appends its certificate, for the box to trust. */
void authority_put_pem(const struct authority *authority, struct buf *out);
/* Gives a server's side of a connection a certificate for this name. */
bool authority_vouch(struct authority *authority, const char *name, SSL *tls);
/* Takes NULL. */
void authority_free(struct authority *authority);
