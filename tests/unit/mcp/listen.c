#include "mcp/listen.h"

#include "unit/unit.h"

TEST(an_acknowledgement_repeats_what_is_known_of_a_filter) {
    struct mcp_filter filter = mcp_filter_read(
        span_of("{\"notifications\":{\"resourcesListChanged\":true,\"toolsListChanged\":false,"
                "\"resourceSubscriptions\":[\"u:1\"],\"other\":true}}"));
    ck_assert(filter.lists[MCP_LIST_TEMPLATES] && mcp_filter_has_uris(&filter));
    ck_assert(filter.has_unknown);
    AUTO_DRAFT struct mcp_draft draft = {0};
    const struct mcp_message *message =
        mcp_write_acknowledgement(&draft, span_of("\"l\""), &filter);
    assert_span(mcp_listener_id(message), "\"l\"");
    assert_span(json_get(message->params, "notifications"),
                "{\"resourcesListChanged\":true,\"resourceSubscriptions\":[\"u:1\"]}");
}

TEST(a_filter_may_be_empty_but_has_to_be_an_object) {
    struct mcp_filter filter =
        mcp_filter_read(span_of("{\"notifications\":{\"resourceSubscriptions\":[]}}"));
    ck_assert(!filter.has_unknown && !mcp_filter_has_uris(&filter));
    ck_assert(mcp_filter_read(span_of("{\"notifications\":[]}")).has_unknown);
}

TEST(a_legacy_clients_notification_has_no_mark) {
    AUTO_DRAFT struct mcp_draft draft = {0};
    mcp_begin_for_listener(&draft, SPAN_NONE, MCP_TOOLS_CHANGED);
    ck_assert(mcp_end(&draft)->params.ptr == NULL);
}
