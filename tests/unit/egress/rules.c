#include "egress/rules.h"

#include <arpa/inet.h>
#include <stdio.h>

#include "base/text.h"
#include "egress/address.h"
#include "egress/upstream_proxy.h"
#include "unit/typed.h"
#include "unit/unit.h"

static enum address_class classify(const char *text) {
    struct sockaddr_in four = {.sin_family = AF_INET};
    struct sockaddr_in6 six = {.sin6_family = AF_INET6};
    if (inet_pton(AF_INET, text, &four.sin_addr) == 1)
        return address_classify((struct sockaddr *)&four);
    ck_assert_msg(inet_pton(AF_INET6, text, &six.sin6_addr) == 1, "%s", text);
    return address_classify((struct sockaddr *)&six);
}

static void assert_all(const char *list, enum address_class class) {
    struct span word;
    for (struct span rest = span_of(list); text_split(&rest, ' ', &word);) {
        AUTO_FREE char *text = text_format("%.*s", SPAN_ARG(word));
        ck_assert_msg(classify(text) == class, "%s", text);
    }
}

TEST(special_ranges_are_known_to_their_edges) {
    assert_all(
        "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 128.0.0.0 "
        "169.253.255.255 169.255.0.0 172.15.255.255 172.32.0.0 192.167.255.255 198.17.255.255 "
        "198.20.0.0 223.255.255.255 2001:200:: 2606:4700::1 2a00::",
        ADDRESS_PUBLIC);
    assert_all(
        "10.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 127.0.0.1 127.255.255.255 172.16.0.0 "
        "172.31.255.255 192.168.0.0 192.0.2.1 198.51.100.1 203.0.113.1 "
        "::1 fc00:: fdff:: 2001:db8::1 3fff::",
        ADDRESS_PRIVATE);
    assert_all("198.18.0.0 198.19.255.255 ::ffff:198.18.0.1", ADDRESS_FAKE_IP);
    assert_all("0.0.0.0 0.255.255.255 169.254.0.0 169.254.169.254 100.100.100.200 168.63.129.16 "
               "192.0.0.192 "
               "224.0.0.1 240.0.0.0 255.255.255.255 :: ::127.0.0.1 fe80::1 febf:: fec0:: ff02::1 "
               "fd00:ec2::254 2001::1 64:ff9b:1::a00:1 100::1 ::ffff:0:7f00:1",
               ADDRESS_FORBIDDEN);
}

TEST(a_carried_address_is_judged_as_itself) {
    static const unsigned first_bytes[] = {0, 8, 10, 100, 127, 169, 172, 192, 224};
    for (int i = 0; i < 3000; i++) {
        unsigned a = random_item(first_bytes);
        unsigned b = random_below(2) ? 254 : (unsigned)random_below(256);
        char plain[64];
        char carried[3][64];
        snprintf(plain, sizeof plain, "%u.%u.0.1", a, b);
        snprintf(carried[0], sizeof carried[0], "::ffff:%u.%u.0.1", a, b);
        snprintf(carried[1], sizeof carried[1], "64:ff9b::%u.%u.0.1", a, b);
        snprintf(carried[2], sizeof carried[2], "2002:%02x%02x:1::", a, b);
        for (size_t form = 0; form < COUNT_OF(carried); form++)
            if (classify(carried[form]) != classify(plain))
                ck_abort_msg("%s", carried[form]);
    }
}

TEST(trusting_fake_ip_opens_that_range_and_no_other) {
    ck_assert(!rules_permit_address(ADDRESS_SCOPE_PUBLIC, ADDRESS_FAKE_IP, false));
    ck_assert(rules_permit_address(ADDRESS_SCOPE_PUBLIC, ADDRESS_FAKE_IP, true));
    for (int trusts = 0; trusts <= 1; trusts++) {
        ck_assert(rules_permit_address(ADDRESS_SCOPE_PUBLIC, ADDRESS_PUBLIC, trusts));
        ck_assert(!rules_permit_address(ADDRESS_SCOPE_PUBLIC, ADDRESS_PRIVATE, trusts));
        ck_assert(rules_permit_address(ADDRESS_SCOPE_PRIVATE, ADDRESS_PRIVATE, trusts));
        ck_assert(rules_permit_address(ADDRESS_SCOPE_PRIVATE, ADDRESS_FAKE_IP, trusts));
        ck_assert(!rules_permit_address(ADDRESS_SCOPE_PRIVATE, ADDRESS_FORBIDDEN, trusts));
        ck_assert(!rules_permit_address(ADDRESS_SCOPE_NONE, ADDRESS_FAKE_IP, trusts));
    }
}

