/* Linked only into the self-contained Linux binary, where no shared library may be loaded. */
#include <nss.h>
#include <openssl/ssl.h>
#include <stdlib.h>

/* A static glibc would load whatever modules nsswitch.conf names, which are built for the host's
 * glibc and crash ours. These two sources are built in. */
__attribute__((constructor)) static void use_only_built_in_name_services(void) {
    static const char *const tables[] = {"passwd", "group", "initgroups", "services", "protocols"};
    __nss_configure_lookup("hosts", "files dns");
    for (size_t i = 0; i < sizeof tables / sizeof tables[0]; i++)
        __nss_configure_lookup(tables[i], "files");
}

/* The host's openssl.cnf may name providers and engines, which are shared libraries too. The first
 * call decides for every library that uses OpenSSL afterwards. */
__attribute__((constructor)) static void ignore_openssl_settings(void) {
    if (OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, NULL) != 1)
        abort();
}

/* libgit2 would spend 25 ms of each start on reading Debian's CA bundle, where only a clone needs
 * one, and names its own. scripts/dist-libraries has the linker send that call here. */
int __wrap_SSL_CTX_set_default_verify_paths(SSL_CTX *context);
int __wrap_SSL_CTX_set_default_verify_paths(SSL_CTX *context) {
    (void)context;
    return 1;
}
