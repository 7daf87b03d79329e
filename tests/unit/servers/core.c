#include <poll.h>
#include <signal.h>

#include "base/file.h"
#include "base/json.h"
#include "base/utf8.h"
#include "servers/core/pool.h"
#include "unit/servers/driver.h"

#define META(version)                                                                              \
    "`_meta`:{`io.modelcontextprotocol/protocolVersion`:`" version "`,"                            \
    "`io.modelcontextprotocol/clientCapabilities`:{}}"
#define MODERN META("2026-07-28")
#define REQUEST(id, method, params)                                                                \
    "{`jsonrpc`:`2.0`,`id`:" id ",`method`:`" method "`,`params`:{" params "}}"

static int echo(struct builtin_call *call, struct error *err) {
    (void)err;
    for (int i = 0; i < (int)call->args[1].number; i++)
        buf_add_str(&call->text, call->args[0].text);
    buf_add_str(&call->text, call->args[2].flag ? "!" : "");
    return 0;
}

static int hang(struct builtin_call *call, struct error *err) {
    poll(&(struct pollfd){.fd = call->cancel_fd, .events = POLLIN}, 1, -1);
    return error_set(err, "woken");
}

static const struct builtin_tool tools[] = {
    {
        .name = "echo",
        .title = "Echo",
        .description = "Says \"it\".",
        .params = {{.name = "text", .alias = "words", .required = true, .description = "T"},
                   {.name = "times", .type = PARAM_INTEGER, .min = 1, .max = 1e7, .fallback = 1},
                   {.name = "loud", .type = PARAM_BOOLEAN}},
        .read_only = true,
        .run = echo,
    },
    {.name = "hang", .title = "Hang", .run = hang},
};
static const struct builtin_server server = {.name = "s", .tools = tools, .tool_count = 2};

static const char *reply_to(const char *line) {
    static struct mcp_draft reply;
    struct builtin_request request;
    buf_clear(&reply.text);
    decide_line(&server, span_of(quoted(line)), &request, &reply);
    return buf_str(&reply.text);
}

TEST(initialize_echoes_a_known_version_and_else_names_the_newest) {
    const char *reply = reply_to(REQUEST("0", "initialize", "`protocolVersion`:`2024-11-05`"));
    assert_json(span_of(reply),
                "{`jsonrpc`:`2.0`,`id`:0,`result`:{`protocolVersion`:`2024-11-05`,`capabilities`:"
                "{`tools`:{}},`serverInfo`:{`name`:`s`,`version`:`" MCP_BOX_VERSION "`}}}");
    reply = reply_to(REQUEST("0", "initialize", "`protocolVersion`:`2026-07-28`"));
    assert_has_json(reply, "`protocolVersion`:`2025-11-25`");
}

