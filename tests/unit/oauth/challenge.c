#include "oauth/challenge.h"

#include "base/text.h"
#include "unit/unit.h"

TEST(only_the_bearer_challenge_is_read) {
    static const char *const cases[][2] = {
        {"Bearer", "||"},
        {"bearer SCOPE=a,Error = \"bad\" , resource_metadata=https://a.test/m?x=1",
         "https://a.test/m?x=1|a|bad"},
        {"DPoP scope=\"no\", Bearer scope=\"a  b a\", Basic scope=\"no\"", "|a b|"},
        {"Negotiate abc==, Bearer scope=\"a\"", "|a|"},
        {"Bearer realm=\"x\\\", scope=\\\"no\", error=\"e\"", "||e"},
        {"Bearer error=\"e\", scope=\"open", "||e"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_CHALLENGE struct challenge read = {0};
        challenge_parse(span_of(cases[i][0]), &read);
        AUTO_FREE char *found = text_format("%s|%s|%s", buf_str(&read.metadata_url),
                                            buf_str(&read.scope), buf_str(&read.error));
        ck_assert_str_eq(found, cases[i][1]);
    }
}

TEST(a_quoted_value_hides_whatever_it_holds) {
    static const char *const parts[] = {"\\\"", "\\\\", ",", " ", "=", "scope", "Basic", "a"};
    for (int i = 0; i < 1000; i++) {
        AUTO_BUF struct buf header = {0};
        AUTO_CHALLENGE struct challenge read = {0};
        buf_add_str(&header, "Bearer realm=\"");
        for (size_t count = random_below(12); count > 0; count--)
            buf_add_str(&header, random_item(parts));
        buf_add_str(&header, "\", scope=\"real\"");
        challenge_parse(buf_view(&header), &read);
        assert_span(buf_view(&read.scope), "real");
    }
}
