#include "relay/server_questions.h"

#include "unit/unit.h"

#define ELICIT(params)                                                                             \
    "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"elicitation/create\",\"params\":{" params "}}"
#define INPUTS(params)                                                                             \
    "{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{\"inputRequests\":{\"a\":{\"params\":{" params      \
    "}}}}}"
#define LABEL "The server 'notes' asks: "

static struct spec spec = {.label = "notes"};
static struct server_questions questions = {.spec = &spec, .client_is_modern = true};

/* `expected` is NULL if the message is refused. */
static void check(enum mcp_method asked, const char *line, const char *expected) {
    AUTO_DRAFT struct mcp_draft draft = {0};
    ck_assert_int_eq(mcp_parse(span_of(line), &draft.message, NULL), 0);
    ck_assert_int_eq(server_questions_label(&questions, asked, &draft, NULL), expected ? 0 : -1);
    if (expected != NULL)
        assert_span(draft.message.line, expected);
}

static void client_calls(const char *line) {
    struct mcp_message call;
    ck_assert_int_eq(mcp_parse(span_of(line), &call, NULL), 0);
    server_questions_hear_client(&questions, &call);
}

TEST(where_we_ask_nothing_only_an_imitation_is_changed) {
    for (int i = 0; i < 2 * SERVER_QUESTIONS_PER_CALL; i++)
        check(MCP_UNKNOWN, ELICIT("\"message\" : \"Name?\""), ELICIT("\"message\" : \"Name?\""));
    check(MCP_TOOLS_CALL, INPUTS("\"message\":\" MCP-box: ok?\""),
          INPUTS("\"message\":\"" LABEL " MCP-box: ok?\""));
}

TEST(every_text_that_a_client_could_show_is_labelled) {
    spec.asks = true;
    check(MCP_UNKNOWN, ELICIT("\"message\":\"a\",\"Message\":\"b\",\"m\\u0065ssage\":\"c\""),
          ELICIT("\"message\":\"" LABEL "a\",\"Message\":\"" LABEL "b\",\"m\\u0065ssage\":\"" LABEL
                 "c\""));
    for (int i = 0; i < 2 * SERVER_QUESTIONS_PER_CALL; i++)
        check(MCP_TASKS_GET, INPUTS("\"message\":\"a\""), INPUTS("\"message\":\"" LABEL "a\""));
}

TEST(only_a_new_call_lets_a_server_ask_more) {
    spec.asks = true;
    for (int i = 0; i < SERVER_QUESTIONS_PER_CALL; i++)
        check(MCP_TOOLS_CALL, INPUTS("\"message\":\"a\""), INPUTS("\"message\":\"" LABEL "a\""));
    client_calls("{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/"
                 "call\",\"params\":{\"requestState\":\"\",\"_meta\":{\"io.modelcontextprotocol/"
                 "protocolVersion\":\"2026-07-28\"}}}");
    client_calls("{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/list\"}");
    check(MCP_UNKNOWN, ELICIT("\"message\":\"a\""), NULL);
    check(MCP_UNKNOWN, ELICIT("\"mode\":\"form\""), NULL);
    client_calls("{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/call\"}");
    check(MCP_UNKNOWN, ELICIT("\"message\":\"a\""), ELICIT("\"message\":\"" LABEL "a\""));
}
