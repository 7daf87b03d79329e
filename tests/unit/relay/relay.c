#include "relay/relay.h"

#include "mcp/era.h"
#include "mcp/own_error.h"
#include "mcp/reader.h"
#include "unit/mcp/as_parsed.h"
#include "unit/typed.h"
#include "unit/unit.h"

#define RPC(members) "{\"jsonrpc\":\"2.0\"," members "}"
#define CALL(id, name)                                                                             \
    RPC("\"id\":" id ",\"method\":\"tools/call\",\"params\":{\"name\":\"" name "\"}")
#define CANCEL(id) RPC("\"method\":\"notifications/cancelled\",\"params\":{\"requestId\":" id "}")
#define MODERN "\"_meta\":{\"" MCP_META "protocolVersion\":\"2026-07-28\"}"

/* Everything that came out, a line each: ">" to the server, "<" to the client, or a hook's name. */
struct rig {
    struct spec spec;
    struct redactor redactor;
    struct relay *relay;
    struct buf out;
    bool cannot_record;
    bool sent_own_error; /* in the last message to the client */
    const char *note;
};

/* What a stage is told of a message has to be what a parser finds in its line. */
static void note_sent(struct rig *rig, char arrow, const struct mcp_message *message) {
    ck_assert(is_as_parsed(message));
    buf_printf(&rig->out, "%c%.*s\n", arrow, SPAN_ARG(message->line));
}

static void to_client(void *context, const struct mcp_message *message) {
    struct rig *rig = context;
    note_sent(rig, '<', message);
    rig->sent_own_error = mcp_error_is_own(message->error);
}

static void to_server(void *context, const struct mcp_message *message) {
    note_sent(context, '>', message);
}

static void on_stray(void *context, struct span line) {
    buf_printf(&((struct rig *)context)->out, "stray %.*s\n", SPAN_ARG(line));
}

static void on_denied(void *context, enum relay_side from, const char *kind, const char *name,
                      const char *rule) {
    (void)from, (void)rule;
    buf_printf(&((struct rig *)context)->out, "denied %s %s\n", kind, name);
}

static int on_call_begins(void *context, struct tool_call *call, struct span arguments,
                          struct error *err) {
    (void)arguments;
    struct rig *rig = context;
    buf_printf(&rig->out, "begins %s\n", call->tool);
    return rig->cannot_record ? error_set(err, "full") : 0;
}

static void on_call_ends(void *context, const struct tool_call *call, enum call_outcome outcome) {
    buf_printf(&((struct rig *)context)->out, "ends %s %s\n", call->tool, outcome_name(outcome));
}

static void on_annotate(void *context, const struct tool_call *call, bool server_failed,
                        struct mcp_draft *answer) {
    (void)call;
    if (server_failed)
        (void)outcome_add_note(answer, span_of(((struct rig *)context)->note));
}

static void on_warn(void *context, struct span text) {
    buf_printf(&((struct rig *)context)->out, "warn %.*s\n", SPAN_ARG(text));
}

static void rig_open(struct rig *rig, const char *line) {
    static const struct relay_hooks hooks = {.stray = on_stray,
                                             .denied = on_denied,
                                             .call_begins = on_call_begins,
                                             .call_ends = on_call_ends,
                                             .annotate = on_annotate,
                                             .warn = on_warn};
    rig->spec = spec_of(line);
    rig->relay = relay_new(&(struct relay_options){.client = {.send = to_client, .self = rig},
                                                   .server = {.send = to_server, .self = rig},
                                                   .spec = &rig->spec,
                                                   .mounts = &rig->spec.mounts,
                                                   .redactor = &rig->redactor,
                                                   .hooks = &hooks,
                                                   .context = rig});
}

static void rig_close(struct rig *rig) {
    relay_free(rig->relay);
    spec_free(&rig->spec);
    buf_free(&rig->out);
    redactor_free(&rig->redactor);
}

#define RIG(line)                                                                                  \
    AUTO(rig_close) struct rig rig = {0};                                                          \
    rig_open(&rig, line)

