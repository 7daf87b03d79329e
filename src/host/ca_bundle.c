#include "host/ca_bundle.h"

#include <unistd.h>

#include "host/env.h"

const char *ca_bundle_find(void) {
    static const char *const variables[] = {"MCP_BOX_CA_BUNDLE", "SSL_CERT_FILE",
                                            "NIX_SSL_CERT_FILE"};
    static const char *const places[] = {
        "/etc/ssl/certs/ca-certificates.crt",                /* Debian, Arch, NixOS */
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", /* Fedora */
        "/etc/pki/tls/certs/ca-bundle.crt",                  /* older Red Hat */
        "/etc/ssl/ca-bundle.pem",                            /* SUSE */
        "/etc/ssl/cert.pem",                                 /* Alpine, macOS */
    };
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (env_get(variables[i]) != NULL)
            return env_get(variables[i]);
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (access(places[i], R_OK) == 0)
            return places[i];
    return NULL;
}
