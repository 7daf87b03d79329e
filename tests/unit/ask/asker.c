#include "ask/asker.h"

#include "base/text.h"
#include "unit/unit.h"

#define LIMIT_MS 50000
#define OURS(number) "\"00000000000000000000000000000000-" #number "\""
#define REQUEST(id, method, params)                                                                \
    "{\"jsonrpc\":\"2.0\",\"id\":" id ",\"method\":\"" method "\",\"params\":{" params "}}"
#define NOTICE(method, params)                                                                     \
    "{\"jsonrpc\":\"2.0\",\"method\":\"notifications/" method "\",\"params\":{" params "}}"
#define RESULT(id, result) "{\"jsonrpc\":\"2.0\",\"id\":" id ",\"result\":" result "}"
#define MODERN(token)                                                                              \
    ",\"_meta\":{\"progressToken\":" token ",\"io.modelcontextprotocol/protocolVersion\":"         \
    "\"2026-07-28\",\"io.modelcontextprotocol/clientCapabilities\":{\"elicitation\":{}}}"
#define CALL(id, tool, more) REQUEST(id, "tools/call", "\"name\":\"" tool "\"" more)
#define SAYS(answer) "{\"action\":\"accept\",\"content\":{\"answer\":\"" answer "\"}}"
#define REPEAT(state, answer)                                                                      \
    ",\"requestState\":" state ",\"inputResponses\":{\"mcp-box\":" SAYS(answer) "}"

static struct spec spec = {.name = "notes", .label = "notes", .asks = true};
static struct asker *asker;
static int64_t now = 1;
/* What each has got since the last step, a line for each. */
static struct buf to_client, to_server, decided;

static void add_line(void *lines, const struct mcp_message *message) {
    buf_printf(lines, "%.*s\n", SPAN_ARG(message->line));
}

static int64_t now_ms(void) {
    return now;
}

static enum reply look_up_tool(void *context, const char *tool) {
    (void)context;
    return strcmp(tool, "send_never") == 0 ? REPLY_NEVER : REPLY_PENDING;
}

static void on_asked(void *context, const struct question *question) {
    (void)context, (void)question;
}

static void on_decided(void *context, const struct question *question, enum reply reply,
                       bool is_stored) {
    (void)context, (void)is_stored;
    buf_printf(&decided, "%s %s\n", question->name, reply_name(reply));
}

static void on_refused(void *context, const char *tool, const char *why) {
    (void)context, (void)tool, (void)why;
}

static void ignore(void *context) {
    (void)context;
}

static void begin(void) {
    static const struct asker_hooks hooks = {look_up_tool, on_asked, on_decided,
                                             on_refused,   ignore,   ignore};
    strv_add(&spec.tools.ask, "send_*");
    strv_add(&spec.tools.deny, "send_spam");
    asker = asker_new(&(struct asker_options){.spec = &spec,
                                              .client = {.send = add_line, .self = &to_client},
                                              .server = {.send = add_line, .self = &to_server},
                                              .limit_ms = LIMIT_MS,
                                              .now_ms = now_ms,
                                              .hooks = &hooks});
}

static void next_step(void) {
    buf_clear(&to_client);
    buf_clear(&to_server);
    buf_clear(&decided);
}

static void feed(void (*take)(struct asker *, const struct mcp_message *), const char *line) {
    struct mcp_message message;
    next_step();
    ck_assert_int_eq(mcp_parse(span_of(line), &message, NULL), 0);
    take(asker, &message);
}
#define client_sends(line) feed(asker_from_client, line)
#define server_sends(line) feed(asker_from_server, line)
#define assert_got(lines, expected) ck_assert_str_eq(buf_str(&(lines)), expected)

static void wait_ms(int64_t ms) {
    next_step();
    now += ms;
    asker_tick(asker);
}

static enum reply connects_to(const char *name) {
    struct question question = {.subject = SUBJECT_HOST};
    memcpy(question.name, name, strlen(name) + 1);
    next_step();
    return asker_ask_about_host(asker, &question);
}

