#include "remote/zone.h"

#include "unit/unit.h"

static bool passes(const char *text, unsigned zones) {
    AUTO_URL struct url url = {0};
    return url_parse(span_of(text), NULL, &url, NULL) == 0 &&
           zone_check_url(&url, zones, NULL) == 0;
}

TEST(an_address_is_placed_however_it_is_written) {
    static const struct {
        const char *url;
        enum zone zone;
    } cases[] = {
        {"https://192.31.196.77/", ZONE_PUBLIC},
        {"https://10.0.0.1/", ZONE_PRIVATE},
        {"https://[fd12::1]/", ZONE_PRIVATE},
        {"https://[::ffff:192.168.0.1]/", ZONE_PRIVATE},
        {"https://LOCALHOST/", ZONE_LOOPBACK},
        {"http://a.localhost/", ZONE_LOOPBACK},
        {"http://[::1]:1/", ZONE_LOOPBACK},
        {"https://[::ffff:127.0.0.1]/", ZONE_LOOPBACK},
        {"https://0x7f.1/", ZONE_LOOPBACK},
        {"https://2130706433/", ZONE_LOOPBACK},
        {"https://169.254.169.254/", ZONE_FORBIDDEN},
        {"https://169.254.169.254./", ZONE_FORBIDDEN},
        {"https://0xa9fea9fe/", ZONE_FORBIDDEN},
        {"https://0.0.0.0/", ZONE_FORBIDDEN},
        {"https://[fe80::1]/", ZONE_FORBIDDEN},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        for (unsigned zone = ZONE_PUBLIC; zone <= ZONE_LOOPBACK; zone <<= 1)
            ck_assert_msg(passes(cases[i].url, zone) == (zone == cases[i].zone), "%s",
                          cases[i].url);
}

TEST(only_loopback_does_without_tls) {
    ck_assert(passes("https://a.test/", ZONE_PUBLIC));
    ck_assert(!passes("http://a.test/", ZONE_ANY));
    ck_assert(!passes("http://10.0.0.1/", ZONE_ANY));
    ck_assert(!passes("http://localhost.a.test/", ZONE_ANY));
}