TEST(names_and_ports_match_exactly) {
    static const struct {
        const char *name;
        uint16_t port;
        enum address_scope scope;
    } cases[] = {
        {"a.example.com", 443, ADDRESS_SCOPE_PUBLIC},
        {"a.b.example.com", 80, ADDRESS_SCOPE_PUBLIC},
        {"example.com", 443, ADDRESS_SCOPE_NONE},
        {"badexample.com", 443, ADDRESS_SCOPE_NONE},
        {"a.example.com.evil.test", 443, ADDRESS_SCOPE_NONE},
        {"a.example.com", 8443, ADDRESS_SCOPE_NONE},
        {"db.test", 5432, ADDRESS_SCOPE_PRIVATE},
        {"db.test", 443, ADDRESS_SCOPE_NONE},
        {"x.db.test", 5432, ADDRESS_SCOPE_NONE},
        {"host.internal", 81, ADDRESS_SCOPE_LOOPBACK},
        {"host.internal", 80, ADDRESS_SCOPE_NONE},
    };
    AUTO_SPEC struct spec spec =
        spec_of("shell --allow-host *.Example.COM. --allow-private-host db.test:5432 "
                "--allow-host *.internal --allow-host host.internal:81");
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_msg(rules_judge(&spec, cases[i].name, cases[i].port) == cases[i].scope, "%s:%u",
                      cases[i].name, cases[i].port);
}

TEST(a_port_of_localhost_is_the_same_under_each_name) {
    static const char *const typed[] = {"localhost", "LocalHost.", "127.0.0.1",
                                        "[::1]",     "::1",        HOST_DOCKER_INTERNAL};
    static const char *const asked[] = {HOST_LOCALHOST, HOST_DOCKER_INTERNAL, HOST_INTERNAL};
    for (size_t i = 0; i < COUNT_OF(typed); i++) {
        AUTO_FREE char *line = text_format("shell -n public --allow-host %s:3000", typed[i]);
        AUTO_SPEC struct spec spec = spec_of(line);
        for (size_t j = 0; j < COUNT_OF(asked); j++) {
            ck_assert(rules_judge(&spec, asked[j], 3000) == ADDRESS_SCOPE_LOOPBACK);
            ck_assert(rules_judge(&spec, asked[j], 80) == ADDRESS_SCOPE_NONE);
        }
        ck_assert(rules_judge(&spec, "a.test", 443) == ADDRESS_SCOPE_PUBLIC);
        ck_assert(rules_judge(&spec, "a.test", 3000) == ADDRESS_SCOPE_NONE);
    }
}

TEST(no_other_rule_opens_localhost) {
    AUTO_SPEC struct spec spec =
        spec_of("shell --allow-host host.internal:1 --allow-host *.internal:2 --allow-host "
                "*.docker.internal:2 --allow-private-host host.docker.internal:3");
    for (uint16_t port = 1; port <= 3; port++)
        ck_assert(rules_judge(&spec, HOST_LOCALHOST, port) == ADDRESS_SCOPE_NONE);
    ck_assert(rules_judge(&spec, HOST_DOCKER_INTERNAL, 2) == ADDRESS_SCOPE_NONE);
    ck_assert(rules_judge(&spec, HOST_DOCKER_INTERNAL, 3) == ADDRESS_SCOPE_PRIVATE);
}

TEST(public_is_the_web_and_no_local_name) {
    AUTO_SPEC struct spec spec = spec_of("fetch");
    uint16_t ports[ANSWER_PORTS_MAX];
    ck_assert(rules_judge(&spec, "a.test", 443) == ADDRESS_SCOPE_PUBLIC &&
              rules_judge(&spec, "a.test", 22) == ADDRESS_SCOPE_NONE);
    ck_assert_uint_eq(rules_ports(&spec, "printer.local", ports) +
                          rules_ports(&spec, "intranet", ports) +
                          rules_ports(&spec, HOST_INTERNAL, ports),
                      0);
}

TEST(no_proxy_covers_domains_and_ports) {
    const char *list = "a.test, .B.test,*.c.test d.test:8443,,10.0.0.0/8";
    ck_assert(upstream_is_bypassed(list, "a.test", 80) &&
              upstream_is_bypassed(list, "x.a.test", 80));
    ck_assert(upstream_is_bypassed(list, "b.test", 80) &&
              upstream_is_bypassed(list, "x.c.test", 80));
    ck_assert(upstream_is_bypassed(list, "d.test", 8443) &&
              !upstream_is_bypassed(list, "d.test", 443));
    ck_assert(!upstream_is_bypassed(list, "xa.test", 80) &&
              !upstream_is_bypassed("", "a.test", 80));
    ck_assert(upstream_is_bypassed("*", "a.test", 80));
}
