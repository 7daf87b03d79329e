#include "endpoint/post.h"

#include "base/text.h"
#include "unit/unit.h"

#define META(revision)                                                                             \
    "\"_meta\":{\"io.modelcontextprotocol/protocolVersion\":\"" revision "\","                     \
    "\"io.modelcontextprotocol/clientCapabilities\":{}}"
#define REQUEST(method, params)                                                                    \
    "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"" method "\",\"params\":{" params "}}"
#define MODERN_CALL(name) REQUEST("tools/call", "\"name\":\"" name "\"," META("2026-07-28"))
#define MODERN "MCP-Protocol-Version: 2026-07-28\r\n"
#define CALLS MODERN "Mcp-Method: tools/call\r\n"

/* `expected` is the era, or the status and the code of the refusal. */
static void assert_post(const char *headers, const char *text, const char *expected) {
    AUTO_FREE char *head_text = text_format("POST / HTTP/1.1\r\nHost: a\r\n%s\r\n", headers);
    AUTO_BUF struct buf body = {0};
    AUTO_BUF struct buf seen = {0};
    AUTO_POST struct post post = {0};
    struct http_head head;
    struct http_fault fault;
    ck_assert_int_eq(http_head_parse(span_of(head_text), HTTP_REQUEST, &head, &fault), 0);
    buf_add_str(&body, text);
    if (post_read(&post, &head, &body))
        buf_add_str(&seen, post.is_modern ? "modern" : "legacy");
    else
        buf_printf(&seen, "%d %d", post.status, (int)mcp_error_code(post.refusal.message.error));
    ck_assert_msg(span_is(buf_view(&seen), expected), "%s for %s%s", buf_str(&seen), headers, text);
    ck_assert(post.status != 0 || span_find(post.message.line, '\n') == NULL);
}

TEST(a_body_is_one_message_however_it_is_laid_out) {
    assert_post("", "\xEF\xBB\xBF{\r\n\"jsonrpc\":\"2.0\",\n\"method\":\"a\"\n}\n", "legacy");
    assert_post("", REQUEST("ping", "") "\n" REQUEST("ping", ""), "400 -32700");
    assert_post("", REQUEST("ping", "\"a\":\"b\nc\""), "400 -32700");
    assert_post("", "", "400 -32700");
    assert_post("", "[" REQUEST("ping", "") "]", "400 -32600");
}

TEST(the_era_is_the_bodys_and_the_headers_have_to_agree) {
    assert_post(MODERN, REQUEST("initialize", ""), "legacy");
    assert_post(MODERN "Mcp-Method: initialize\r\n", REQUEST("initialize", META("2026-07-28")),
                "404 -32601");
    assert_post(MODERN, REQUEST("tools/list", ""), "400 -32602");
    assert_post("", REQUEST("tools/list", META("2026-07-28")), "400 -32020");
    assert_post("MCP-Protocol-Version: 2099-01-01\r\n", REQUEST("tools/list", META("2099-01-01")),
                "400 -32022");
    assert_post(MODERN, "{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{}}", "400 -32600");
}

TEST(mirrored_headers_have_to_say_what_the_body_does) {
    assert_post(CALLS "mcp-name: a\r\n", MODERN_CALL("\\u0061"), "modern");
    assert_post(CALLS "Mcp-Name: =?base64?w6k=?=\r\n", MODERN_CALL("\\u00e9"), "modern");
    assert_post(CALLS "Mcp-Name: =?base64?YQ==?=\r\n", MODERN_CALL("a"), "modern");
    static const char *const wrong[] = {
        CALLS,
        CALLS "Mcp-Name: A\r\n",
        CALLS "Mcp-Name: a\r\nMcp-Name: b\r\n",
        CALLS "Mcp-Name: =?base64?YQ?=\r\n",
        MODERN "Mcp-Name: a\r\n",
        MODERN "Mcp-Method: tools/list\r\nMcp-Name: a\r\n",
    };
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_post(wrong[i], MODERN_CALL("a"), "400 -32020");
    assert_post(CALLS "Mcp-Name: a\r\n", MODERN_CALL("a\",\"name\":\"b"), "400 -32602");
}

TEST(a_progress_token_that_a_server_could_read_in_two_ways_is_refused) {
    static const char *const lines[] = {
        REQUEST("ping", "\"_meta\":{\"progressToken\":1,\"progressToken\":2}"),
        REQUEST("ping", "\"_meta\":{},\"_meta\":{\"progressToken\":2}"),
        REQUEST("ping", "\"_meta\":{\"ProgressToken\":2}"),
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        struct mcp_message request;
        struct span token;
        ck_assert_int_eq(mcp_parse(span_of(lines[i]), &request, NULL), 0);
        ck_assert_int_eq(post_progress_token(&request, &token, NULL), -1);
    }
}
