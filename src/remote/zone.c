#include "remote/zone.h"

#include <arpa/inet.h>
#include <netinet/in.h>

#include "egress/address.h"

#define LOOPBACK_FIRST_BYTE 127
#define MAPPED_IPV4_AT 12

static bool is_loopback(const struct sockaddr *address) {
    if (address->sa_family == AF_INET)
        return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 ==
               LOOPBACK_FIRST_BYTE;
    const struct in6_addr *ipv6 = &((const struct sockaddr_in6 *)address)->sin6_addr;
    return IN6_IS_ADDR_LOOPBACK(ipv6) ||
           (IN6_IS_ADDR_V4MAPPED(ipv6) && ipv6->s6_addr[MAPPED_IPV4_AT] == LOOPBACK_FIRST_BYTE);
}

enum zone zone_of_address(const struct sockaddr *address, bool trusts_fake_ip) {
    enum address_class class = address_classify(address);
    if (class == ADDRESS_FORBIDDEN)
        return ZONE_FORBIDDEN;
    if (class == ADDRESS_PUBLIC || (class == ADDRESS_FAKE_IP && trusts_fake_ip))
        return ZONE_PUBLIC;
    return is_loopback(address) ? ZONE_LOOPBACK : ZONE_PRIVATE;
}

bool zone_of_text(const char *text, bool trusts_fake_ip, enum zone *zone) {
    struct sockaddr_in ipv4 = {.sin_family = AF_INET};
    struct sockaddr_in6 ipv6 = {.sin6_family = AF_INET6};
    if (inet_pton(AF_INET, text, &ipv4.sin_addr) == 1)
        *zone = zone_of_address((const struct sockaddr *)&ipv4, trusts_fake_ip);
    else if (inet_pton(AF_INET6, text, &ipv6.sin6_addr) == 1)
        *zone = zone_of_address((const struct sockaddr *)&ipv6, trusts_fake_ip);
    else
        return false;
    return true;
}

int zone_refuse(const char *host, enum zone zone, struct error *err) {
    const char *where = zone == ZONE_PUBLIC     ? "a public address"
                        : zone == ZONE_PRIVATE  ? "a private address"
                        : zone == ZONE_LOOPBACK ? "this machine's loopback"
                                                : "a link-local, metadata or reserved address";
    return error_set_kind(err, ERROR_DENIED, "refusing to connect to %s, which is at %s", host,
                          where);
}

int zone_check_url(const struct url *url, unsigned zones, struct error *err) {
    enum zone zone = ZONE_LOOPBACK;
    bool is_known = url_is_loopback(url) || zone_of_text(url->host, false, &zone);
    if (is_known && (zone & zones) == 0)
        return zone_refuse(url->host, zone, err);
    if (!url->is_https && !url_is_loopback(url))
        return error_set(err, "refusing to connect to %s: only loopback is reached without TLS",
                         url->origin);
    return 0;
}
