#include "http/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#define RECORD_BYTES (16 * KIB)

static int fail(const char *what, const char *path, struct error *err) {
    unsigned long code = ERR_get_error();
    const char *reason =
        ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);
    ERR_clear_error();
    return error_set(err, "cannot use %s as %s: %s", path, what,
                     reason != NULL ? reason : "OpenSSL gives no reason");
}

static int configure(SSL_CTX *context, const char *chain_path, const char *key_path,
                     struct error *err) {
    static char no_passphrase[] = ""; /* or OpenSSL would ask on the terminal */
    SSL_CTX_set_default_passwd_cb_userdata(context, no_passphrase);
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    if (SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) != 1)
        return error_set(err, "this OpenSSL has no TLS 1.2");
    if (SSL_CTX_use_certificate_chain_file(context, chain_path) != 1)
        return fail("a PEM certificate", chain_path, err);
    if (SSL_CTX_use_PrivateKey_file(context, key_path, SSL_FILETYPE_PEM) != 1 ||
        SSL_CTX_check_private_key(context) != 1) {
        fail("the key", key_path, err);
        return error_add_fix(err, "give the certificate's own key, as PEM with no passphrase");
    }
    return 0;
}

SSL_CTX *tls_context_open(const char *chain_path, const char *key_path, struct error *err) {
    SSL_CTX *context = memory_check(SSL_CTX_new(TLS_server_method()));
    if (configure(context, chain_path, key_path, err) == 0)
        return context;
    SSL_CTX_free(context);
    return NULL;
}

bool tls_context_has_name(SSL_CTX *context, struct span name) {
    /* To OpenSSL, a name that begins with a dot asks for any subdomain. */
    return name.len > 0 && name.ptr[0] != '.' &&
           X509_check_host(SSL_CTX_get0_certificate(context), name.ptr, name.len, 0, NULL) == 1;
}

void tls_context_free(SSL_CTX *context) {
    SSL_CTX_free(context);
}

SSL *tls_accept(SSL_CTX *context) {
    SSL *tls = memory_check(SSL_new(context));
    SSL_set_bio(tls, memory_check(BIO_new(BIO_s_mem())), memory_check(BIO_new(BIO_s_mem())));
    SSL_set_accept_state(tls);
    return tls;
}

bool tls_decrypt(SSL *tls, struct span received, struct buf *plain) {
    size_t count = 0;
    ERR_clear_error();
    if (BIO_write_ex(SSL_get_rbio(tls), received.ptr, received.len, &count) != 1)
        return false;
    for (char *room; (room = buf_reserve(plain, RECORD_BYTES)) != NULL; buf_grew(plain, count))
        if (SSL_read_ex(tls, room, RECORD_BYTES, &count) != 1)
            return SSL_get_error(tls, 0) == SSL_ERROR_WANT_READ;
    return false;
}

bool tls_encrypt(SSL *tls, struct span plain) {
    size_t count = 0;
    ERR_clear_error();
    return plain.len == 0 || SSL_write_ex(tls, plain.ptr, plain.len, &count) == 1;
}

void tls_end(SSL *tls) {
    (void)SSL_shutdown(tls);
}

void tls_take_output(SSL *tls, struct buf *out) {
    BIO *output = SSL_get_wbio(tls);
    size_t waiting = BIO_ctrl_pending(output);
    size_t count = 0;
    char *room = waiting > 0 ? buf_reserve(out, waiting) : NULL;
    if (room != NULL && BIO_read_ex(output, room, waiting, &count) == 1)
        buf_grew(out, count);
}

void tls_free(SSL *tls) {
    SSL_free(tls);
}
