#include "engine/tls.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "base/text.h"

#define CONNECT_LIMIT_S 20L
#define KEEPALIVE_S 5L
#define UNACKNOWLEDGED_LIMIT_MS 20000

char *engine_tls_origin(const struct remote_address *address) {
    AUTO_BUF struct buf host = {0};
    text_put_host(&host, address->host);
    return text_format("https://%s:%u", buf_str(&host), (unsigned)address->port);
}

/* A child that inherited the connection would keep a box alive after us. */
static int tune_socket(void *context, curl_socket_t fd, curlsocktype purpose) {
    (void)context, (void)purpose;
#ifdef TCP_USER_TIMEOUT
    (void)setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &(unsigned){UNACKNOWLEDGED_LIMIT_MS},
                     sizeof(unsigned));
#endif
    return fcntl(fd, F_SETFD, FD_CLOEXEC) == 0 ? CURL_SOCKOPT_OK : CURL_SOCKOPT_ERROR;
}

/* NULL if it is missing. One that cannot be read counts as there, so that it fails by name. */
static char *find_file(const char *folder, const char *name) {
    char *path = text_format("%s/%s", folder, name);
    if (access(path, F_OK) == 0 || errno != ENOENT)
        return path;
    free(path);
    return NULL;
}

#define SET(option, value) (curl_easy_setopt(curl, option, value) == CURLE_OK)

bool engine_tls_set_options(CURL *curl, const char *folder) {
    AUTO_FREE char *authority = find_file(folder, "ca.pem");
    AUTO_FREE char *certificate = find_file(folder, "cert.pem");
    AUTO_FREE char *key = find_file(folder, "key.pem");
    if (authority != NULL && !(SET(CURLOPT_CAINFO, authority) && SET(CURLOPT_CAPATH, NULL)))
        return false;
    /* With no passphrase at all, OpenSSL would ask for one, on our stdin if it has to. */
    return SET(CURLOPT_SSLCERT, certificate) && SET(CURLOPT_SSLKEY, key) &&
           SET(CURLOPT_KEYPASSWD, "") && SET(CURLOPT_SSL_VERIFYPEER, 1L) &&
           SET(CURLOPT_SSL_VERIFYHOST, 2L) &&
           SET(CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2) &&
           SET(CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1) &&
           SET(CURLOPT_CONNECTTIMEOUT, CONNECT_LIMIT_S) && SET(CURLOPT_TCP_KEEPALIVE, 1L) &&
           SET(CURLOPT_TCP_KEEPIDLE, KEEPALIVE_S) && SET(CURLOPT_TCP_KEEPINTVL, KEEPALIVE_S) &&
           SET(CURLOPT_SOCKOPTFUNCTION, tune_socket);
}

/* In TLS 1.3 a server judges our certificate after the handshake has ended for us, and its reset
 * can overtake the alert that gives the reason. */
static bool has_hung_up_at_once(struct tls_failure failure) {
    return failure.was_first_request &&
           (failure.code == CURLE_SEND_ERROR || failure.code == CURLE_RECV_ERROR);
}

static int explain(const char *folder, struct tls_failure failure, struct error *err) {
    CURLcode code = failure.code;
    const char *detail = failure.detail[0] != '\0' ? failure.detail : curl_easy_strerror(code);
    struct span said = span_of(detail);
    if (code == CURLE_PEER_FAILED_VERIFICATION)
        return error_set_kind(err, ERROR_DENIED,
                              "its certificate does not verify (%s); use a host name that the "
                              "certificate has, and put its authority in %s/ca.pem",
                              detail, folder);
    if (code == CURLE_SSL_CACERT_BADFILE)
        return error_set_kind(err, ERROR_DENIED, "cannot read a PEM certificate from %s/ca.pem",
                              folder);
    if (code == CURLE_SSL_CERTPROBLEM)
        return error_set_kind(err, ERROR_DENIED,
                              "cannot use cert.pem and key.pem in %s; they have to be a readable "
                              "PEM certificate and its key, with no passphrase",
                              folder);
    bool has_refused_certificate =
        span_contains(said, "alert") &&
        (span_contains(said, "certificate") || span_contains(said, "unknown ca"));
    if (has_refused_certificate || has_hung_up_at_once(failure))
        return error_set_kind(err, ERROR_DENIED,
                              "it hung up, as it does when it refuses a client certificate; put a "
                              "cert.pem and key.pem that it trusts in %s",
                              folder);
    if (span_contains(said, "wrong version number"))
        return error_set(err, "it does not speak TLS; start it with --tlsverify, or use ssh://");
    return error_set_kind(err, ERROR_UNAVAILABLE, "%s; check that it is running", detail);
}

int engine_tls_explain(const struct remote_engine *remote, struct tls_failure failure,
                       struct error *err) {
    (void)explain(remote->tls_folder, failure, err);
    return error_wrap(err, "cannot reach the engine at %s", remote->address.text);
}
