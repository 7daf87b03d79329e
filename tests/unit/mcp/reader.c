#include "mcp/reader.h"

#include "mcp/own_error.h"
#include "unit/unit.h"

#define RPC(members) "{\"jsonrpc\":\"2.0\"," members "}"
#define PING(id) RPC("\"id\":" id ",\"method\":\"ping\"")
#define AUTO_READER AUTO(mcp_reader_free)

static struct mcp_message read_one(struct mcp_reader *reader, const char *text) {
    struct span input = span_of(text);
    struct mcp_message message;
    ck_assert(mcp_read(reader, &input, &message));
    return message;
}

TEST(messages_come_out_the_same_however_the_stream_is_cut) {
    for (int i = 0; i < 200; i++) {
        AUTO_READER struct mcp_reader reader = {0};
        AUTO_BUF struct buf ids = {0};
        struct span stream = span_of(PING("1") "\n\n \r\n" PING("2") "\r\n" PING("3") "\nrest");
        while (stream.len > 0) {
            struct span piece = span_head(stream, 1 + random_below(60));
            stream = span_skip(stream, piece.len);
            for (struct mcp_message message; mcp_read(&reader, &piece, &message);)
                buf_printf(&ids, "%.*s,", SPAN_ARG(message.id));
        }
        assert_span(buf_view(&ids), "1,2,3,");
        assert_span(read_one(&reader, "\n").line, "rest");
    }
}

TEST(blank_lines_can_be_kept) {
    AUTO_READER struct mcp_reader reader = {.keeps_blank_lines = true};
    struct mcp_message message = read_one(&reader, " \n");
    ck_assert(message.kind == MCP_UNREADABLE && message.fault.meant == MCP_UNREADABLE);
    assert_span(message.line, " ");
}

TEST(an_unreadable_line_still_tells_what_it_was_meant_as) {
    static const struct {
        const char *line;
        enum mcp_kind meant;
        const char *id;
    } cases[] = {
        {RPC("\"method\":\"m\",\"params\":{\"a\":NaN},\"id\":4") "\n", MCP_REQUEST, "4"},
        {RPC("\"method\":\"m\",\"params\":[oops]") "\n", MCP_NOTIFICATION, ""},
        {RPC("\"id\":2.0,\"result\":{}") "\n", MCP_RESPONSE, "2.0"},
        {"{\"id\":1,\"msg\":\"a log line\"}\n", MCP_UNREADABLE, "1"},
        {"listening\n", MCP_UNREADABLE, ""},
    };
    AUTO_READER struct mcp_reader reader = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct mcp_message message = read_one(&reader, cases[i].line);
        AUTO_FREE struct mcp_message *copy = mcp_message_copy(&message);
        AUTO_BUF struct buf why = {0};
        struct span id;
        buf_add_str(&why, message.fault.why);
        mcp_reader_free(&reader);
        read_one(&reader, "[]\n");
        ck_assert(copy->kind == MCP_UNREADABLE && copy->fault.meant == cases[i].meant);
        ck_assert_str_eq(copy->fault.why, buf_str(&why));
        assert_span(copy->fault.id, cases[i].id);
        ck_assert(mcp_awaits_answer(copy, &id) == (cases[i].meant == MCP_REQUEST));
    }
}

TEST(a_line_over_the_limit_fails_alone) {
    AUTO_READER struct mcp_reader reader = {.max_bytes = 45};
    struct span start = span_of("{\"jsonrpc\":\"2.0\",\"result\":{\"text\":\"over the limit\"}");
    struct mcp_message message;
    ck_assert(!mcp_read(&reader, &start, &message) && mcp_reader_is_overflowing(&reader));
    message = read_one(&reader, ",\"id\":9}\n");
    ck_assert(message.fault.is_too_long && message.fault.meant == MCP_RESPONSE);
    assert_span(message.fault.id, "9");
    ck_assert(!mcp_reader_is_overflowing(&reader));
    ck_assert_int_eq(read_one(&reader, PING("1") "\n").kind, MCP_REQUEST);
}

TEST(bytes_that_are_not_utf8_are_passed_mended_or_refused) {
    const char *line = RPC("\"id\":1,\"result\":\"a\xFF\"") "\n";
    AUTO_READER struct mcp_reader reader = {0};
    assert_span(read_one(&reader, line).result, "\"a\xFF\"");
    reader.bad_utf8 = MCP_UTF8_MEND;
    assert_span(read_one(&reader, line).result, "\"a\xEF\xBF\xBD\"");
    reader.bad_utf8 = MCP_UTF8_REFUSE;
    ck_assert_int_eq(read_one(&reader, line).fault.code, MCP_PARSE_ERROR);
}

#define OWN_MEMBERS "\"message\":\"mcp-box: no\",\"data\":{\"mcp-box\":true}"
#define REFUSAL(id, code) RPC(id "\"error\":{\"code\":" code "," OWN_MEMBERS "}")

TEST(a_refusal_reaches_whoever_waits_for_it) {
    static const char *const cases[][2] = {
        {RPC("\"id\":1,\"method\":7") "\n", REFUSAL("\"id\":1,", "-32600")},
        {PING("1.5") "\n", REFUSAL("", "-32600")},
        {"hello\n", REFUSAL("", "-32700")},
        {"[" RPC("\"method\":\"m\"") "]\n", REFUSAL("", "-32600")},
        {"[" PING("1") ",7," PING("2") "]\n",
         "[" REFUSAL("\"id\":1,", "-32600") "," REFUSAL("\"id\":2,", "-32600") "]"},
    };
    AUTO_READER struct mcp_reader reader = {0};
    AUTO_DRAFT struct mcp_draft draft = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct mcp_message message = read_one(&reader, cases[i][0]);
        const struct mcp_message *refusal = mcp_write_refusal(&draft, &message, "no");
        assert_span(refusal->line, cases[i][1]);
        ck_assert(refusal->kind == MCP_RESPONSE && mcp_error_is_own(refusal->error));
    }
}
