#include "gateway/names.h"

#include "base/strv.h"
#include "spec/spec.h"
#include "unit/unit.h"

TEST(a_name_that_fits_is_kept_and_any_other_gets_a_hash) {
    char exposed[NAMES_MAX_BYTES + 1];
    exposed_name("db", span_of("read__query-2"), NAMES_MAX_BYTES, exposed);
    ck_assert_str_eq(exposed, "db__read__query-2");
    /* Clients store permissions by name, so this may never change. */
    exposed_name("db", span_of("a.b"), NAMES_MAX_BYTES, exposed);
    ck_assert_str_eq(exposed, "db__a_b_2e7336dc");
}

TEST(exposed_names_are_valid_distinct_and_lead_back_to_their_server) {
    static const char valid[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
    static const char *const pieces[] = {
        "a", "_", "__", ".", "/", "é", "0123456789012345678901234"};
    static const char *const servers[] = {"a", "a_b", "a-",
                                          "012345678901234567890123456789012345678901234567"};
    AUTO_STRV struct strv pairs = {0};
    AUTO_STRV struct strv seen = {0};
    for (int i = 0; i < 1500; i++) {
        const char *server = random_item(servers);
        AUTO_BUF struct buf pair = {0};
        buf_printf(&pair, "%s ", server);
        for (size_t left = 1 + random_below(6); left > 0; left--)
            buf_add_str(&pair, random_item(pieces));
        char exposed[NAMES_MAX_BYTES + 1];
        struct span prefix;
        struct span rest;
        exposed_name(server, span_skip(buf_view(&pair), strlen(server) + 1), NAMES_MAX_BYTES,
                     exposed);
        ck_assert(exposed[strspn(exposed, valid)] == '\0');
        ck_assert(names_split(span_of(exposed), &prefix, &rest) && span_is(prefix, server));
        ck_assert(strv_has(&seen, exposed) == strv_has(&pairs, buf_str(&pair)));
        strv_add(&seen, exposed);
        strv_add(&pairs, buf_str(&pair));
    }
}

TEST(a_server_whose_prefix_would_be_unclear_is_refused) {
    struct error err;
    ck_assert_int_eq(names_check_server("a_b-c", &err), 0);
    ck_assert_int_eq(names_check_server("a__b", &err), -1);
    ck_assert_int_eq(names_check_server("a_", &err), -1);
}

TEST(a_template_fits_what_it_could_expand_to) {
    static const struct {
        const char *template;
        const char *uri;
        bool fits;
    } cases[] = {
        {"a://x", "a://x", true},
        {"a://x", "a://xy", false},
        {"a://{p}", "a://b/c", true},
        {"a://{p}", "b://c", false},
        {"a://{p}/z{?q}", "a://b/z", true},
        {"a://{p}/z{?q}", "a://b/y", false},
        {"{a}{b}", "", true},
        {"ab{x}ba", "aba", false},
        {"a{open", "a{open", true},
        {"a{x}.md", "a.md.txt", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_msg(names_template_fits(span_of(cases[i].template), span_of(cases[i].uri)) ==
                          cases[i].fits,
                      "%s and %s", cases[i].template, cases[i].uri);
}

TEST(a_limit_shortens_only_the_names_that_are_over_it) {
    const char *tool = "add_comment_to_pending_pull_request_reviews";
    size_t limit = names_limit_for_entry("mcp-box");
    char exposed[NAMES_MAX_BYTES + 1];
    ck_assert_uint_eq(strlen("mcp__mcp-box__") + limit, 64);
    exposed_name("github-work", span_of(tool), limit, exposed);
    ck_assert_str_eq(exposed, "github-work__add_comment_to_pending_pull__8de1ff37");
    exposed_name("gh", span_of(tool), limit, exposed);
    ck_assert_str_eq(exposed + strlen("gh__"), tool);
    exposed_name("a-server-with-a-long-name", span_of(tool), NAMES_LIMIT_MIN, exposed);
    ck_assert_str_eq(exposed, "a-server-with-a-long-name___8de1ff37");
}

TEST(a_qualified_uri_leads_back_to_its_server_and_its_own_form) {
    static const char *const pieces[] = {"ui://", "mcp-box", "://", "/", "a", "ui://mcp-box/"};
    for (int i = 0; i < 2000; i++) {
        AUTO_BUF struct buf uri = {0};
        AUTO_BUF struct buf qualified = {0};
        AUTO_BUF struct buf own = {0};
        struct span server;
        for (size_t left = random_below(5); left > 0; left--)
            buf_add_str(&uri, random_item(pieces));
        names_qualify_uri("db", buf_view(&uri), &qualified);
        ck_assert(span_starts(buf_view(&qualified), "ui://") ==
                  span_starts(buf_view(&uri), "ui://"));
        ck_assert(names_split_uri(buf_view(&qualified), &server, &own) && span_is(server, "db"));
        assert_span(buf_view(&own), buf_str(&uri));
    }
}
