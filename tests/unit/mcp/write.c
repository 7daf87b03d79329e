#include "mcp/write.h"

#include "mcp/own_error.h"
#include "unit/mcp/as_parsed.h"
#include "unit/unit.h"

#define RPC(members) "{\"jsonrpc\":\"2.0\"," members "}"

static void expect(const struct mcp_message *message, const char *line) {
    assert_span(message->line, line);
    ck_assert(is_as_parsed(message));
}

TEST(what_is_written_is_in_parsed_form) {
    AUTO_DRAFT struct mcp_draft draft = {0};
    buf_add_str(mcp_begin_request(&draft, -5, MCP_TOOLS_LIST), "\"cursor\":\"c\",");
    expect(mcp_end(&draft),
           RPC("\"id\":-5,\"method\":\"tools/list\",\"params\":{\"cursor\":\"c\"}"));
    mcp_begin_notification(&draft, MCP_INITIALIZED);
    expect(mcp_end(&draft), RPC("\"method\":\"notifications/initialized\""));
    mcp_begin_result(&draft, span_of("\"a\""));
    expect(mcp_end(&draft), RPC("\"id\":\"a\",\"result\":{}"));
    expect(mcp_write_result(&draft, span_of("1"), span_of("null")),
           RPC("\"id\":1,\"result\":null"));
    expect(mcp_write_error(&draft, SPAN_NONE, span_of("{ }")), RPC("\"error\":{ }"));
}

TEST(a_text_that_has_failed_is_no_message) {
    AUTO_DRAFT struct mcp_draft draft = {0};
    ck_assert_ptr_null(buf_reserve(mcp_begin_result(&draft, span_of("1")), BUF_MAX_BYTES));
    const struct mcp_message *message = mcp_end(&draft);
    ck_assert(message->kind == MCP_UNREADABLE && message->line.len == 0);
}

TEST(an_edit_copies_only_a_message_that_it_changes) {
    struct span line = span_of(RPC("\"result\":{},\"id\":1"));
    AUTO_DRAFT struct mcp_draft draft = {0};
    ck_assert_int_eq(mcp_parse(line, &draft.message, NULL), 0);

    AUTO_SPLICE struct splice idle = {.original = line};
    ck_assert_int_eq(mcp_apply_edit(&draft, &idle, NULL), 0);
    AUTO_SPLICE struct splice breaking = {.original = line};
    splice_cut(&breaking, draft.message.id);
    ck_assert_int_eq(mcp_apply_edit(&draft, &breaking, NULL), -1);
    ck_assert(draft.message.line.ptr == line.ptr && is_as_parsed(&draft.message));

    for (int i = 0; i < 2; i++) {
        AUTO_SPLICE struct splice splice = {.original = draft.message.line};
        buf_printf(splice_cut(&splice, draft.message.result), "[%.*s]",
                   SPAN_ARG(draft.message.result));
        ck_assert_int_eq(mcp_apply_edit(&draft, &splice, NULL), 0);
    }
    expect(&draft.message, RPC("\"result\":[[{}]],\"id\":1"));
}

TEST(our_errors_are_known_by_their_mark_and_not_by_their_text) {
    AUTO_DRAFT struct mcp_draft draft = {0};
    AUTO_BUF struct buf text = {0};
    struct span ours =
        mcp_write_own_error(&draft, span_of("1"), MCP_INTERNAL_ERROR, "a \"b\"")->error;
    struct span theirs = span_of("{\"code\":-32603,\"message\":\"mcp-box: c\"}");
    ck_assert(mcp_error_is_own(ours) && !mcp_error_is_own(theirs));
    mcp_error_text(ours, &text);
    mcp_error_text(theirs, &text);
    assert_span(buf_view(&text), "a \"b\"mcp-box: c");
}
