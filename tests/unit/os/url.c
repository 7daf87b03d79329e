#include "os/url.h"

#include "unit/unit.h"

TEST(a_url_has_one_spelling) {
    static const char *const cases[][2] = {
        {"HTTPS://A.Test:443#part", "https://a.test/"},
        {"http://[::1]:80/a/../b?", "http://[::1]/b"},
        {"/x?k=[secret:K]", "https://base.test:8/x?k=[secret:K]"},
        {"y", "https://base.test:8/a/y"},
        {"//other.test/", "https://other.test/"},
    };
    AUTO_URL struct url base = {0};
    AUTO_URL struct url url = {0};
    ck_assert_int_eq(url_parse(span_of("https://base.test:8/a/b"), NULL, &base, NULL), 0);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ck_assert_msg(url_parse(span_of(cases[i][0]), &base, &url, NULL) == 0, "%s", cases[i][0]);
        ck_assert_str_eq(url.text, cases[i][1]);
    }
}

TEST(what_others_could_read_in_another_way_is_refused) {
    static const char *const texts[] = {
        "",
        "a.test",
        "https://",
        "file:///etc/passwd",
        "javascript:alert(1)",
        "https://me:pw@a.test/",
        "https://a.test\\@b.test/",
        "https://a.test/\r\nX: y",
        "https://a.test:0/",
        "https://a.test:65536/",
        "https://\xC3\xA9.test/",
        "https://[fe80::1%25eth0]/",
        "https://:pw@a.test/",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        AUTO_URL struct url url = {0};
        ck_assert_msg(url_parse(span_of(texts[i]), NULL, &url, NULL) < 0, "%s", texts[i]);
    }
}

TEST(any_value_survives_a_form) {
    for (int i = 0; i < 500; i++) {
        AUTO_BUF struct buf value = {0};
        AUTO_BUF struct buf form = {0};
        AUTO_BUF struct buf found = {0};
        random_bytes(&value, random_below(20));
        url_add_field(&form, "a", "b=c");
        url_add_field(&form, "b", buf_str(&value));
        ck_assert_uint_eq(url_find_field(buf_view(&form), "b", &found), 1);
        assert_span(buf_view(&found), buf_str(&value));
    }
}
