#include "mcp/message.h"

#include "mcp/era.h"
#include "unit/mcp/as_parsed.h"
#include "unit/unit.h"

#define RPC(members) "{\"jsonrpc\":\"2.0\"," members "}"

static struct mcp_message parsed(const char *line) {
    struct mcp_message message;
    struct error err;
    ck_assert_msg(mcp_parse(span_of(line), &message, &err) == 0, "%s", err.text);
    return message;
}

TEST(a_message_keeps_the_bytes_of_its_parts) {
    struct mcp_message message =
        parsed(" " RPC("\"params\": {\"a\": 1.50},\"method\":\"tools\\/call\",\"id\":\"\\u0061\""));
    ck_assert(message.kind == MCP_REQUEST && message.method == MCP_TOOLS_CALL);
    assert_span(message.params, "{\"a\": 1.50}");
    assert_span(message.id, "\"\\u0061\"");

    message = parsed(RPC("\"method\":\"Ping\""));
    ck_assert(message.kind == MCP_NOTIFICATION && message.method == MCP_UNKNOWN);
    ck_assert_str_eq(message.method_name, "Ping");

    message = parsed(RPC("\"id\":null,\"error\":{\"code\":-32700}"));
    ck_assert(message.kind == MCP_RESPONSE && message.id.ptr == NULL);
    ck_assert_int_eq(mcp_error_code(message.error), MCP_PARSE_ERROR);
}

TEST(what_two_peers_could_read_differently_is_refused_and_leaves_no_part_behind) {
    static const char *const cases[][2] = {
        {RPC("\"method\":\"ping\",\"method\":\"tools/call\""), "repeated"},
        {RPC("\"method\":\"ping\",\"METHOD\":\"tools/call\""), "repeated"},
        {RPC("\"method\":\"ping\",\"method\\u0000x\":\"tools/call\""), "repeated"},
        {RPC("\"method\":\"m\",\"param\xC5\xBF\":{}"), "another way"},
        {RPC("\"method\":\"m\",\r\"id\":1"), "carriage return"},
        {RPC("\"method\":\"m\\u0000\""), "not a name"},
        {RPC("\"method\":\"ping\",\"id\":1,\"result\":{}"), "both"},
        {RPC("\"method\":\"ping\",\"id\":null,\"params\":{}"), "null"},
        {RPC("\"method\":\"ping\",\"id\":1.0"), "its id"},
        {RPC("\"id\":1,\"result\":{},\"error\":{}"), "exactly one"},
        {RPC("\"result\":{}"), "no id"},
        {"{\"method\":\"ping\"}", "JSON-RPC 2.0"},
        {"[" RPC("\"method\":\"ping\"") "]", "batches"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct mcp_message message;
        struct error err;
        ck_assert_int_eq(mcp_parse(span_of(cases[i][0]), &message, &err), MCP_INVALID_REQUEST);
        assert_contains(err.text, cases[i][1]);
        ck_assert(message.kind == MCP_UNREADABLE && message.method == MCP_UNKNOWN);
        ck_assert(message.id.ptr == NULL && message.params.ptr == NULL);
    }
}

TEST(a_copy_outlives_its_line) {
    char line[] = RPC("\"id\":7,\"method\":\"ping\",\"params\":{}");
    struct mcp_message message = parsed(line);
    AUTO_FREE struct mcp_message *copy = mcp_message_copy(&message);
    memset(line, 'x', strlen(line));
    ck_assert(is_as_parsed(copy));
    assert_span(copy->id, "7");
}

TEST(ids_are_equal_by_value_and_type) {
    static const struct {
        const char *a, *b;
        bool are_equal;
    } cases[] = {
        {"\"\\u0061/\"", "\"a\\/\"", true},
        {"0", "-0", true},
        {"\"\"", "\"\"", true},
        {"\"1\"", "1", false},
        {"1", "1.0", false},
        {NULL, NULL, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct span a = span_of(cases[i].a);
        struct span b = span_of(cases[i].b);
        ck_assert_msg(mcp_id_equal(a, b) == cases[i].are_equal, "case %zu", i);
        ck_assert(!cases[i].are_equal || mcp_id_hash(a) == mcp_id_hash(b));
    }
}

TEST(every_method_has_a_name_of_its_own) {
    for (enum mcp_method method = MCP_UNKNOWN + 1; method < MCP_METHOD_COUNT; method++)
        ck_assert_int_eq(mcp_method_named(mcp_method_name(method)), method);
    enum mcp_list list;
    ck_assert(mcp_list_of(MCP_TEMPLATES_LIST, &list) && list == MCP_LIST_TEMPLATES);
    ck_assert(!mcp_list_of(MCP_TASKS_LIST, &list));
}

#define NAMING(method, revision)                                                                   \
    RPC("\"id\":1,\"method\":\"" method "\",\"params\":{\"_meta\":{\"" MCP_META                    \
        "protocolVersion\":" revision "}}")

TEST(a_request_shows_its_era) {
    struct mcp_message request = parsed(NAMING("tools/list", "\"2026-07-28\""));
    ck_assert(mcp_is_modern(&request) && !mcp_is_unsupported(&request));
    request = parsed(NAMING("tools/list", "7"));
    ck_assert(mcp_is_unsupported(&request));
    request = parsed(NAMING("initialize", "7"));
    ck_assert(!mcp_is_modern(&request) && !mcp_is_unsupported(&request));
    ck_assert_str_eq(mcp_legacy_revision(span_of("\"2024-11-05\"")), "2024-11-05");
    ck_assert_str_eq(mcp_legacy_revision(span_of("\"2026-07-28\"")), "2025-11-25");
}
