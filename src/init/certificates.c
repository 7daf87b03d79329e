#include "init/certificates.h"

#include "base/file.h"
#include "init/account.h"

#define BUNDLE_PATH ACCOUNT_DIR "/ca-bundle.pem"
#define BUNDLE_MAX_BYTES (4 * MIB)

static const char *const usual_bundles[] = {
    "/etc/ssl/certs/ca-certificates.crt", "/etc/ssl/certs/ca-bundle.crt",
    "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"};
static const char *const bundle_variables[] = {
    "SSL_CERT_FILE", "CURL_CA_BUNDLE",      "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE",
    "PIP_CERT",      "NODE_EXTRA_CA_CERTS", "AWS_CA_BUNDLE",  "DENO_CERT"};

static bool read_bundle(const char *path, struct buf *bundle) {
    buf_clear(bundle);
    return path != NULL && file_read(path, BUNDLE_MAX_BYTES, bundle, NULL) == 0;
}

int certificates_install(const char *pem, struct error *err) {
    AUTO_BUF struct buf bundle = {0};
    bool found = read_bundle(getenv("SSL_CERT_FILE"), &bundle);
    for (size_t i = 0; !found && i < COUNT_OF(usual_bundles); i++)
        found = read_bundle(usual_bundles[i], &bundle);
    buf_printf(&bundle, "\n%s\n", pem);
    if (buf_check(&bundle, err) < 0 || file_replace(BUNDLE_PATH, buf_view(&bundle), 0644, err) < 0)
        return -1;
    for (size_t i = 0; i < COUNT_OF(bundle_variables); i++)
        if (setenv(bundle_variables[i], BUNDLE_PATH, 1) < 0)
            return error_no_memory(err);
    return 0;
}