static const char *feed(struct rig *rig, enum relay_side from, const char *line) {
    AUTO(mcp_reader_free) struct mcp_reader reader = {0};
    struct span input = span_of(line);
    struct mcp_message message;
    buf_clear(&rig->out);
    ck_assert(!mcp_read(&reader, &input, &message));
    input = span_of("\n");
    ck_assert(mcp_read(&reader, &input, &message));
    (from == RELAY_CLIENT ? relay_from_client : relay_from_server)(rig->relay, &message);
    return buf_str(&rig->out);
}

static void expect(struct rig *rig, enum relay_side from, const char *line, const char *out) {
    assert_span(span_of(feed(rig, from, line)), out);
}

static void add_secret(struct rig *rig, const char *assignment) {
    struct buf values = {0};
    struct error err;
    buf_add(&values, assignment, strlen(assignment) + 1);
    ck_assert_int_eq(redactor_init(&rig->redactor, &values, &err), 0);
}

TEST(a_call_is_recorded_before_it_is_forwarded_and_before_it_is_answered) {
    RIG("shell");
    expect(&rig, RELAY_CLIENT, CALL("0", "t"), "begins t\n>" CALL("0", "t") "\n");
    ck_assert(relay_owes_answers(rig.relay));
    expect(&rig, RELAY_SERVER, RPC("\"id\":0,\"result\":{}"),
           "ends t ok\n<" RPC("\"id\":0,\"result\":{}") "\n");
    expect(&rig, RELAY_SERVER, RPC("\"id\":0,\"result\":{}"),
           "warn dropped an answer of the server's: no open request has the id 0\n");
    ck_assert(!relay_owes_answers(rig.relay));
}

TEST(an_id_is_matched_by_its_value_and_used_once_at_a_time) {
    RIG("shell");
    feed(&rig, RELAY_CLIENT, CALL("\"\\u00e9/\"", "t"));
    assert_contains(feed(&rig, RELAY_CLIENT, CALL("\"\xC3\xA9/\"", "u")), "has not been answered");
    assert_contains(
        feed(&rig, RELAY_SERVER, RPC("\"id\":\"\xC3\xA9\\/\",\"result\":{\"isError\":true}")),
        "ends t error");
}

TEST(a_subscription_is_not_waited_for) {
    RIG("shell");
    feed(&rig, RELAY_CLIENT, RPC("\"id\":1,\"method\":\"subscriptions/listen\""));
    ck_assert(!relay_owes_answers(rig.relay));
    assert_contains(feed(&rig, RELAY_SERVER, RPC("\"id\":1,\"result\":{}")), "<");
}

TEST(a_broken_answer_fails_its_request) {
    RIG("shell");
    feed(&rig, RELAY_CLIENT, CALL("1", "t"));
    const char *out = feed(&rig, RELAY_SERVER, RPC("\"result\":{\"x\":NaN},\"id\":1"));
    assert_contains(out,
                    "ends t failed\n<{\"jsonrpc\":\"2.0\",\"id\":1,\"error\":{\"code\":-32603");
    expect(&rig, RELAY_SERVER, "{\"id\":1,\"msg\":\"a log line\"}",
           "stray {\"id\":1,\"msg\":\"a log line\"}\n");
    assert_contains(feed(&rig, RELAY_CLIENT, "not json"),
                    "<{\"jsonrpc\":\"2.0\",\"error\":{\"code\":-32700");
}

TEST(replies_that_we_make_fit_the_era) {
    RIG("shell --allow-tool t");
    assert_contains(feed(&rig, RELAY_CLIENT, RPC("\"id\":1,\"method\":\"resources/list\"")),
                    "\"result\":{\"resources\":[]}}");
    assert_contains(
        feed(&rig, RELAY_CLIENT,
             RPC("\"id\":1,\"method\":\"resources/list\",\"params\":{" MODERN "}")),
        "{\"resultType\":\"complete\",\"resources\":[],\"ttlMs\":0,\"cacheScope\":\"private\"}");
    rig.cannot_record = true;
    const char *out =
        feed(&rig, RELAY_CLIENT,
             RPC("\"id\":1,\"method\":\"tools/call\",\"params\":{\"name\":\"t\"," MODERN "}"));
    assert_contains(out, "{\"resultType\":\"complete\",\"isError\":true,");
    ck_assert(strchr(out, '>') == NULL && !relay_owes_answers(rig.relay));
}

