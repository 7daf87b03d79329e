#include "broker/broker.h"

#include <openssl/pem.h>
#include <openssl/ssl.h>

#include "broker/route.h"
#include "os/ca_bundle.h"

static SSL_CTX *open_context(const SSL_METHOD *method) {
    SSL_CTX *context = memory_check(SSL_CTX_new(method));
    SSL_CTX_set_options(context,
                        SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET | SSL_OP_CLEANSE_PLAINTEXT);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    if (SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) == 1 &&
        SSL_CTX_set_num_tickets(context, 0) == 1)
        return context;
    SSL_CTX_free(context);
    return NULL;
}

static void *parse_roots(void *context) {
    struct broker *broker = context;
    BIO *input = memory_check(BIO_new_mem_buf(buf_str(&broker->roots), (int)broker->roots.len));
    for (X509 *root; (root = PEM_read_bio_X509_AUX(input, NULL, NULL, NULL)) != NULL;
         X509_free(root))
        (void)X509_STORE_add_cert(SSL_CTX_get_cert_store(broker->to_origins), root);
    BIO_free(input);
    buf_free(&broker->roots);
    return NULL;
}

/* OpenSSL takes about as long to parse a system's roots as a box takes to start, so the two
 * overlap. */
static int trust_host_bundle(struct broker *broker, struct error *err) {
    if (ca_bundle_read_all(&broker->roots, err) < 0)
        return -1;
    SSL_CTX_set_verify(broker->to_origins, SSL_VERIFY_PEER, NULL);
    broker->is_parsing_roots = pthread_create(&broker->root_parser, NULL, parse_roots, broker) == 0;
    if (!broker->is_parsing_roots)
        parse_roots(broker);
    return 0;
}

SSL_CTX *broker_origin_context(struct broker *broker) {
    if (broker->is_parsing_roots)
        pthread_join(broker->root_parser, NULL);
    broker->is_parsing_roots = false;
    return broker->to_origins;
}

int broker_open(struct broker *broker, const struct spec *spec, struct secrets *secrets,
                struct buf *certificates, struct error *err) {
    AUTO(host_rules_free) struct host_rules names = {0};
    for (size_t i = 0; i < spec->key_places.len; i++)
        *ARRAY_ADD(names.items, names.len) = spec->key_places.items[i].host;
    for (size_t i = 0; i < spec->request_rules.len; i++)
        *ARRAY_ADD(names.items, names.len) = spec->request_rules.items[i].host;
    if (names.len == 0)
        return 0;
    if (keys_take(&broker->keys, spec, secrets, err) < 0)
        return -1;
    if ((broker->authority = authority_open(&names, err)) == NULL)
        return -1;
    buf_add_char(certificates, '\n');
    authority_put_pem(broker->authority, certificates);
    broker->to_box = open_context(TLS_server_method());
    broker->to_origins = open_context(TLS_client_method());
    if (broker->to_box == NULL || broker->to_origins == NULL)
        return error_set(err, "this OpenSSL has no TLS 1.2");
    return trust_host_bundle(broker, err);
}

bool broker_reads(const struct broker *broker, const char *name, uint16_t port) {
    const struct spec *spec = broker != NULL ? broker->keys.spec : NULL;
    return spec != NULL && (route_has_keys(spec, name, port) || route_has_rules(spec, name, port));
}

void broker_free(struct broker *broker) {
    keys_free(&broker->keys);
    authority_free(broker->authority);
    SSL_CTX_free(broker->to_box);
    SSL_CTX_free(broker_origin_context(broker));
    buf_free(&broker->roots);
    *broker = (struct broker){0};
}
