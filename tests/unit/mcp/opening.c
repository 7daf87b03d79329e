#include "mcp/opening.h"

#include "mcp/era.h"
#include "mcp/own_error.h"
#include "unit/unit.h"

TEST(a_modern_request_says_who_the_client_is) {
    struct mcp_identity client = {.capabilities = span_of("{}"), .info = span_of("{\"n\":1}")};
    AUTO_DRAFT struct mcp_draft draft = {0};
    mcp_put_modern_meta(mcp_begin_request(&draft, 1, MCP_DISCOVER), &client);
    const struct mcp_message *request = mcp_end(&draft);
    ck_assert(mcp_is_modern(request) && !mcp_is_unsupported(request));
    assert_span(json_get(json_get(request->params, "_meta"), MCP_META "clientInfo"), "{\"n\":1}");
}

TEST(only_the_servers_own_refusal_of_initialize_leads_to_the_modern_era) {
    AUTO_DRAFT struct mcp_draft draft = {0};
    struct span id = span_of("1");
    const struct mcp_message *response = mcp_write_result(&draft, id, span_of("{}"));
    ck_assert_int_eq(mcp_opening_step(response, false), MCP_OPENED);
    response = mcp_write_error(&draft, id, span_of("{\"code\":1,\"message\":\"mcp-box: no\"}"));
    ck_assert_int_eq(mcp_opening_step(response, false), MCP_TRY_MODERN);
    ck_assert_int_eq(mcp_opening_step(response, true), MCP_OPENING_FAILED);
    response = mcp_write_own_error(&draft, id, MCP_INTERNAL_ERROR, "no engine");
    ck_assert_int_eq(mcp_opening_step(response, false), MCP_OPENING_FAILED);
}
