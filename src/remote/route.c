#include "remote/route.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include "base/file.h"
#include "egress/upstream_proxy.h"
#include "os/ca_bundle.h"
#include "os/settings.h"

#define CONNECT_LIMIT_S 30L
/* A quiet connection is probed, so that one which died while the machine slept is found out. */
#define KEEPALIVE_IDLE_S 30L
#define KEEPALIVE_INTERVAL_S 5L
#define UNACKNOWLEDGED_LIMIT_MS 60000

#define SET(option, value) (curl_easy_setopt(curl, option, value) == CURLE_OK)

static curl_socket_t open_checked_socket(void *context, curlsocktype purpose,
                                         struct curl_sockaddr *to) {
    (void)purpose;
    struct route_use *use = context;
    if (use->route->open_socket != NULL)
        return use->route->open_socket(use->route->context);
    enum zone zone = zone_of_address(&to->addr, use->route->trusts_fake_ip);
    if (!use->uses_proxy && (zone & use->zones) == 0) {
        use->has_refused = true;
        use->refused = zone;
        return CURL_SOCKET_BAD;
    }
    use->has_tried = true;
    int fd = socket(to->family, to->socktype, to->protocol);
    if (fd >= 0 && fcntl(fd, F_SETFD, FD_CLOEXEC) < 0)
        fd_close(&fd);
    return fd;
}

static int tune_socket(void *context, curl_socket_t fd, curlsocktype purpose) {
    (void)purpose;
    if (((struct route_use *)context)->route->open_socket != NULL)
        return CURL_SOCKOPT_ALREADY_CONNECTED;
#ifdef TCP_USER_TIMEOUT /* without it, Linux resends to a dead peer for a quarter of an hour */
    (void)setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &(unsigned){UNACKNOWLEDGED_LIMIT_MS},
                     sizeof(unsigned));
#else
    (void)fd;
#endif
    return CURL_SOCKOPT_OK;
}

/* A bundle is given by its path where that is enough, since libcurl then parses it only once. */
static int set_certificates(struct route *route, CURL *curl, struct error *err) {
    const char *path = ca_bundle_find();
    if (!setting_is_set(SETTING_CA_BUNDLE)) {
        if (path == NULL || (SET(CURLOPT_CAINFO, path) && SET(CURLOPT_PROXY_CAINFO, path)))
            return 0;
        return error_set(err, "this libcurl does not take a CA bundle");
    }
    if (route->certificates.len == 0 && ca_bundle_read_all(&route->certificates, err) < 0) {
        buf_free(&route->certificates);
        return -1;
    }
    struct curl_blob pem = {.data = route->certificates.data, .len = route->certificates.len};
    if (SET(CURLOPT_CAINFO_BLOB, &pem) && SET(CURLOPT_PROXY_CAINFO_BLOB, &pem))
        return 0;
    return error_set(err, "this libcurl does not take a CA bundle");
}

static bool set_connection(CURL *curl, const char *proxy, struct route_use *use) {
    return SET(CURLOPT_PROXY, proxy != NULL ? proxy : "") && SET(CURLOPT_NOPROXY, "") &&
           SET(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L) &&
           SET(CURLOPT_CONNECTTIMEOUT, CONNECT_LIMIT_S) &&
           SET(CURLOPT_TCP_KEEPALIVE, (long)(use->route->open_socket == NULL)) &&
           SET(CURLOPT_TCP_KEEPIDLE, KEEPALIVE_IDLE_S) &&
           SET(CURLOPT_TCP_KEEPINTVL, KEEPALIVE_INTERVAL_S) &&
           SET(CURLOPT_OPENSOCKETFUNCTION, open_checked_socket) &&
           SET(CURLOPT_OPENSOCKETDATA, use) && SET(CURLOPT_SOCKOPTFUNCTION, tune_socket) &&
           SET(CURLOPT_SOCKOPTDATA, use);
}

int route_apply(struct route *route, const struct url *url, CURL *curl, struct route_use *use,
                struct error *err) {
    uint64_t trusts_fake_ip = 0;
    bool is_local = route->open_socket != NULL || url_is_loopback(url);
    const char *proxy = is_local ? NULL : upstream_proxy_for(url->host, url->port);
    *use = (struct route_use){.route = route,
                              .zones = is_local ? route->zones & ZONE_LOOPBACK : route->zones,
                              .uses_proxy = proxy != NULL};
    if (setting_number(SETTING_TRUST_FAKE_IP, &trusts_fake_ip, err) < 0)
        return -1;
    route->trusts_fake_ip = trusts_fake_ip == 1;
    if (route->open_socket == NULL && zone_check_url(url, route->zones, err) < 0)
        return -1;
    if (url->is_https && set_certificates(route, curl, err) < 0)
        return -1;
    if (!SET(CURLOPT_URL, url->text) || !set_connection(curl, proxy, use))
        return error_set(err, "libcurl refuses the options of a connection");
    return 0;
}

/* libcurl's own detailed message is not used: it may quote the proxy's URL, password and all. */
void route_explain(const struct route_use *use, const struct url *url, CURL *curl, CURLcode code,
                   struct error *err) {
    long proxy_status = 0;
    long cause = 0;
    curl_easy_getinfo(curl, CURLINFO_HTTP_CONNECTCODE, &proxy_status);
    curl_easy_getinfo(curl, CURLINFO_OS_ERRNO, &cause);
    const char *through = use->uses_proxy ? " through the proxy" : "";
    if (use->has_refused && !use->has_tried) {
        zone_refuse(url->host, use->refused, err);
        return;
    }
    if (code == CURLE_PEER_FAILED_VERIFICATION) {
        error_format(err,
                     "the certificate of %s is not trusted, or is for another name; if your "
                     "company issued it, set %s to a file with the company's CA",
                     url->origin, setting_name(SETTING_CA_BUNDLE));
        return;
    }
    if (proxy_status >= 300)
        error_format(err, "cannot reach %s: the proxy answered %ld", url->origin, proxy_status);
    else if (code == CURLE_COULDNT_RESOLVE_HOST)
        error_format(err, "cannot reach %s: the resolver knows no such name", url->origin);
    else if (code == CURLE_COULDNT_CONNECT)
        error_format(err, "cannot reach %s%s: %s", url->origin, through,
                     cause != 0 ? strerror((int)cause) : curl_easy_strerror(code));
    else
        error_format(err, "the connection to %s%s failed: %s", url->origin, through,
                     curl_easy_strerror(code));
    error_mark(err, ERROR_UNAVAILABLE);
}

enum zone route_zone_of_peer(const struct route_use *use, const char *address) {
    enum zone zone = ZONE_FORBIDDEN;
    if (use->uses_proxy)
        return ZONE_PUBLIC;
    (void)zone_of_text(address, use->route->trusts_fake_ip, &zone);
    return zone;
}

void route_free(struct route *route) {
    buf_free(&route->certificates);
}
