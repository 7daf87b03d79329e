/* Which addresses may be fetched: URLs and robots.txt. */
#include <fnmatch.h>

#include "servers/fetch/robots.h"
#include "servers/fetch/url.h"
#include "unit/unit.h"

#define ANYONE "User-agent: *\n"

static bool allows(const char *robots, const char *target) {
    struct error err;
    return fetch_robots_check(span_of(robots), "Bot/1.0 (test)", target, &err) == 0;
}

TEST(the_longest_rule_of_the_right_groups_decides) {
    static const struct {
        const char *robots;
        const char *target;
        bool is_allowed;
    } cases[] = {
        {"", "/", true},
        {"Disallow: /", "/", true},
        {ANYONE "Disallow:", "/", true},
        {ANYONE "Disallow: /", "/robots.txt", true},
        {"\xEF\xBB\xBFuser-AGENT : * # all\rDISALLOW:/a#b\r\n", "/ab", false},
        {ANYONE "Disallow: /a", "/A", true},
        {ANYONE "Allow: /a/b\nDisallow: /a", "/a/b", true},
        {ANYONE "Allow: /a\nDisallow: /a/b", "/a/b", false},
        {ANYONE "Allow: /a\nDisallow: /a", "/a", true},
        {ANYONE "Disallow: /a\nAllow: /a", "/a", true},
        {ANYONE "Disallow: /*?id=", "/a?id=1", false},
        {ANYONE "Disallow: /\nUser-agent: bot\nDisallow:", "/", true},
        {"User-agent: Bo\nUser-agent: Bot-news\nDisallow: /", "/", true},
        {"User-agent: BOT/2\n\nSitemap: x\nUser-agent: other\nDisallow: /", "/", false},
        {"User-agent: bot\nAllow: /a\nUser-agent: other\nDisallow: /", "/b", true},
        {"User-agent: bot\nAllow: /a\n" ANYONE "Allow: /\nUser-agent: bot\nDisallow: /b", "/b",
         false},
        {ANYONE "Disallow: /é", "/%c3%a9", false},
        {ANYONE "Disallow: /%62", "/b", false},
        {ANYONE "Disallow: /a%2Fb", "/a/b", true},
        {ANYONE "Disallow: /a%2A", "/a*", false},
        {ANYONE "Disallow: /a%2A", "/ab", true},
        {ANYONE "Disallow: /a$b", "/a$b", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_msg(allows(cases[i].robots, cases[i].target) == cases[i].is_allowed, "%s for %s",
                      cases[i].robots, cases[i].target);
}

static void put_random_path(struct buf *out, const char *letters) {
    buf_add_char(out, '/');
    for (size_t left = random_below(7); left > 0; left--)
        buf_add_char(out, letters[random_below(strlen(letters))]);
}

TEST(patterns_match_as_fnmatch_does) {
    for (int i = 0; i < 5000; i++) {
        AUTO_BUF struct buf pattern = {0};
        AUTO_BUF struct buf target = {0};
        AUTO_BUF struct buf robots = {0};
        put_random_path(&pattern, "ab*");
        put_random_path(&target, "ab");
        bool is_anchored = random_below(2) == 0;
        buf_printf(&robots, ANYONE "Disallow: %s%s", pattern.data, is_anchored ? "$" : "");
        buf_add_str(&pattern, is_anchored ? "" : "*");
        ck_assert_msg(allows(robots.data, target.data) ==
                          (fnmatch(pattern.data, target.data, 0) != 0),
                      "%s for %s", robots.data, target.data);
    }
}

TEST(a_url_is_tidied_and_split) {
    AUTO_URL struct fetch_url url = {0};
    struct error err;
    ck_assert_int_eq(fetch_url_parse(&url, " HTTPS://a.test/x/../é b?q=%41#f\n", NULL, &err), 0);
    ck_assert_str_eq(url.text, "https://a.test/%C3%A9%20b?q=%41#f");
    ck_assert_str_eq(url.host, "a.test:443");
    ck_assert_str_eq(url.target, "/%C3%A9%20b?q=%41");
    ck_assert_str_eq(url.robots, "https://a.test/robots.txt");
}

TEST(only_http_and_https_urls_are_taken) {
    static const char *const refused[] = {"file:///tmp/x",
                                          "ftp://a.test/",
                                          "gopher://a.test/",
                                          "a.test/page",
                                          "http://",
                                          "http://a b/",
                                          ""};
    struct fetch_url url = {0};
    struct error err;
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        ck_assert_msg(fetch_url_parse(&url, refused[i], NULL, &err) < 0, "%s", refused[i]);
        assert_contains(err.text, "https");
    }
    AUTO_BUF struct buf text = {0};
    buf_printf(&text, "http://a.test/%0*d", (int)FETCH_URL_MAX_BYTES, 0);
    ck_assert_int_eq(fetch_url_parse(&url, text.data, NULL, &err), -1);
    assert_contains(err.text, "limit of 8 KiB");
}
