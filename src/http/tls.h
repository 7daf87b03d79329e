/* TLS between buffers. It does no I/O. */
#pragma once

#include <openssl/types.h>

#include "base/buf.h"

/* Reads a chain of certificates and its key, both PEM. NULL on failure. */
SSL_CTX *tls_context_open(const char *chain_path, const char *key_path, struct error *err);
/* Whether the certificate is for a host of this name. */
bool tls_context_has_name(SSL_CTX *context, struct span name);
/* Takes NULL. */
void tls_context_free(SSL_CTX *context);

/* The server's side of one connection. SSL_set_connect_state makes it the client's. */
SSL *tls_accept(SSL_CTX *context);
/* Takes bytes from the peer, and appends what they decrypt to. False once the peer has closed or
 * broken the connection. */
bool tls_decrypt(SSL *tls, struct span received, struct buf *plain);
bool tls_encrypt(SSL *tls, struct span plain);
/* Says that no more will be sent. */
void tls_end(SSL *tls);
/* Appends what has to be sent to the peer. Call it after each of the three above. */
void tls_take_output(SSL *tls, struct buf *out);
/* Takes NULL. */
void tls_free(SSL *tls);
