/* The ranges are those of IANA's special-purpose address registries. The first match counts. */
#include "egress/address.h"

#include <netinet/in.h>

#include "base/span.h"

struct address_range {
    unsigned char prefix[16];
    unsigned bits;
    enum address_class class;
};

static const struct address_range ipv4[] = {
    {{169, 254}, 16, ADDRESS_FORBIDDEN},           /* link-local */
    {{100, 100, 100, 200}, 32, ADDRESS_FORBIDDEN}, /* Alibaba's metadata */
    {{168, 63, 129, 16}, 32, ADDRESS_FORBIDDEN},   /* Azure's host agent */
    {{0}, 8, ADDRESS_FORBIDDEN},            /* "this network"; 0.0.0.0 is loopback on Linux */
    {{192, 0, 0}, 24, ADDRESS_FORBIDDEN},   /* protocol assignments */
    {{192, 88, 99}, 24, ADDRESS_FORBIDDEN}, /* 6to4 relays */
    {{224}, 3, ADDRESS_FORBIDDEN},          /* multicast, reserved and broadcast */
    {{127}, 8, ADDRESS_PRIVATE},
    {{10}, 8, ADDRESS_PRIVATE},
    {{172, 16}, 12, ADDRESS_PRIVATE},
    {{192, 168}, 16, ADDRESS_PRIVATE},
    {{100, 64}, 10, ADDRESS_PRIVATE},   /* carrier-grade NAT, and VPNs */
    {{198, 18}, 15, ADDRESS_FAKE_IP},   /* benchmarking */
    {{192, 0, 2}, 24, ADDRESS_PRIVATE}, /* documentation */
    {{198, 51, 100}, 24, ADDRESS_PRIVATE},
    {{203, 0, 113}, 24, ADDRESS_PRIVATE},
    {{0}, 0, ADDRESS_PUBLIC},
};

static const struct address_range ipv6[] = {
    {{[15] = 1}, 128, ADDRESS_PRIVATE},                /* loopback */
    {{0xFD, 0x00, 0x0E, 0xC2}, 32, ADDRESS_FORBIDDEN}, /* Amazon's metadata */
    {{0xFD, 0x20, 0x00, 0xCE}, 32, ADDRESS_FORBIDDEN}, /* Google's */
    {{0xFC}, 7, ADDRESS_PRIVATE},                      /* unique local */
    {{0x20, 0x01, 0x00}, 23, ADDRESS_FORBIDDEN},       /* protocol assignments, with Teredo */
    {{0x20, 0x01, 0x0D, 0xB8}, 32, ADDRESS_PRIVATE},   /* documentation */
    {{0x3F, 0xFF, 0x00}, 20, ADDRESS_PRIVATE},
    {{0x20}, 3, ADDRESS_PUBLIC},
    {{0}, 0, ADDRESS_FORBIDDEN},
};

static const struct {
    struct address_range range;
    size_t ipv4_at;
} carriers[] = {
    {{.prefix = {[10] = 0xFF, 0xFF}, .bits = 96}, 12},      /* mapped */
    {{.prefix = {0x00, 0x64, 0xFF, 0x9B}, .bits = 96}, 12}, /* NAT64 */
    {{.prefix = {0x20, 0x02}, .bits = 16}, 2},              /* 6to4 */
};

static bool is_in(const struct address_range *range, const unsigned char *bytes) {
    size_t whole = range->bits / 8;
    unsigned spare = range->bits % 8;
    return memcmp(bytes, range->prefix, whole) == 0 &&
           (spare == 0 || (bytes[whole] ^ range->prefix[whole]) >> (8 - spare) == 0);
}

/* Each table ends in a range that holds everything. */
static enum address_class look_up(const struct address_range *table, const unsigned char *bytes) {
    while (!is_in(table, bytes))
        table++;
    return table->class;
}

enum address_class address_classify(const struct sockaddr *address) {
    if (address->sa_family == AF_INET)
        return look_up(ipv4,
                       (const unsigned char *)&((const struct sockaddr_in *)address)->sin_addr);
    if (address->sa_family != AF_INET6)
        return ADDRESS_FORBIDDEN;
    const unsigned char *bytes = ((const struct sockaddr_in6 *)address)->sin6_addr.s6_addr;
    for (size_t i = 0; i < COUNT_OF(carriers); i++)
        if (is_in(&carriers[i].range, bytes))
            return look_up(ipv4, bytes + carriers[i].ipv4_at);
    return look_up(ipv6, bytes);
}
