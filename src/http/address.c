#include "http/address.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <stdio.h>

#include "base/file.h"
#include "base/text.h"
#include "http/head.h"

#define LOOPBACK "127.0.0.1"

static bool copy_text(struct span text, char out[INET6_ADDRSTRLEN]) {
    if (text.len >= INET6_ADDRSTRLEN || span_find(text, '\0') != NULL)
        return false;
    snprintf(out, INET6_ADDRSTRLEN, "%.*s", SPAN_ARG(text));
    return true;
}

static bool read_ipv4(struct span host, struct http_address *address) {
    struct sockaddr_in ipv4 = {.sin_family = AF_INET, .sin_port = htons(address->port)};
    char text[INET6_ADDRSTRLEN];
    if (!copy_text(host, text) || inet_pton(AF_INET, text, &ipv4.sin_addr) != 1)
        return false;
    address->is_loopback = ntohl(ipv4.sin_addr.s_addr) >> 24 == 127;
    address->is_any = ipv4.sin_addr.s_addr == 0;
    address->socket_len = sizeof ipv4;
    memcpy(&address->socket, &ipv4, sizeof ipv4);
    return true;
}

static bool read_ipv6(struct span host, struct http_address *address) {
    struct sockaddr_in6 ipv6 = {.sin6_family = AF_INET6, .sin6_port = htons(address->port)};
    char text[INET6_ADDRSTRLEN];
    if (host.len < 2 || host.ptr[0] != '[' || host.ptr[host.len - 1] != ']')
        return false;
    struct span inside = {host.ptr + 1, host.len - 2};
    if (!copy_text(inside, text) || inet_pton(AF_INET6, text, &ipv6.sin6_addr) != 1)
        return false;
    address->is_loopback = IN6_IS_ADDR_LOOPBACK(&ipv6.sin6_addr);
    address->is_any = IN6_IS_ADDR_UNSPECIFIED(&ipv6.sin6_addr);
    address->socket_len = sizeof ipv6;
    memcpy(&address->socket, &ipv6, sizeof ipv6);
    return true;
}

bool http_address_of(struct span host, uint16_t port, struct http_address *address) {
    *address = (struct http_address){.port = port};
    if (text_is_in_any_case(host, "localhost"))
        host = span_of(LOOPBACK);
    snprintf(address->host, sizeof address->host, "%.*s", SPAN_ARG(host));
    return read_ipv4(host, address) || read_ipv6(host, address);
}

/* Where the digits of the port begin: past the last colon that is not within brackets. Else 0. */
static size_t port_offset(struct span text) {
    for (size_t i = text.len; i > 0 && text.ptr[i - 1] != ']'; i--)
        if (text.ptr[i - 1] == ':')
            return i;
    return 0;
}

bool http_host_of(struct span authority, struct span *host) {
    size_t port_at = port_offset(authority);
    uint64_t port = 0;
    *host = port_at > 0 ? span_head(authority, port_at - 1) : authority;
    return port_at == 0 || text_to_uint(span_skip(authority, port_at), UINT16_MAX, &port);
}

int http_address_parse(const char *text, struct http_address *address, struct error *err) {
    size_t port_at = port_offset(span_of(text));
    struct span host = port_at > 0 ? (struct span){text, port_at - 1} : span_of(LOOPBACK);
    uint64_t port = 0;
    if (!text_to_uint(span_of(text + port_at), UINT16_MAX, &port))
        return error_set(err, "'%s' is not [HOST:]PORT; end it in a port up to 65535, such as 8000",
                         text);
    if (!http_address_of(host, (uint16_t)port, address))
        return error_set(err,
                         "'%.*s' is not an address; use localhost, or an IP address such as "
                         "0.0.0.0 or [::1]",
                         SPAN_ARG(host));
    return 0;
}

static int bind_and_listen(int fd, const struct http_address *address) {
    int on = 1;
    if (fcntl(fd, F_SETFD, FD_CLOEXEC) < 0 || fd_set_nonblocking(fd, true) < 0)
        return -1;
    if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) < 0)
        return -1;
    if (bind(fd, (const struct sockaddr *)&address->socket, address->socket_len) < 0)
        return -1;
    return listen(fd, SOMAXCONN);
}

static int read_bound_port(int fd, uint16_t *port) {
    union {
        struct sockaddr any;
        struct sockaddr_in ipv4;
        struct sockaddr_in6 ipv6;
    } bound;
    socklen_t len = sizeof bound;
    memset(&bound, 0, sizeof bound);
    if (getsockname(fd, &bound.any, &len) < 0)
        return -1;
    *port = ntohs(bound.any.sa_family == AF_INET ? bound.ipv4.sin_port : bound.ipv6.sin6_port);
    return 0;
}

int http_listen(struct http_address *address, struct error *err) {
    int fd = socket(address->socket.ss_family, SOCK_STREAM, 0);
    if (fd >= 0 && bind_and_listen(fd, address) == 0 && read_bound_port(fd, &address->port) == 0)
        return fd;
    fd_close(&fd);
    if (errno == EADDRINUSE)
        return error_set(err, "port %d of %s is in use; choose another", address->port,
                         address->host);
    return error_errno(err, "cannot listen on %s:%d", address->host, address->port);
}