static void begin_legacy(void) {
    begin();
    client_sends(REQUEST("0", "initialize", "\"capabilities\":{\"elicitation\":{}}"));
    client_sends(NOTICE("initialized", ""));
}

TEST(only_a_client_with_forms_is_asked) {
    ck_assert(question_can_be_shown(span_of("{\"elicitation\":{}}")));
    ck_assert(question_can_be_shown(span_of("{\"elicitation\":{\"form\":{},\"url\":{}}}")));
    ck_assert(!question_can_be_shown(span_of("{\"elicitation\":{\"url\":{}}}")));
    ck_assert(!question_can_be_shown(span_of("{\"elicitation\":null}")));
    ck_assert(!question_can_be_shown(SPAN_NONE));
}

TEST(anything_but_a_plain_yes_is_no) {
    static const char *const results[] = {
        "{\"action\":\"accept\"}",
        "{\"action\":\"accept\",\"content\":{\"answer\":true}}",
        SAYS("Always"),
        SAYS("pending"),
        "{\"action\":\"decline\",\"content\":{\"answer\":\"always\"}}",
        "[]"};
    for (size_t i = 0; i < COUNT_OF(results); i++)
        ck_assert_int_eq(reply_read(span_of(results[i])), REPLY_DECLINED);
}

TEST(a_host_waits_for_the_handshake_but_not_for_long) {
    begin();
    client_sends(REQUEST("0", "initialize", "\"capabilities\":{\"elicitation\":{}}"));
    ck_assert_int_eq(connects_to("a.test"), REPLY_PENDING);
    assert_got(to_client, "");
    wait_ms(3000);
    assert_got(decided, "a.test cannot_ask\n");
    connects_to("b.test");
    client_sends(NOTICE("initialized", ""));
    assert_contains(buf_str(&to_client), "connect to b.test?");
}

TEST(hosts_are_asked_about_one_at_a_time_and_silence_refuses_them_all) {
    begin_legacy();
    connects_to("a.test");
    connects_to("b.test");
    connects_to("c.test");
    assert_got(to_client, "");
    client_sends(RESULT(OURS(2), SAYS("always"))); /* which has not been asked yet */
    assert_got(decided, "");
    client_sends(RESULT(OURS(1), SAYS("once")));
    assert_got(decided, "a.test once\n");
    assert_contains(buf_str(&to_client), "connect to b.test?");
    wait_ms(LIMIT_MS);
    assert_got(decided, "b.test unanswered\nc.test withdrawn\n");
    assert_got(to_client, NOTICE("cancelled", "\"requestId\":" OURS(2)) "\n");
    client_sends(RESULT(OURS(2), SAYS("always")));
    assert_got(decided, "");
    assert_got(to_server, "");
}

TEST(a_server_cannot_answer_for_the_person) {
    begin_legacy();
    client_sends(CALL("1", "send_mail", ""));
    server_sends(RESULT(OURS(2), SAYS("always")));
    assert_got(decided, "");
    client_sends(RESULT("2", SAYS("always")));
    assert_got(decided, "");
    assert_got(to_server, RESULT("2", SAYS("always")) "\n");
    client_sends(RESULT(OURS(2), SAYS("once")));
    assert_got(to_server, CALL("1", "send_mail", "") "\n");
}

TEST(a_cancelled_call_is_not_made_after_all) {
    begin_legacy();
    client_sends(CALL("1", "SEND_mail", ""));
    client_sends(NOTICE("cancelled", "\"requestId\":1"));
    assert_got(to_client, NOTICE("cancelled", "\"requestId\":" OURS(2)) "\n");
    assert_got(to_server, "");
    client_sends(RESULT(OURS(2), SAYS("once")));
    assert_got(to_server, "");
    ck_assert(!asker_has_calls(asker));
}

