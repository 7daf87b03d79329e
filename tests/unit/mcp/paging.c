#include "mcp/paging.h"

#include "unit/unit.h"

TEST(a_list_ends_without_a_cursor_or_at_the_limit) {
    struct mcp_paging paging = {0};
    AUTO_BUF struct buf params = {0};
    struct span more = span_of("{\"nextCursor\":\"\\u0061\"}");
    ck_assert_int_eq(mcp_paging_next(&paging, span_of("{}"), &params), MCP_LAST_PAGE);
    for (int page = 1; page < MCP_PAGES_MAX; page++) {
        buf_clear(&params);
        ck_assert_int_eq(mcp_paging_next(&paging, more, &params), MCP_MORE_PAGES);
    }
    ck_assert_int_eq(mcp_paging_next(&paging, more, &params), MCP_TOO_MANY_PAGES);
    assert_span(buf_view(&params), "\"cursor\":\"\\u0061\",");
}
