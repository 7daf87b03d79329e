#include "remote/mirror.h"

#include "base/text.h"
#include "unit/unit.h"

/* False if the tool is dropped. */
static bool learn(struct mirror *mirror, const char *properties) {
    AUTO_FREE char *line =
        text_format("{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{\"tools\":[{\"name\":"
                    "\"t\",\"inputSchema\":{\"properties\":{%s}}}]}}",
                    properties);
    AUTO_DRAFT struct mcp_draft draft = {0};
    AUTO_STRV struct strv dropped = {0};
    ck_assert_int_eq(mcp_parse(span_of(line), &draft.message, NULL), 0);
    mirror_learn(mirror, &draft, &dropped);
    ck_assert(span_is(draft.message.result, "{\"tools\":[]}") == (dropped.len == 1));
    return dropped.len == 0;
}

static void assert_headers(const struct mirror *mirror, const char *arguments,
                           const char *expected) {
    AUTO_FREE char *line = text_format("{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/call\","
                                       "\"params\":{\"name\":\"t\",\"arguments\":%s}}",
                                       arguments);
    AUTO_FREE char *all = text_format("Mcp-Method: tools/call\nMcp-Name: t\n%s", expected);
    AUTO_BUF struct buf headers = {0};
    struct mcp_message call;
    ck_assert_int_eq(mcp_parse(span_of(line), &call, NULL), 0);
    mirror_put_headers(mirror, &call, &headers);
    assert_span(buf_view(&headers), all);
}

#define MARKED(type, name) "{\"type\":\"" type "\",\"x-mcp-header\":\"" name "\"}"

TEST(arguments_are_mirrored_and_stay_text) {
    AUTO(mirror_free) struct mirror mirror = {0};
    ck_assert(learn(&mirror, "\"a\":" MARKED("string", "A") ",\"o\":{\"properties\":{\"n\":" MARKED(
                                 "integer", "N") "}}"));
    assert_headers(&mirror, "{\"a\":\"x y\",\"o\":{\"n\":-7}}",
                   "Mcp-Param-A: x y\nMcp-Param-N: -7\n");
    assert_headers(&mirror, "{\"o\":{\"n\":40.0}}", "Mcp-Param-N: 40\n");
    assert_headers(&mirror, "{\"o\":{\"n\":4.0e1}}", "Mcp-Param-N: 4.0e1\n");
    assert_headers(&mirror, "{\"a\":null}", "");
    assert_headers(&mirror, "{\"a\":\"x\\r\\nB: c\"}", "Mcp-Param-A: =?base64?eA0KQjogYw==?=\n");
    assert_headers(&mirror, "{\"a\":\"=?base64?\?=\"}",
                   "Mcp-Param-A: =?base64?PT9iYXNlNjQ/Pz0=?=\n");
    ck_assert(learn(&mirror, ""));
    assert_headers(&mirror, "{\"a\":\"x\"}", "");
}

TEST(a_tool_that_breaks_the_rules_is_dropped) {
    static const char *const broken[] = {
        "\"a\":" MARKED("number", "A"),
        "\"a\":" MARKED("string", ""),
        "\"a\":" MARKED("string", "A\\nB"),
        "\"a\":" MARKED("string", "A") ",\"b\":" MARKED("string", "a"),
        "\"a\":{\"items\":" MARKED("string", "A") "}",
        "\"a\":{\"oneOf\":[{\"properties\":{\"b\":" MARKED("string", "A") "}}]}",
    };
    AUTO(mirror_free) struct mirror mirror = {0};
    for (size_t i = 0; i < COUNT_OF(broken); i++)
        ck_assert_msg(!learn(&mirror, broken[i]), "%s", broken[i]);
    ck_assert(learn(&mirror, "\"x-mcp-header\":{\"default\":{\"x-mcp-header\":1}}"));
}
