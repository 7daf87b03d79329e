#include "broker/authority.h"

#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "base/text.h"

#define LEAVES_MAX 16
#define VALID_DAYS 397       /* some clients refuse a longer time */
#define BACKDATED_S (86400L) /* the engine's clock may be behind ours */

#define LOOPBACK_ADDRESSES "IP:127.0.0.1,IP:::1"
#define LOOPBACK_NAMES                                                                             \
    "DNS:" HOST_LOCALHOST ",DNS:" HOST_DOCKER_INTERNAL ",DNS:" HOST_INTERNAL "," LOOPBACK_ADDRESSES
#define LOOPBACK_CONSTRAINTS                                                                       \
    ",permitted;DNS:" HOST_LOCALHOST ",permitted;DNS:" HOST_DOCKER_INTERNAL                        \
    ",permitted;DNS:" HOST_INTERNAL ",permitted;IP:127.0.0.1/255.255.255.255"                      \
    ",permitted;IP:::1/ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff"
#define NO_ADDRESS_CONSTRAINTS ",excluded;IP:0.0.0.0/0.0.0.0,excluded;IP:::/::"

struct leaf {
    char name[HOST_NAME_BYTES];
    X509 *certificate;
};

struct authority {
    EVP_PKEY *key;
    X509 *certificate;
    EVP_PKEY *leaf_key;
    struct leaf leaves[LEAVES_MAX]; /* the newest */
    size_t issued;
};

struct extension {
    int id;
    const char *value; /* in OpenSSL's own syntax */
};

static bool set_basics(X509 *certificate, const char *common_name, EVP_PKEY *key) {
    uint64_t serial = 0;
    return RAND_bytes((unsigned char *)&serial, sizeof serial) == 1 &&
           X509_set_version(certificate, X509_VERSION_3) == 1 &&
           ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial | 1) == 1 &&
           X509_gmtime_adj(X509_getm_notBefore(certificate), -BACKDATED_S) != NULL &&
           X509_time_adj_ex(X509_getm_notAfter(certificate), VALID_DAYS - 1, 0, NULL) != NULL &&
           X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                                      (const unsigned char *)common_name, -1, -1, 0) == 1 &&
           X509_set_pubkey(certificate, key) == 1;
}

static bool add_extension(X509 *certificate, X509 *issuer, struct extension extension) {
    X509V3_CTX context;
    X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
    X509_EXTENSION *made = X509V3_EXT_nconf_nid(NULL, &context, extension.id, extension.value);
    bool is_added = made != NULL && X509_add_ext(certificate, made, -1) == 1;
    X509_EXTENSION_free(made);
    return is_added;
}

/* The first certificate is the authority's own. The list of extensions ends in {0}. */
static X509 *issue(const struct authority *authority, const char *common_name, EVP_PKEY *key,
                   const struct extension *extensions) {
    X509 *certificate = memory_check(X509_new());
    X509 *issuer = authority->certificate != NULL ? authority->certificate : certificate;
    bool is_sound = set_basics(certificate, common_name, key) &&
                    X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) == 1;
    for (; is_sound && extensions->value != NULL; extensions++)
        is_sound = add_extension(certificate, issuer, *extensions);
    if (is_sound && X509_sign(certificate, authority->key, EVP_sha256()) > 0)
        return certificate;
    X509_free(certificate);
    return NULL;
}

static void put_constraints(const struct host_rules *names, struct buf *out) {
    bool has_loopback = false;
    buf_add_str(out, "critical");
    for (size_t i = 0; i < names->len; i++) {
        if (host_rule_is_this_machine(&names->items[i]))
            has_loopback = true;
        else
            buf_printf(out, ",permitted;DNS:%s", names->items[i].name);
    }
    buf_add_str(out, has_loopback ? LOOPBACK_CONSTRAINTS : NO_ADDRESS_CONSTRAINTS);
}

/* A strict client, such as Python 3.13, wants the key identifiers and the key usage. */
struct authority *authority_open(const struct host_rules *names, struct error *err) {
    AUTO_BUF struct buf constraints = {0};
    put_constraints(names, &constraints);
    const struct extension extensions[] = {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                                           {NID_key_usage, "critical,keyCertSign"},
                                           {NID_subject_key_identifier, "hash"},
                                           {NID_name_constraints, buf_str(&constraints)},
                                           {0}};
    struct authority *authority = NEW(struct authority);
    authority->key = EVP_EC_gen("P-256");
    authority->leaf_key = EVP_EC_gen("P-256");
    if (authority->key != NULL && authority->leaf_key != NULL)
        authority->certificate =
            issue(authority, "mcp-box authority for one run", authority->key, extensions);
    if (authority->certificate != NULL)
        return authority;
    authority_free(authority);
    error_format(err, "OpenSSL could not make the broker's certificate");
    return NULL;
}

void authority_put_pem(const struct authority *authority, struct buf *out) {
    BIO *pem = memory_check(BIO_new(BIO_s_mem()));
    char *text = NULL;
    if (PEM_write_bio_X509(pem, authority->certificate) != 1)
        out_of_memory();
    long len = BIO_get_mem_data(pem, &text);
    buf_add(out, text, (size_t)len);
    BIO_free(pem);
}

static X509 *leaf_for(struct authority *authority, const char *name) {
    for (size_t i = 0; i < LEAVES_MAX; i++)
        if (strcmp(authority->leaves[i].name, name) == 0)
            return authority->leaves[i].certificate;
    AUTO_FREE char *own_name = text_format("DNS:%s", name);
    const struct extension extensions[] = {
        {NID_basic_constraints, "critical,CA:FALSE"},
        {NID_key_usage, "critical,digitalSignature"},
        {NID_ext_key_usage, "serverAuth"},
        {NID_subject_key_identifier, "hash"},
        {NID_authority_key_identifier, "keyid:always"},
        {NID_subject_alt_name, host_is_this_machine(name) ? LOOPBACK_NAMES : own_name},
        {0}};
    struct leaf *leaf = &authority->leaves[authority->issued++ % LEAVES_MAX];
    X509_free(leaf->certificate);
    leaf->certificate = issue(authority, "mcp-box broker", authority->leaf_key, extensions);
    snprintf(leaf->name, sizeof leaf->name, "%s", name);
    return leaf->certificate;
}

bool authority_vouch(struct authority *authority, const char *name, SSL *tls) {
    X509 *leaf = leaf_for(authority, name);
    return leaf != NULL && SSL_use_cert_and_key(tls, leaf, authority->leaf_key, NULL, 1) == 1;
}

void authority_free(struct authority *authority) {
    if (authority == NULL)
        return;
    for (size_t i = 0; i < LEAVES_MAX; i++)
        X509_free(authority->leaves[i].certificate);
    X509_free(authority->certificate);
    EVP_PKEY_free(authority->key);
    EVP_PKEY_free(authority->leaf_key);
    free(authority);
}