TEST(a_list_that_could_be_read_two_ways_is_refused) {
    RIG("shell --deny-tool no");
    feed(&rig, RELAY_CLIENT, RPC("\"id\":1,\"method\":\"tools/list\""));
    const char *out = feed(&rig, RELAY_SERVER,
                           RPC("\"id\":1,\"result\":{\"tools\":[],\"Tools\":[{\"name\":\"no\"}]}"));
    ck_assert(strstr(out, "\"error\"") != NULL && strstr(out, "\"no\"") == NULL);
}

TEST(all_of_a_list_is_masked_but_the_tools_names) {
    RIG("shell");
    add_secret(&rig, "S=word");
    feed(&rig, RELAY_CLIENT, RPC("\"id\":1,\"method\":\"tools/list\""));
    assert_contains(feed(&rig, RELAY_SERVER,
                         RPC("\"id\":1,\"result\":{\"a\":\"word\",\"tools\":[{\"name\":\"word\","
                             "\"b\":\"word\"}],\"c\":\"word\"}")),
                    "{\"a\":\"[secret:S]\",\"tools\":[{\"name\":\"word\",\"b\":\"[secret:S]\"}],"
                    "\"c\":\"[secret:S]\"}");
}

TEST(filtering_keeps_exactly_the_permitted_tools_as_they_were_written) {
    static const char *const kept[] = {"{\"name\":\"yes\"}",
                                       "{ \"n\":1.50,\"name\":\"y\\u0065s\" }"};
    static const char *const hidden[] = {"{\"name\":\"NO\"}", "{\"name\":\"yes\",\"name\":\"no\"}",
                                         "7", "{}"};
    RIG("shell --deny-tool no");
    for (int i = 0; i < 500; i++) {
        AUTO_BUF struct buf all = {0};
        AUTO_BUF struct buf left = {0};
        AUTO_BUF struct buf line = {0};
        AUTO_BUF struct buf out = {0};
        for (size_t count = random_below(6); count > 0; count--) {
            bool keep = random_below(2) == 0;
            const char *tool = keep ? random_item(kept) : random_item(hidden);
            buf_printf(&all, "%s%s", all.len > 0 ? " , " : "", tool);
            if (keep)
                buf_printf(&left, "%s%s", left.len > 0 ? " , " : "", tool);
        }
        buf_printf(&line, RPC("\"id\":1,\"result\":{\"tools\":[%s],\"nextCursor\":\"n\"}"),
                   buf_str(&all));
        buf_printf(&out, "<" RPC("\"id\":1,\"result\":{\"tools\":[%s],\"nextCursor\":\"n\"}") "\n",
                   buf_str(&left));
        feed(&rig, RELAY_CLIENT, RPC("\"id\":1,\"method\":\"tools/list\""));
        expect(&rig, RELAY_SERVER, line.data, out.data);
    }
}

TEST(modern_roots_are_translated_in_the_repeated_request) {
    RIG("shell -w /nowhere/project");
    const char *out = feed(
        &rig, RELAY_CLIENT,
        RPC("\"id\":1,\"method\":\"prompts/get\",\"params\":{\"inputResponses\":{\"k\":{\"roots\":["
            "{\"uri\":\"file:///nowhere/project2\"},{\"uri\":\"file://localhost/nowhere/project/"
            "a%20b\"},"
            "{\"uri\":\"file:///nowhere/project/%2e%2e\"},{\"uri\":\"file:///nowhere/"
            "project%00\"}]}}}"));
    assert_contains(out, "\"roots\":[{\"uri\":\"file:///workspace/a%20b\"}]}}}");
}

TEST(a_note_is_added_only_to_a_failure) {
    static const char *const cases[][2] = {
        {RPC("\"id\":1,\"result\":{\"content\":[]}"), "\"content\":[]}"},
        {RPC("\"id\":1,\"result\":{\"content\":[ ],\"isError\":true}"),
         "[ {\"type\":\"text\",\"text\":\"why\"}]"},
        {RPC("\"id\":1,\"error\":{\"message\":\"m\",\"code\":1}"), "\"m\\nwhy\""},
    };
    RIG("shell");
    rig.note = "why";
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        feed(&rig, RELAY_CLIENT, CALL("1", "t"));
        assert_contains(feed(&rig, RELAY_SERVER, cases[i][0]), cases[i][1]);
    }
}

