#include "os/ca_bundle.h"

#include <unistd.h>

#include "base/file.h"
#include "os/env.h"
#include "os/settings.h"

#define BUNDLE_MAX_BYTES (4 * MIB)

const char *ca_bundle_find(void) {
    static const char *const variables[] = {"SSL_CERT_FILE", "NIX_SSL_CERT_FILE"};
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

int ca_bundle_read_system(struct buf *pem, struct error *err) {
    const char *path = ca_bundle_find();
    if (path != NULL && file_read(path, BUNDLE_MAX_BYTES, pem, err) < 0)
        return error_wrap(err, "the system's CA bundle (SSL_CERT_FILE names another)");
    return 0;
}

int ca_bundle_read_all(struct buf *pem, struct error *err) {
    if (ca_bundle_read_system(pem, err) < 0)
        return -1;
    const char *added = setting_text(SETTING_CA_BUNDLE);
    if (added == NULL)
        return 0;
    buf_add_char(pem, '\n'); /* the first file may not end in one */
    if (file_read(added, BUNDLE_MAX_BYTES, pem, err) < 0)
        return error_wrap(err, "MCP_BOX_CA_BUNDLE");
    return 0;
}

int ca_bundle_read_for_builds(struct buf *pem, struct error *err) {
    const char *path = setting_text(SETTING_CA_BUNDLE);
    if (path == NULL)
        path = env_or("NODE_EXTRA_CA_CERTS", env_get("SSL_CERT_FILE"));
    if (path != NULL && file_read(path, BUNDLE_MAX_BYTES, pem, err) < 0)
        return error_wrap(err, "the CA bundle (MCP_BOX_CA_BUNDLE names another)");
    return 0;
}
