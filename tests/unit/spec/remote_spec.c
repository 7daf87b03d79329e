#include "spec/remote_spec.h"

#include "unit/typed.h"
#include "unit/unit.h"

#define URL "https://mcp.a.test/mcp "

TEST(a_later_header_replaces_an_earlier_one) {
    AUTO_SPEC struct spec spec =
        spec_of(URL "--policy dev --header A:1 --header a:b=c:d --header Accept:x");
    AUTO_BUF struct buf headers = {0};
    strv_join(&spec.headers, ";", &headers);
    assert_span(buf_view(&headers), "a: b=c:d");
    ck_assert(span_starts(span_of(spec.name), "a-test-"));
    ck_assert(!spec.checkpoints); /* which the policy asks of a box */
}

TEST(what_a_remote_server_cannot_have_is_refused) {
    static const char *const cases[][2] = {
        {"http://a.test/mcp", "has no TLS"},
        {"https://me:hunter2@a.test/", "would end up in logs"},
        {"https://a.test/?k=[secret:K]", "--secret K"},
        {URL "--header A:[secret:K]", "--secret K"},
        {URL "--header hunter2", "the form is 'NAME: VALUE'"},
        {URL "--header A:hunter2\nB:c", "line break"},
        {URL "--header host:b.test", "sets host itself"},
        {URL "--workspace /srv", "is for a server in a box"},
        {URL "--network none", "is for a server in a box"},
        {URL "--policy internet-off", "more than the policy internet-off allows"},
        {URL "-- word", "takes no words"},
        {"shell --header A:b", "headers are for a remote server"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_SPEC struct spec spec = {0};
        struct error err;
        ck_assert_msg(spec_from_line(cases[i][0], &spec, &err) < 0, "%s", cases[i][0]);
        assert_contains(err.text, cases[i][1]);
        ck_assert_ptr_null(strstr(err.text, "hunter2"));
    }
}