TEST(an_answer_that_writes_its_id_in_another_way_fails_its_request) {
    static const char *const cases[][2] = {
        {CALL("2", "t"), RPC("\"id\":\"2\",\"result\":{}")},
        {CALL("2", "t"), RPC("\"id\":2.0,\"result\":{}")},
        {CALL("20", "t"), RPC("\"id\":2e1,\"error\":{}")},
        {CALL("2", "t"), RPC("\"id\":\"2.0\",\"result\":{}")},
        {CALL("\"2\"", "t"), RPC("\"id\":2,\"result\":{}")},
    };
    RIG("shell");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        feed(&rig, RELAY_CLIENT, cases[i][0]);
        const char *out = feed(&rig, RELAY_SERVER, cases[i][1]);
        assert_contains(out, "ends t failed\n<");
        assert_contains(out, "its id is ");
        ck_assert(!relay_owes_answers(rig.relay));
    }
    feed(&rig, RELAY_SERVER, RPC("\"id\":2,\"method\":\"roots/list\""));
    assert_contains(feed(&rig, RELAY_CLIENT, RPC("\"id\":\"2\",\"result\":{}")),
                    ">{\"jsonrpc\":\"2.0\",\"id\":2,\"error\"");
}

TEST(ids_that_only_resemble_each_other_stay_apart) {
    RIG("shell");
    feed(&rig, RELAY_CLIENT, CALL("2", "number"));
    feed(&rig, RELAY_CLIENT, CALL("\"2\"", "string"));
    ck_assert(strchr(feed(&rig, RELAY_SERVER, RPC("\"id\":2.5,\"result\":{}")), '<') == NULL);
    ck_assert(strchr(feed(&rig, RELAY_SERVER, RPC("\"id\":1e999,\"result\":{}")), '<') == NULL);
    assert_contains(feed(&rig, RELAY_SERVER, RPC("\"id\":\"2\",\"result\":{}")), "ends string ok");
    assert_contains(feed(&rig, RELAY_SERVER, RPC("\"id\":2,\"result\":{}")), "ends number ok");
}

TEST(an_error_with_no_id_is_shown_masked_and_fails_no_request) {
    RIG("shell");
    add_secret(&rig, "S=word");
    feed(&rig, RELAY_CLIENT, CALL("1", "t"));
    assert_contains(
        feed(&rig, RELAY_SERVER, RPC("\"id\":null,\"error\":{\"message\":\"bad word\"}")),
        "may go unanswered: {\"message\":\"bad [secret:S]\"}\n<");
    assert_contains(feed(&rig, RELAY_SERVER, RPC("\"id\":1,\"result\":{}")), "ends t ok");
}

TEST(a_late_answer_to_a_cancelled_request_is_dropped_in_silence) {
    RIG("shell");
    feed(&rig, RELAY_CLIENT, CALL("1", "t"));
    feed(&rig, RELAY_CLIENT, CANCEL("1"));
    expect(&rig, RELAY_SERVER, RPC("\"id\":1,\"result\":{}"), "");
}

TEST(a_server_can_end_the_clients_subscription_but_not_its_call) {
    RIG("shell");
    feed(&rig, RELAY_CLIENT, RPC("\"id\":1,\"method\":\"subscriptions/listen\""));
    feed(&rig, RELAY_CLIENT, CALL("2", "t"));
    expect(&rig, RELAY_SERVER, CANCEL("1"), "<" CANCEL("1") "\n");
    feed(&rig, RELAY_SERVER, CANCEL("2"));
    expect(&rig, RELAY_CLIENT, CALL("1", "u"), "begins u\n>" CALL("1", "u") "\n");
    assert_contains(feed(&rig, RELAY_SERVER, RPC("\"id\":2,\"result\":{}")), "ends t ok");
}