TEST(each_message_gets_the_reply_of_its_era) {
    static const char *const cases[][2] = {
        {REQUEST("1", "ping", ""), "`id`:1,`result`:{}}"},
        {REQUEST("18446744073709551617", "ping", ""), "`id`:18446744073709551617,"},
        {REQUEST("`\\u0041\\u0000`", "ping", ""), "`id`:`\\u0041\\u0000`,"},
        {REQUEST("1", "ping", MODERN), "`code`:-32601"},
        {REQUEST("1", "initialize", ""), "`code`:-32602"},
        {REQUEST("1", "server/discover", MODERN), "`resultType`:`complete`,`_meta`:{`io.mod"},
        {REQUEST("1", "server/discover", MODERN), "`supportedVersions`:[`2026-07-28`]"},
        {REQUEST("1", "server/discover", MODERN), "`ttlMs`:0,`cacheScope`:`public`"},
        {REQUEST("1", "server/discover", ""), "`code`:-32602"},
        {REQUEST("1", "tools/list", META("2030")), "`code`:-32022"},
        {REQUEST("1", "tools/list", META("2030")), "`supported`:[`2026-07-28`],`requested`:`2030`"},
        {REQUEST("1", "tools/list",
                 "`_meta`:{`io.modelcontextprotocol/protocolVersion`:`2026-07-28`}"),
         "`code`:-32602"},
        {REQUEST("1", "tools/list", MODERN), "],`ttlMs`:0,`cacheScope`:`public`}}"},
        {REQUEST("1", "tools/list", ""), "`result`:{`tools`:[{`name`:`echo`,`title`:`Echo`"},
        {REQUEST("1", "tools/list", ""), "`minimum`:1,`maximum`:10000000,`default`:1}"},
        {REQUEST("1", "tools/list", ""), "`required`:[`text`]},`annotations`:{"},
        {REQUEST("1", "tools/list", ""), "`readOnlyHint`:true,`destructiveHint`:false"},
        {REQUEST("1", "tools/list", "`cursor`:``"), "`code`:-32602"},
        {REQUEST("1", "tools/call", "`name`:`Echo`"), "`code`:-32602,`message`:`unknown tool"},
        {REQUEST("1", "tools/call", "`name`:`echo`,`arguments`:[]"), "`code`:-32602"},
        {REQUEST("1", "prompts/list", ""), "`id`:1,`error`:{`code`:-32601"},
        {REQUEST("null", "ping", ""), "`2.0`,`error`:{`code`:-32600"},
        {REQUEST("7", "ping", "oops"), "`id`:7,`error`:{`code`:-32700"},
        {REQUEST("7", "ping", "`a`:`\xFF`"), "`id`:7,`error`:{`code`:-32700"},
        {"[" REQUEST("1", "ping", "") "]", "`code`:-32600"},
        {"{`id`:3,`method`:`ping`}", "`id`:3,`error`:{`code`:-32600"},
        {"hello", "`2.0`,`error`:{`code`:-32700"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *reply = reply_to(cases[i][0]);
        assert_has_json(reply, cases[i][1]);
    }
}

TEST(notifications_responses_and_blank_lines_get_no_reply) {
    ck_assert_str_eq(reply_to("{`jsonrpc`:`2.0`,`method`:`notifications/initialized`}"), "");
    ck_assert_str_eq(reply_to("{`jsonrpc`:`2.0`,`method`:`tools/call`}"), "");
    ck_assert_str_eq(reply_to("{`jsonrpc`:`2.0`,`id`:1,`result`:{}}"), "");
    ck_assert_str_eq(reply_to("{`jsonrpc`:`2.0`,`id`:1,`result`:[oops]}"), "");
    ck_assert_str_eq(reply_to(" \r"), "");
}

TEST(a_damaged_request_never_yields_a_damaged_reply) {
    static const char *const requests[] = {
        REQUEST("`a`", "tools/call", "`name`:`none`," MODERN),
        REQUEST("12", "tools/list", META("1")),
    };
    for (int i = 0; i < 5000; i++) {
        AUTO_BUF struct buf line = {0};
        buf_add_str(&line, random_item(requests));
        line.data[random_below(line.len)] = (char)(11 + random_below(245));
        struct span reply = span_of(reply_to(line.data));
        struct error err;
        struct span value;
        ck_assert(reply.len == 0 || (utf8_is_valid(reply) && json_parse(reply, &value, &err) == 0));
    }
}

TEST(arguments_take_defaults_aliases_and_null) {
    ck_assert_str_eq(call_tool(&server, "echo", "{`text`:`a`,`times`:null}").text, "a");
    ck_assert_str_eq(call_tool(&server, "echo", "{`words`:`a`,`times`:2.0,`loud`:true}").text,
                     "aa!");
}

TEST(what_a_client_adds_or_quotes_is_accepted) {
    static const char *const cases[][2] = {
        {"{`text`:`a`,`wait_for_previous`:true,`toolCallId`:`c1`,`id`:1,`_meta`:{},``:0}", "a"},
        {"{`text`:`a`,`times`:`3`,`loud`:`true`}", "aaa!"},
        {"{`text`:`1`,`times`:` 2.0 `,`loud`:`False`}", "11"},
        {"{`text`:`a`,`times`:``,`loud`:``}", "a"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_str_eq(call_tool(&server, "echo", "%s", cases[i][0]).text, cases[i][1]);
}

TEST(a_bad_argument_is_named_with_what_would_do) {
    static const char *const cases[][2] = {
        {"{}", "`text` is missing; pass it as a string"},
        {"{`text`:5}", "`text` must be a string, not 5"},
        {"{`text`:`a\\u0000`}", "`text` holds a NUL"},
        {"{`text`:`a`,`words`:`b`}", "`text` is given twice"},
        {"{`txt`:`a`}", "no argument `txt`; it takes `text`, `times`, `loud`"},
        {"{`text`:`a`,`times`:1.5}", "`times` must be a whole number from 1 to 10000000, not 1.5"},
        {"{`text`:`a`,`times`:0}", "not 0"},
        {"{`text`:`a`,`times`:1e999}", "not 1e999"},
        {"{`text`:`a`,`times`:`two`}", "not \"two\""},
        {"{`text`:`a`,`times`:`0`}", "not \"0\""},
        {"{`text`:`a`,`times`:`0x2`}", "not \"0x2\""},
        {"{`text`:`a`,`loud`:`yes`}", "`loud` must be true or false"},
        {"{`text`:`a`,`tiems`:2}", "no argument `tiems`"},
        {"{`text`:`a`,`Times`:2}", "no argument `Times`"},
        {"{`text`:`a`,`max_times`:2}", "no argument `max_times`"},
        {"{`text`:`a`,`dryRun`:true}", "no argument `dryRun`"},
        {"{`text`:`a`,`working_directory`:`/`}", "no argument `working_directory`"},
        {"{`text`:`a`,`loud`:1}", "`loud` must be true or false"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(call_tool(&server, "echo", "%s", cases[i][0]), cases[i][1]);
}

TEST(a_result_that_clients_could_not_take_becomes_an_error) {
    assert_refused(call_tool(&server, "echo", "{`text`:`\\u0001`,`times`:2000000}"), "too large");
}

TEST(a_cancelled_call_frees_its_thread_and_gets_no_reply) {
    struct peer peer = peer_start(&server);
    for (int id = 0; id < POOL_RUNNING_MAX - 1; id++)
        peer_call(&peer, id, "hang", "{}");
    peer_send(&peer, REQUEST("`x`", "tools/call", "`name`:`hang`") "\n");
    peer_call(&peer, 100, "echo", "{`text`:`waited`}");
    peer_cancel(&peer, "`0`"); /* not the number 0 */
    peer_send(&peer, REQUEST("101", "ping", "") "\n");
    assert_has_json(peer_receive(&peer), "`id`:101,");
    peer_cancel(&peer, "`\\u0078`");
    assert_has_json(peer_receive(&peer),
                    "`id`:100,`result`:{`content`:[{`type`:`text`,`text`:`wai");
    peer_stop(&peer, SIGTERM);
    for (int i = 0; i < POOL_RUNNING_MAX - 1; i++)
        assert_contains(peer_receive(&peer), "woken");
    ck_assert_str_eq(peer_receive(&peer), "");
}

TEST(calls_past_the_bound_are_refused_until_one_ends) {
    struct peer peer = peer_start(&server);
    for (int id = 0; id <= POOL_CALLS_MAX; id++)
        peer_call(&peer, id, "hang", "{}");
    assert_has_json(peer_receive(&peer), "`id`:1024,`result`:{`content`:[{`type`:`text`,"
                                         "`text`:`the server is busy");
    peer_cancel(&peer, "1023");
    peer_call(&peer, 2000, "hang", "{}");
    peer_send(&peer, REQUEST("2001", "ping", "") "\n");
    assert_has_json(peer_receive(&peer), "`id`:2001,");
    peer_stop(&peer, SIGTERM); /* with more replies than the unread pipe holds */
}

TEST(a_message_over_the_limit_fails_alone) {
    struct peer peer = peer_start(&server);
    peer_send(&peer, "{`params`:{`a`:`");
    for (size_t sent = 0; sent <= MESSAGE_MAX_BYTES; sent += MIB)
        peer_send(&peer, "%*s", (int)MIB, "");
    peer_send(&peer, "`},`id`:5}\n" REQUEST("6", "ping", "") "\n");
    assert_has_json(peer_receive(&peer),
                    "`id`:5,`error`:{`code`:-32600,`message`:`refused the message: it is "
                    "over the limit of 64 MiB");
    assert_has_json(peer_receive(&peer), "`id`:6,`result`");
    peer_stop(&peer, 0);
}

TEST(the_end_of_input_answers_what_is_in_flight_and_exits) {
    struct peer peer = peer_start(&server);
    peer_call(&peer, 1, "hang", "{}");
    peer_send(&peer, REQUEST("2", "tools/call", "`name`:`echo`,`arguments`:{`text`:`a`}," MODERN));
    peer_stop(&peer, 0);
    assert_has_json(peer_receive(&peer), "`id`:2,`result`:{`resultType`:`complete`");
    assert_contains(peer_receive(&peer), "woken");
}

TEST(a_closed_output_ends_the_server) {
    struct peer peer = peer_start(&server);
    fd_close(&peer.output);
    peer_send(&peer, REQUEST("1", "ping", "") "\n");
    struct pollfd input = {.fd = peer.input};
    await(poll(&input, 1, 0) == 1);
    peer_stop(&peer, 0);
}