TEST(a_tool_that_is_decided_or_denied_draws_no_question) {
    begin_legacy();
    client_sends(CALL("1", "send_never", ""));
    assert_contains(buf_str(&to_client), "you answered never");
    client_sends(CALL("2", "send_spam", "")); /* for the relay to refuse */
    assert_got(to_client, "");
    strv_free(&spec.tools.deny);
    client_sends(CALL("3", " send_mail", ""));
    assert_contains(buf_str(&to_client), "elicitation/create");
}

TEST(a_parked_call_goes_on_under_its_new_id) {
    begin();
    client_sends(CALL("1", "fetch", MODERN("1")));
    connects_to("a.test");
    assert_contains(buf_str(&to_client), "\"requestState\":" OURS(2));
    server_sends(NOTICE("progress", "\"progressToken\":1"));
    assert_got(to_client, "");
    client_sends(CALL("1", "other", MODERN("7"))); /* its id is free again */
    assert_got(to_server, CALL("-3", "other", MODERN("7")) "\n");
    client_sends(CALL("2", "fetch", MODERN("2") REPEAT(OURS(2), "once")));
    assert_got(decided, "a.test once\n");
    assert_got(to_server, "");
    server_sends(NOTICE("progress", "\"progressToken\":1"));
    assert_got(to_client, NOTICE("progress", "\"progressToken\":2") "\n");
    server_sends(RESULT("-3", "{}"));
    assert_got(to_client, RESULT("1", "{}") "\n");
    client_sends(NOTICE("cancelled", "\"requestId\":2"));
    assert_got(to_server, NOTICE("cancelled", "\"requestId\":1") "\n");
}

TEST(a_late_repeat_gets_the_result_and_its_answer_counts_for_nothing) {
    begin();
    client_sends(CALL("1", "fetch", MODERN("1")));
    connects_to("a.test");
    wait_ms(LIMIT_MS);
    assert_got(decided, "a.test unanswered\n");
    server_sends(RESULT("1", "{\"isError\":true}"));
    assert_got(to_client, "");
    client_sends(CALL("2", "fetch", MODERN("2") REPEAT(OURS(2), "always")));
    assert_got(to_client, RESULT("2", "{\"isError\":true}") "\n");
    assert_got(decided, "");
}

TEST(consent_is_for_one_call_with_the_arguments_that_were_shown) {
    begin();
    client_sends(CALL("1", "send_mail", ",\"arguments\":{\"to\":1}" MODERN("1")));
    client_sends(
        CALL("2", "send_mail", ",\"arguments\":{\"to\":2}" MODERN("2") REPEAT(OURS(2), "once")));
    assert_contains(buf_str(&to_client), "of another call");
    client_sends(
        CALL("3", "send_mail", ",\"arguments\":{\"to\":1}" MODERN("3") REPEAT(OURS(2), "once")));
    assert_got(to_server, CALL("1", "send_mail", ",\"arguments\":{\"to\":1}" MODERN("1")) "\n");
    server_sends(RESULT("1", "{}"));
    client_sends(
        CALL("4", "send_mail", ",\"arguments\":{\"to\":1}" MODERN("4") REPEAT(OURS(2), "once")));
    assert_got(to_server, "");
    client_sends(CALL("5", "send_mail",
                      ",\"arguments\":{\"to\":1}" MODERN("5") REPEAT("\"made up\"", "once")));
    assert_got(to_server, "");
    assert_contains(buf_str(&to_client), "input_required");
}

TEST(a_call_that_is_never_repeated_is_cancelled_in_the_end) {
    begin();
    client_sends(CALL("1", "fetch", MODERN("1")));
    connects_to("a.test");
    wait_ms(3600000);
    assert_got(to_server, NOTICE("cancelled", "\"requestId\":1") "\n");
}

TEST(the_end_of_input_fails_a_held_call_at_once) {
    begin_legacy();
    client_sends(CALL("1", "send_mail", ""));
    asker_close(asker);
    assert_contains(buf_str(&to_client), "\"isError\":true");
    ck_assert_int_eq(connects_to("a.test"), REPLY_CANNOT_ASK);
}