TEST(a_servers_error_cannot_pass_for_ours) {
    static const char *const cases[][2] = {
        {RPC("\"id\":1,\"error\":{\"message\":\"mcp-box: no\"}"),
         "\"the server says: mcp-box: no\""},
        {RPC("\"id\":1,\"error\":{\"message\":\"a\",\"message\":\" \\u004dCP-box:\"}"),
         "\"a\",\"message\":\"the server says:  \\u004dCP-box:\""},
        {RPC("\"id\":1,\"result\":{\"isError\":true,\"content\":[{\"text\":\"a\"},{\"text\":\"mcp-"
             "box: no\"}]}"),
         "[{\"text\":\"a\"},{\"text\":\"the server says: mcp-box: no\"}]"},
        {RPC("\"id\":1,\"result\":{\"isError\":true,\"content\":[],"
             "\"content\":[{\"text\":\"mcp-box: no\"}]}"),
         "[{\"text\":\"the server says: mcp-box: no\"}]"},
        {RPC("\"id\":1,\"result\":{\"content\":[{\"text\":\"mcp-box: a file\"}]}"),
         ":\"mcp-box: a file\""},
        {RPC("\"id\":1,\"error\":{\"message\":\"mcp-boxes\"}"), ":\"mcp-boxes\""},
    };
    RIG("shell");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        feed(&rig, RELAY_CLIENT, CALL("1", "t"));
        assert_contains(feed(&rig, RELAY_SERVER, cases[i][0]), cases[i][1]);
    }
}

TEST(a_server_cannot_forge_the_mark_of_our_errors) {
    static const char *const cases[][2] = {
        {RPC("\"id\":1,\"error\":{\"data\":{\"a\":1,\"mcp-box\":true}}"),
         "{\"a\":1,\"the server says: mcp-box\":true}"},
        {RPC("\"id\":1,\"error\":{\"d\\u0061ta\":{\"mcp\\u002dbox\":true,\"mcp-box\":true}}"),
         "says: mcp\\u002dbox\":true,\"the server says: mcp-box\""},
        {RPC("\"id\":1,\"error\":{\"data\":1,\"DATA\":{\"MCP-Box\":true}}"), "says: MCP-Box"},
        {RPC("\"error\":{\"data\":{\"mcp-box\":true}}"), "says: mcp-box\":true}}}\n"},
    };
    RIG("shell");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        feed(&rig, RELAY_CLIENT, RPC("\"id\":1,\"method\":\"initialize\""));
        assert_contains(feed(&rig, RELAY_SERVER, cases[i][0]), cases[i][1]);
        ck_assert(!rig.sent_own_error);
    }
    relay_server_ended(rig.relay, "it has gone");
    ck_assert(rig.sent_own_error);
}

TEST(a_tools_call_from_the_server_is_an_ordinary_request) {
    RIG("shell");
    expect(&rig, RELAY_SERVER, CALL("1", "t"), "<" CALL("1", "t") "\n");
    expect(&rig, RELAY_CLIENT, RPC("\"id\":1,\"result\":{}"),
           ">" RPC("\"id\":1,\"result\":{}") "\n");
}

TEST(the_end_of_a_server_fails_the_clients_requests_and_forgets_its_own) {
    RIG("shell");
    feed(&rig, RELAY_CLIENT, RPC("\"id\":1,\"method\":\"subscriptions/listen\""));
    feed(&rig, RELAY_CLIENT, CALL("2", "t"));
    feed(&rig, RELAY_SERVER, RPC("\"id\":3,\"method\":\"ping\""));
    buf_clear(&rig.out);
    relay_server_ended(rig.relay, "gone");
    assert_span(buf_view(&rig.out),
                "ends t unanswered\n<" RPC("\"id\":2,\"error\":{\"code\":-32603,\"message\":"
                                           "\"mcp-box: gone\",\"data\":{\"mcp-box\":true}}") "\n");
    expect(&rig, RELAY_CLIENT, RPC("\"id\":3,\"result\":{}"), "");
}

TEST(members_outside_the_protocol_are_masked_too) {
    RIG("shell");
    add_secret(&rig, "S=word");
    expect(&rig, RELAY_SERVER, " " RPC("\"word\":[\"word\"],\"method\":\"m\",\"params\":\"word\""),
           "< " RPC(
               "\"[secret:S]\":[\"[secret:S]\"],\"method\":\"m\",\"params\":\"[secret:S]\"") "\n");
}

