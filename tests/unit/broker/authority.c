#include "broker/authority.h"

#include <openssl/pem.h>
#include <openssl/ssl.h>

#include "unit/unit.h"

/* What a strict client that trusts the authority makes of its certificate for `name`. */
static int verdict_on(struct authority *authority, const char *name) {
    AUTO_BUF struct buf pem = {0};
    authority_put_pem(authority, &pem);
    ck_assert(!span_contains(buf_view(&pem), "PRIVATE KEY"));
    BIO *input = BIO_new_mem_buf(pem.data, (int)pem.len);
    X509 *root = PEM_read_bio_X509(input, NULL, NULL, NULL);
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    SSL *tls = SSL_new(context);
    X509_STORE *store = SSL_CTX_get_cert_store(context);
    X509_STORE_CTX *check = X509_STORE_CTX_new();
    ck_assert(authority_vouch(authority, name, tls) && X509_STORE_add_cert(store, root) == 1);
    ck_assert_int_eq(X509_STORE_CTX_init(check, store, SSL_get_certificate(tls), NULL), 1);
    X509_STORE_CTX_set_flags(check, X509_V_FLAG_X509_STRICT);
    int verdict = X509_verify_cert(check) == 1 ? X509_V_OK : X509_STORE_CTX_get_error(check);
    X509_STORE_CTX_free(check);
    SSL_free(tls);
    SSL_CTX_free(context);
    X509_free(root);
    BIO_free(input);
    return verdict;
}

TEST(an_authority_can_vouch_only_for_its_own_names) {
    struct host_rule names[] = {{.name = "a.test"},
                                {.name = "b.test", .subdomains = true},
                                {.name = HOST_LOCALHOST, .port = 1}};
    for (size_t count = 2; count <= 3; count++) {
        struct authority *authority = authority_open(&(struct host_rules){names, count}, NULL);
        ck_assert_ptr_nonnull(authority);
        ck_assert_int_eq(verdict_on(authority, "a.test"), X509_V_OK);
        ck_assert_int_eq(verdict_on(authority, "x.b.test"), X509_V_OK);
        ck_assert_int_eq(verdict_on(authority, "bank.test"), X509_V_ERR_PERMITTED_VIOLATION);
        ck_assert((verdict_on(authority, HOST_LOCALHOST) == X509_V_OK) == (count == 3));
        authority_free(authority);
    }
}