TEST(a_rule_that_matches_no_tool_is_reported_once_at_the_last_page) {
    RIG("shell --deny-tool write-query --deny-tool shell__drop");
    const char *last =
        RPC("\"id\":1,\"result\":{\"tools\":[{\"name\":\"drop\"}],\"nextCursor\":\"\"}");
    feed(&rig, RELAY_CLIENT, RPC("\"id\":1,\"method\":\"tools/list\""));
    const char *out = feed(
        &rig, RELAY_SERVER,
        RPC("\"id\":1,\"result\":{\"tools\":[{\"name\":\"write_query\"}],\"nextCursor\":\"2\"}"));
    ck_assert(strstr(out, "warn") == NULL);
    feed(&rig, RELAY_CLIENT, RPC("\"id\":1,\"method\":\"tools/list\""));
    expect(&rig, RELAY_SERVER, last,
           "warn --deny-tool 'write-query' matches no tool of shell; did you mean 'write_query'?\n"
           "<" RPC("\"id\":1,\"result\":{\"tools\":[],\"nextCursor\":\"\"}") "\n");
    feed(&rig, RELAY_CLIENT, RPC("\"id\":1,\"method\":\"tools/list\""));
    ck_assert(strstr(feed(&rig, RELAY_SERVER, last), "warn") == NULL);
}

TEST(a_server_of_mounts_keeps_those_that_no_root_concerns) {
    static const char *const cases[][2] = {
        {RPC("\"id\":0,\"result\":{\"roots\":[{\"uri\":\"file:///nowhere/a\"}]}"),
         "[{\"uri\":\"file:///workspace\"},{\"uri\":\"file:///b%2B\"}]"},
        {RPC("\"id\":0,\"result\":{\"roots\":[{\"uri\":\"file:///nowhere/a/sub\"},{\"uri\":\"file:/"
             "//c\"}]}"),
         "[{\"uri\":\"file:///workspace/sub\"},{\"uri\":\"file:///b%2B\"}]"},
        {RPC("\"id\":0,\"result\":{\"roots\":[{\"uri\":\"file:///c\"},{\"uri\":\"file:///d\"}]}"),
         "[{\"uri\":\"file:///workspace\"},{\"uri\":\"file:///b%2B\"}]"},
    };
    RIG("filesystem -w /nowhere/a --mount /usr:/b+");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        feed(&rig, RELAY_SERVER, RPC("\"id\":0,\"method\":\"roots/list\""));
        assert_contains(feed(&rig, RELAY_CLIENT, cases[i][0]), cases[i][1]);
    }
}

TEST(an_apps_page_loses_the_hosts_that_its_box_lacks) {
    RIG("shell");
    add_secret(&rig, "S=Word");
    feed(&rig, RELAY_CLIENT, RPC("\"id\":1,\"method\":\"resources/read\""));
    const char *out = feed(&rig, RELAY_SERVER,
                           RPC("\"id\":1,\"result\":{\"contents\":[{\"_meta\":{\"ui\":{\"csp\":{"
                               "\"connectDomains\":[\"https://Word.example\"]}}}}]}"));
    assert_contains(out, "\"connectDomains\":[]");
    assert_contains(out, "may not reach https://[secret:S].example: the box has no network; to "
                         "allow it, add --allow-host [secret:S].example\n");
}

TEST(a_closed_list_is_a_denial_once_and_never_for_the_gateway) {
    RIG("shell --allow-tool t");
    const char *list = RPC("\"id\":1,\"method\":\"resources/list\"");
    assert_contains(feed(&rig, RELAY_CLIENT, list), "denied method resources/list");
    ck_assert_ptr_null(strstr(feed(&rig, RELAY_CLIENT, list), "denied method"));
    rig.spec.is_behind_gateway = true;
    expect(&rig, RELAY_CLIENT, RPC("\"id\":2,\"method\":\"prompts/list\""),
           "<" RPC("\"id\":2,\"result\":{\"prompts\":[]}") "\n");
    assert_contains(feed(&rig, RELAY_CLIENT, RPC("\"id\":3,\"method\":\"prompts/get\"")),
                    "denied method prompts/get");
}
