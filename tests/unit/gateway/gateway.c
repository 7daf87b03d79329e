/* Faults and orderings that real servers do not produce on demand. JSON is written with ' for ". */
#include "gateway/gateway.h"

#include "mcp/era.h"
#include "mcp/reader.h"
#include "relay/exposed.h"
#include "unit/mcp/as_parsed.h"
#include "unit/unit.h"

#define MODERN "'_meta':{'" MCP_META "protocolVersion':'2026-07-28'}"
#define TOOL(name) "{'name':'" name "','inputSchema':{'type':'object'}}"
#define HANG_MS 100000

enum {
    A,
    B,
    C, /* the client */
};

static struct {
    struct gateway *gateway;
    struct buf heard[3]; /* by each, since it was last looked at */
    int last_id[3];      /* of a request to each */
    size_t backlog[3];
    int starts[2];
    int stops[2];
    struct buf notices;
    int64_t now;
} world;

/* A sink's `self` is its place in `heard`. */
static size_t who_is(const void *self) {
    return (size_t)((const struct buf *)self - world.heard);
}

static void on_send(void *self, const struct mcp_message *message) {
    struct span text = message->line;
    int64_t id = 0;
    if (!is_as_parsed(message))
        ck_abort_msg("malformed: %.*s", SPAN_ARG(span_head(text, 500)));
    if (message->kind == MCP_REQUEST && json_int(message->id, &id))
        world.last_id[who_is(self)] = (int)id;
    struct buf *heard = self;
    size_t start = heard->len;
    buf_add_span(heard, span_skip(text, strlen("{\"jsonrpc\":\"2.0\",")));
    for (size_t i = start; i < heard->len; i++)
        if (heard->data[i] == '"')
            heard->data[i] = '\'';
    buf_add_char(heard, '\n');
}

static size_t on_backlog(void *self) {
    return world.backlog[who_is(self)];
}

static int on_start(void *context, size_t server, struct error *err) {
    (void)context, (void)err;
    world.starts[server]++;
    return 0;
}

static void on_stop(void *context, size_t server) {
    (void)context;
    world.stops[server]++;
}

static void on_notice(void *context, const char *text) {
    (void)context;
    buf_printf(&world.notices, "%s\n", text);
}

static int64_t on_now(void *context) {
    (void)context;
    return world.now;
}

/* Sends a message with these members. */
static void PRINTF_LIKE(2, 3) says(size_t who, const char *format, ...) {
    AUTO_BUF struct buf line = {0};
    va_list args;
    va_start(args, format);
    buf_add_str(&line, "{'jsonrpc':'2.0',");
    buf_vprintf(&line, format, args);
    buf_add_str(&line, "}\n");
    va_end(args);
    for (size_t i = 0; i < line.len; i++)
        if (line.data[i] == '\'')
            line.data[i] = '"';
    struct mcp_reader reader = {.bad_utf8 = who == C ? MCP_UTF8_PASS : MCP_UTF8_MEND};
    struct span input = buf_view(&line);
    struct mcp_message message;
    if (!mcp_read(&reader, &input, &message))
        ck_abort_msg("no message");
    if (who == C)
        gateway_from_client(world.gateway, &message);
    else
        gateway_from_server(world.gateway, who, &message);
    mcp_reader_free(&reader);
}

#define answers(who, result) says(who, "'id':%d,'result':%s", world.last_id[who], result)
#define hears(who, part)                                                                           \
    (assert_contains(buf_str(&world.heard[who]), part), buf_clear(&world.heard[who]))
#define hears_nothing(who) assert_span(buf_view(&world.heard[who]), "")

static void pass(int64_t ms) {
    world.now += ms;
    gateway_tick(world.gateway);
}

static void forget_all(void) {
    for (size_t who = A; who <= C; who++)
        buf_clear(&world.heard[who]);
}

static void set_up(void) {
    static const struct gateway_hooks hooks = {
        .start = on_start, .stop = on_stop, .notice = on_notice, .now_ms = on_now};
    static struct mcp_sink sinks[3];
    static struct strv names;
    for (size_t who = A; who <= C; who++)
        sinks[who] =
            (struct mcp_sink){.send = on_send, .backlog = on_backlog, .self = &world.heard[who]};
    strv_add(&names, "a");
    strv_add(&names, "b");
    struct gateway_options options = {
        .names = &names,
        .servers = sinks,
        .client = sinks[C],
        .name_limit = NAMES_MAX_BYTES,
        .waits = {.probe_ms = 2000,
                  .handshake_ms = 4000,
                  .start_ms = 20000,
                  .list_ms = 4000,
                  .hang_ms = HANG_MS},
        .hooks = &hooks,
    };
    world.gateway = gateway_new(&options, NULL);
    ck_assert_ptr_nonnull(world.gateway);
    pass(0);
    ck_assert(world.starts[A] == 1 && world.starts[B] == 1);
}

static void come_up(size_t server) {
    answers(server, "{'capabilities':{'tools':{}}}");
    answers(server, "{'tools':[" TOOL("t") "]}");
}

/* Two legacy servers, each with the tool t. `params` tells the client's era. */
static void set_up_running(const char *params) {
    set_up();
    says(C, "'id':0,'method':'tools/list','params':{%s}", params);
    come_up(A);
    come_up(B);
    hears(C, "'tools':[" TOOL("a__t") "," TOOL("b__t") "]");
    forget_all();
}

/* Returns the id that the server knows it by. */
static int call(size_t server, int id, const char *more) {
    says(C, "'id':%d,'method':'tools/call','params':{'name':'%c__t'%s}", id, "ab"[server], more);
    return world.last_id[server];
}

TEST(values_pass_byte_for_byte) {
    set_up_running("");
    says(C, "'id':12345678901234567890,'method':'tools/call','params':{'name':'a__t',"
            "'arguments': { 'n':1.0e400, 's':'\\u0000\\/' },'_meta':{'trace':1}}");
    hears(A, "'params':{'name':'t','arguments': { 'n':1.0e400, 's':'\\u0000\\/' "
             "},'_meta':{'trace':1}}}");
    answers(A, "{'structuredContent': { 'n':9007199254740993 }}");
    hears(C, "'id':12345678901234567890,'result':{'structuredContent': { 'n':9007199254740993 }}}");
}

TEST(a_server_cannot_speak_for_another) {
    set_up_running("");
    int id = call(A, 1, ",'_meta':{'progressToken':'p'}");
    says(A, "'id':0,'method':'roots/list'");
    int request = world.last_id[C];
    forget_all();
    says(B, "'id':%d,'result':{}", id);
    says(B, "'id':1,'result':{}");
    says(B, "'method':'notifications/progress','params':{'progressToken':%d}", id);
    says(B, "'method':'notifications/progress','params':{'progressToken':'p'}");
    says(B, "'method':'notifications/cancelled','params':{'requestId':%d}", request);
    says(B, "'method':'notifications/cancelled','params':{'requestId':0}");
    says(B, "'method':'notifications/resources/updated','params':{'uri':'u:1'}");
    says(A, "'method':'notifications/progress','params':{'progressToken':%d,'ProgressToken':2}",
         id);
    hears_nothing(C);

    says(B, "'id':0,'method':'roots/list'");
    says(C, "'id':%d,'result':{'roots':[]}", request);
    hears(A, "'id':0,'result':{'roots':[]}");
    hears_nothing(B);
    says(A, "'method':'notifications/progress','params':{'progressToken':%d,'progress':1}", id);
    hears(C, "{'progressToken':'p','progress':1}");
}

TEST(bad_requests_fail_alone) {
    set_up_running("");
    call(A, 1, "");
    call(B, 1, "");
    hears(C, "'id':1,'error':{'code':-32600");
    call(B, 2, ",'Name':'a__t'");
    hears(C, "'id':2,'error':{'code':-32600");
    says(C, "'id':3,'method':'tools/call','params':{'name':'t'}");
    hears(C, "-32602,'message':'mcp-box: no server has 't'");
    says(C, "'id':4,'method':'tasks/list'");
    hears(C, "-32601");
    says(C, "'id':5,'method':'tools/list','params':{'cursor':'z/1'}");
    hears(C, "-32602");
    says(C, "'id':6,'method':'tools/list','params':{'_meta':{'" MCP_META "protocolVersion':'1'}}");
    hears(C, "'data':{'mcp-box':true,'supported':['2026-07-28'],'requested':'1'}");
    hears_nothing(B);
    says(A, "'id':%d,'result':{},'result':{}", world.last_id[A]);
    hears(C, "'id':1,'error':{'code':-32603,'message':'mcp-box: refused a message from a");
    ck_assert(!gateway_owes_answers(world.gateway));
}

TEST(a_slow_starter_is_waited_for_briefly_and_announced_later) {
    set_up();
    pass(60000);
    says(C, "'id':0,'method':'initialize','params':{'protocolVersion':'2025-03-26','capabilities':"
            "{'roots':{},'tasks':{}}}");
    hears(B, "'protocolVersion':'2025-03-26','capabilities':{'roots':{}},");
    answers(A, "{'capabilities':{'tools':{}}}");
    pass(3999);
    hears_nothing(C);
    pass(1);
    hears(C, "'protocolVersion':'2025-03-26'");
    says(C, "'method':'notifications/initialized'");
    answers(A, "{'tools':[" TOOL("t") "]}");
    call(B, 1, "");
    call(A, 2, "");
    answers(A, "{}");
    hears(C, "'id':2,'result'");
    says(C, "'id':3,'method':'tools/list'");
    answers(A, "{'tools':[" TOOL("t") "]}");
    pass(16000);
    hears(C, "'tools':[" TOOL("a__t") "]");
    come_up(B);
    hears(C, "notifications/tools/list_changed");
    hears(B, "'method':'tools/call'");
}

TEST(a_hung_server_delays_one_list_and_keeps_its_place_in_it) {
    set_up_running("");
    for (int id = 1; id <= 2; id++) {
        says(C, "'id':%d,'method':'tools/list'", id);
        answers(B, "{'tools':[]}");
        pass(id == 1 ? 4000 : 0);
        hears(C, "'tools':[" TOOL("a__t") "]");
    }
}

TEST(a_list_that_never_stops_changing_holds_up_nobody) {
    set_up_running("");
    says(C, "'id':1,'method':'tools/list'");
    answers(B, "{'tools':[]}");
    for (int i = 0; i < 4; i++) {
        hears_nothing(C);
        says(A, "'method':'notifications/tools/list_changed'");
        answers(A, "{'tools':[" TOOL("u") "]}");
        pass(1000);
    }
    hears(C, "'tools':[" TOOL("a__u") "]");
}

TEST(no_server_can_take_over_a_resource) {
    static const char *const lists[][2] = {
        {"{'resources':[{'name':'r','uri':'u:1'}]}", "{'resourceTemplates':[]}"},
        {"{'resources':[]}", "{'resourceTemplates':[{'name':'all','uriTemplate':'{all}'}]}"},
    };
    set_up();
    says(C, "'id':1,'method':'resources/read','params':{'uri':'u:1'}");
    for (size_t server = B + 1; server-- > A;) {
        answers(server, "{'capabilities':{'resources':{}}}");
        says(server, "'id':%d,'result':%s", world.last_id[server] - 1, lists[server][0]);
        answers(server, lists[server][1]);
    }
    hears(C, "ask for mcp-box://a/u:1 or mcp-box://b/u:1");
    says(C, "'id':2,'method':'resources/read','params':{'uri':'mcp-box://a/u:1'}");
    hears(A, "'params':{'uri':'u:1'}");
    call(B, 3, "");
    answers(B, "{'content':[{'uri':'mcp-box://a/u:1'},{'resource':{'uri':'u:1'}},{'uri':'u:2'}]}");
    hears(C, "[{'uri':'mcp-box://b/mcp-box://a/u:1'},{'resource':{'uri':'mcp-box://b/"
             "u:1'}},{'uri':'u:2'}]");
}

TEST(silence_is_a_hang_but_slowness_is_not) {
    set_up_running("");
    pass(10 * (int64_t)HANG_MS);
    hears_nothing(A);
    call(A, 1, "");
    call(B, 2, "");
    says(C, "'method':'notifications/cancelled','params':{'requestId':1}");
    call(A, 3, "");
    for (int i = 0; i < 4; i++) {
        pass(HANG_MS / 2);
        hears(B, "'method':'ping'");
        answers(B, "{}");
    }
    hears(C, "'id':3,'error':{'code':-32603,'message':'mcp-box: a: it has been silent for 100 s");
    ck_assert(world.stops[A] == 1 && world.stops[B] == 0 && world.starts[A] == 1);
    gateway_server_ended(world.gateway, A, "gone");
    pass(1);
    ck_assert_int_eq(world.starts[A], 2);

    says(B, "'id':0,'method':'elicitation/create'");
    for (int i = 0; i < 4; i++)
        pass(HANG_MS);
    ck_assert_int_eq(world.stops[B], 0);
}

TEST(restarts_back_off_and_then_wait_for_a_call) {
    set_up_running("");
    says(A, "'id':0,'method':'roots/list'");
    for (int64_t wait_ms = 250; wait_ms <= 4000; wait_ms *= 2) {
        int starts = world.starts[A];
        gateway_server_ended(world.gateway, A, "it crashed");
        pass(wait_ms - 1);
        ck_assert_int_eq(world.starts[A], starts);
        pass(1);
        ck_assert_int_eq(world.starts[A], starts + 1);
    }
    hears(C, "notifications/cancelled");
    gateway_server_ended(world.gateway, A, "it crashed");
    call(A, 1, "");
    hears(C, "a: it crashed; it can start again in 8 s");
    pass(1000000);
    ck_assert_int_eq(world.starts[A], 6);
    call(A, 2, "");
    pass(0);
    come_up(A);
    answers(A, "{}");
    hears(C, "'id':2,'result'");

    pass(30000);
    gateway_server_ended(world.gateway, A, "it crashed");
    pass(250);
    ck_assert_int_eq(world.starts[A], 8);
}

TEST(a_server_that_was_given_up_on_gets_two_more_tries_when_asked) {
    set_up_running("");
    for (int failures = 0; failures < 6; failures++) {
        gateway_server_ended(world.gateway, A, "it needs a login");
        pass(4000);
    }
    ck_assert_int_eq(world.starts[A], 6);
    gateway_try_again(world.gateway);
    pass(0);
    ck_assert(world.starts[A] == 7 && world.starts[B] == 1);
    for (int failures = 0; failures < 2; failures++) {
        gateway_server_ended(world.gateway, A, "it needs a login");
        pass(100000);
    }
    ck_assert_int_eq(world.starts[A], 8);
}

TEST(a_server_that_does_not_read_is_sent_no_more) {
    set_up_running("");
    world.backlog[A] = 64 * MIB;
    call(A, 1, "");
    hears(C, "a is 64 MiB behind");
    hears_nothing(A);
    for (int id = 0; id <= 8192; id++)
        call(B, id, "");
    hears(C, "'id':8192,'error':{'code':-32603,'message':'mcp-box: b has 8192 calls open");
}

TEST(a_server_has_room_for_so_many_requests_of_its_own) {
    set_up_running("");
    for (int id = 0; id <= 64; id++)
        says(A, "'id':%d,'method':'roots/list'", id);
    hears(A, "'id':64,'error'");
    says(C, "'id':%d,'error':{'code':1}", world.last_id[C] - 1);
    hears(A, "'id':62,'error':{'code':1}");
    says(A, "'id':65,'method':'roots/list'");
    answers(C, "{}");
    hears(A, "'id':65,'result'");
}

TEST(a_list_loses_only_what_is_malformed_repeated_or_endless) {
    set_up_running("");
    says(C, "'id':1,'method':'tools/list'");
    answers(A,
            "{'tools':[7,{'name':'bare'},{'name':'x','name':'y','inputSchema':{'type':'object'}},"
            "{'name':'d','description':1,'inputSchema':{'type':'object'}}],'nextCursor':'2'}");
    hears(A, "'params':{'cursor':'2'}");
    answers(A, "{'tools':[{'name':'u','inputSchema':{'type':'object'},'outputSchema':{'type':'"
               "array'}}," TOOL("u") "],'nextCursor':''}");
    for (int page = 0; page < 1000; page++)
        answers(B, "{'tools':[" TOOL("t") "],'nextCursor':'again'}");
    hears(C, "'tools':[" TOOL("a__u") "," TOOL("b__t") "]}");
    assert_contains(buf_str(&world.notices), "a: left out one of its tools");
    assert_contains(buf_str(&world.notices), "b: left out the rest of its tools");
}

TEST(what_a_strict_client_rejects_does_not_reach_the_merged_list) {
    static const char *const faults[] = {
        "'annotations':{'readOnlyHint':'yes'}",
        "'icons':[{}]",
        "'execution':{'taskSupport':'maybe'}",
        "'description':'','descriptio\\u006e':1",
        "'inputSchema':{'type':'object','type':'array'}",
        "'inputSchema':{'type':'object','properties':{'x':1}}",
        "'outputSchema':{'type':'object','required':[1]}",
    };
    set_up_running("");
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        says(C, "'id':1,'method':'tools/list'");
        says(A, "'id':%d,'result':{'tools':[{'name':'t','inputSchema':{'type':'object'},%s}]}",
             world.last_id[A], faults[i]);
        answers(B, "{'tools':[{'name':'t','inputSchema':{'type':'object','properties':{'x':{}}},"
                   "'icons':[{'src':'i','sizes':['any']}],'annotations':{'readOnlyHint':true}}]}");
        hears(C, "'tools':[{'name':'b__t',");
    }
}

TEST(a_server_cannot_send_the_client_what_is_not_utf8) {
    set_up_running("");
    call(A, 1, "");
    answers(A, "{'text':'\xC3\xA9\xFF!\xC3'}");
    hears(C, "'result':{'text':'\xC3\xA9\xEF\xBF\xBD!\xEF\xBF\xBD'}");
}

TEST(a_large_list_comes_in_pages_at_the_pace_of_the_client) {
    set_up_running("");
    says(C, "'id':1,'method':'tools/list'");
    answers(B, "{'tools':[" TOOL("t") "]}");
    world.backlog[C] = MIB;
    for (int i = 0; i < 6; i++)
        says(A,
             "'id':%d,'result':{'tools':[{'name':'t%d','description':'%1000000s','inputSchema':"
             "{'type':'object'}}]%s}",
             world.last_id[A], i, "", i < 5 ? ",'nextCursor':'n'" : "");
    hears_nothing(C);
    world.backlog[C] = 0;
    pass(0);
    hears(C, "'nextCursor':'a/5'");
    says(C, "'id':2,'method':'tools/list','params':{'cursor':'a/5'}");
    assert_contains(buf_str(&world.heard[C]), "'tools':[{'name':'a__t5'");
    hears(C, TOOL("b__t") "]}}");
}

TEST(a_modern_client_is_asked_through_its_call) {
    set_up_running(MODERN);
    says(A, "'id':'early','method':'roots/list'");
    hears(A, "only during a call");
    int id = call(A, 1, "," MODERN);
    hears(A, "'params':{'name':'t'}}");
    says(A, "'id':'q','method':'roots/list'");
    hears(C, "'resultType':'input_required'");
    says(A, "'id':%d,'result':{'content':[]}", id);
    hears_nothing(C);

    AUTO_BUF struct buf again = {0};
    buf_printf(&again, ",'requestState':'%d','inputResponses':{'%d':{'roots':[]}}," MODERN, id,
               id + 1);
    call(B, 2, buf_str(&again));
    hears(C, "'id':2,'error':{'code':-32602");
    call(A, 3, buf_str(&again));
    hears(A, "'id':'q','result':{'roots':[]}");
    hears(C, "'id':3,'result':{'content':[],'resultType':'complete'}");
}

TEST(a_request_that_nobody_will_answer_is_ended) {
    set_up_running(MODERN);
    call(A, 1, "," MODERN);
    says(A, "'id':'q','method':'elicitation/create'");
    pass((int64_t)31 * 60 * 1000);
    assert_contains(buf_str(&world.heard[A]), "notifications/cancelled");
    hears(A, "'id':'q','error'");
    call(B, 2, "," MODERN);
    gateway_input_ended(world.gateway);
    says(B, "'id':'r','method':'roots/list'");
    hears(B, "'id':'r','error'");
    ck_assert(gateway_owes_answers(world.gateway));
    gateway_close(world.gateway, "too late");
    hears(C, "too late");
    ck_assert(world.stops[A] == 1 && world.stops[B] == 1);
}

TEST(a_modern_server_cannot_keep_a_legacy_client_answering) {
    set_up();
    call(A, 1, "");
    says(A, "'id':%d,'error':{'code':-32022,'message':'no'}", world.last_id[A]);
    hears(A, "server/discover");
    come_up(A);
    for (int i = 0; i <= 32; i++)
        answers(A, "{'resultType':'input_required','requestState':'s'}");
    hears(C, "a: it keeps asking for input");
    call(A, 2, "");
    answers(A, "{'resultType':'input_required','inputRequests':{'k':{'method':'tools/call'}}}");
    hears(C, "'id':2,'error'");
    call(A, 3, "");
    answers(A, "{'resultType':'complete','content':[],'structuredContent':[1]}");
    hears(C, "'id':3,'result':{'content':[]}}");
}

TEST(a_completion_that_asks_for_input_fails_with_that_reason) {
    set_up();
    says(C, "'id':1,'method':'completion/complete',"
            "'params':{'ref':{'type':'ref/prompt','name':'a__p'}}");
    come_up(B);
    says(A, "'id':%d,'error':{'code':-32022,'message':'no'}", world.last_id[A]);
    answers(A, "{'capabilities':{'completions':{}}}");
    hears(A, "completion/complete");
    answers(A, "{'resultType':'input_required','requestState':'s'}");
    hears(C, "a: it asks for input, which the protocol does not allow for completion/complete");
}

TEST(every_call_gets_its_own_answer_or_error_once) {
    int theirs[3000] = {0}; /* by the client's id, whose lowest bit is the server */
    int sent = 0;
    set_up_running("");
    while (sent < (int)COUNT_OF(theirs)) {
        int id = sent > 0 ? sent - 1 - (int)random_below(min_size((size_t)sent, 30)) : 0;
        size_t server = (size_t)id % 2;
        AUTO_BUF struct buf expected = {0};
        size_t action = sent > 0 ? random_below(10) : 0;
        if (action < 4) {
            theirs[sent] = call((size_t)sent % 2, sent, "");
            sent++;
            continue;
        }
        if (action == 4) {
            says(C, "'method':'notifications/cancelled','params':{'requestId':%d}", id);
        } else {
            says(action == 5 ? 1 - server : server, "'id':%d,'result':{'n':%d}", abs(theirs[id]),
                 id);
            if (action != 5 && theirs[id] > 0)
                buf_printf(&expected, "'id':%d,'result':{'n':%d}}\n", id, id);
        }
        theirs[id] = action != 5 ? -abs(theirs[id]) : theirs[id];
        assert_span(buf_view(&world.heard[C]), buf_str(&expected));
        forget_all();
    }
}

TEST(an_answer_that_writes_its_id_in_another_way_fails_the_request) {
    set_up_running("");
    says(A, "'id':'q','method':'roots/list'");
    says(C, "'id':'%d','result':{}", world.last_id[C]);
    hears(A, "'id':'q','error'");
    says(A, "'id':'r','method':'roots/list'");
    says(C, "'id':%d.0,'result':{}", world.last_id[C]);
    hears(A, "'id':'r','error'");
}

TEST(a_legacy_client_gets_an_id_with_an_elicitation_by_url) {
    set_up();
    call(A, 1, "");
    says(A, "'id':%d,'error':{'code':-32022,'message':'no'}", world.last_id[A]);
    come_up(A);
    answers(A, "{'resultType':'input_required','inputRequests':{'k':{'method':'elicitation/create',"
               "'params':{'mode':'url','url':'u:1'}}}}");
    hears(C, "{'mode':'url','url':'u:1','elicitationId':'mcp-box-");
}

#define SHOWS_APPS "'capabilities':{'extensions':{'" MCP_META "ui':{}}}"
#define TOOL_WITH(name, meta) "{'name':'" name "','inputSchema':{'type':'object'},'_meta':" meta "}"
#define PAGE(uri) "{'ui':{'resourceUri':'" uri "'}}"
#define ONLY_FOR(caller) "{'ui':{'visibility':['" caller "']}}"

/* Both have resources, and list none. */
static void set_up_apps(const char *client, const char *tools_of_a, const char *tools_of_b) {
    set_up();
    says(C, "'id':0,'method':'initialize','params':{%s}", client);
    says(C, "'method':'notifications/initialized'");
    says(C, "'id':1,'method':'tools/list'");
    for (size_t who = A; who <= B; who++) {
        answers(who, "{'capabilities':{'tools':{},'resources':{}}}");
        int last = world.last_id[who];
        says(who, "'id':%d,'result':{'tools':[%s]}", last - 2, who == A ? tools_of_a : tools_of_b);
        says(who, "'id':%d,'result':{'resources':[]}", last - 1);
        says(who, "'id':%d,'result':{'resourceTemplates':[]}", last);
        buf_clear(&world.heard[who]);
    }
}

TEST(a_page_comes_from_the_server_whose_tool_names_it) {
    set_up_apps("", TOOL_WITH("t", PAGE("ui:\\/\\/p")),
                TOOL_WITH("t", "{'ui/resourceUri':'ui://p'}"));
    hears(C, "[" TOOL_WITH("a__t", PAGE("ui://mcp-box/a/p")) "," TOOL_WITH(
                 "b__t", "{'ui/resourceUri':'ui://mcp-box/b/p'}") "]");
    says(C, "'id':2,'method':'resources/read','params':{'uri':'ui://mcp-box/a/p'}");
    hears(A, "'params':{'uri':'ui://p'}");
    hears_nothing(B);
    answers(A, "{'contents':[{'uri':'ui://p'}]}");
    hears(C, "'contents':[{'uri':'ui://mcp-box/a/p'}]");
    says(C, "'id':3,'method':'resources/read','params':{'uri':'ui://p'}");
    hears(C, "ask for ui://mcp-box/a/p or ui://mcp-box/b/p");
}

TEST(a_server_cannot_name_anothers_page) {
    set_up_apps("", TOOL_WITH("t", PAGE("ui://p")), TOOL_WITH("t", PAGE("ui://mcp-box/a/p")));
    hears(C, TOOL_WITH("b__t", PAGE("ui://mcp-box/b/mcp-box/a/p")));
    call(B, 2, "");
    answers(B, "{'_meta':" PAGE("ui://p") "}");
    hears(C, "{'_meta':" PAGE("ui://mcp-box/b/p") "}");
}

TEST(a_page_reads_its_servers_resources_by_their_own_uris) {
    set_up_apps("", TOOL_WITH("t", PAGE("ui://p")), TOOL("t"));
    says(C, "'id':2,'method':'resources/read','params':{'uri':'ui://p'}");
    answers(A, "{'contents':[{'uri':'ui://p'}]}");
    hears(C, "'id':2,'result':{'contents':[{'uri':'ui://p'}]");
}

TEST(a_page_calls_its_servers_tools_by_their_own_names_and_is_denied_the_rest) {
    set_up_apps(
        SHOWS_APPS,
        TOOL_WITH("t", PAGE("ui://p")) "," TOOL_WITH("m", ONLY_FOR("model")) "," TOOL("b__u"),
        TOOL("t") "," TOOL("u"));
    AUTO_BUF struct buf list = {0};
    buf_add_str(&list, "[" TOOL_WITH("a__t", PAGE("ui://mcp-box/a/p")) ",");
    buf_add_str(&list, TOOL_WITH("t", ONLY_FOR("app")) ",");
    buf_add_str(&list, TOOL_WITH("a__m", ONLY_FOR("model")) "," TOOL("a__b__u") ",");
    buf_add_str(&list, TOOL_WITH("b__t", ONLY_FOR("model")) ",");
    buf_add_str(&list, TOOL_WITH("b__u", ONLY_FOR("model")) "]");
    hears(C, list.data);
    says(C, "'id':2,'method':'tools/call','params':{'name':'t'}");
    hears(A, "'params':{'name':'t'}");
    says(C, "'id':3,'method':'tools/call','params':{'name':'m'}");
    hears(C, "no server has 'm'");
    says(C, "'id':4,'method':'tools/call','params':{'name':'u'}");
    hears(C, "no server has 'u'");
    hears_nothing(B);
}

TEST(a_bare_name_waits_for_every_list_and_is_refused_if_two_apps_have_it) {
    set_up();
    says(C, "'id':1,'method':'tools/call','params':{'name':'t'}");
    for (size_t who = A; who <= B; who++) {
        answers(who, "{'capabilities':{'tools':{}}}");
        forget_all();
        answers(who, "{'tools':[" TOOL_WITH("t", PAGE("ui://p")) "]}");
        hears_nothing(who);
    }
    hears(C, "the apps of a and b both have a tool 't'");
}

TEST(only_an_error_marked_as_ours_ends_a_servers_opening) {
    set_up();
    says(C, "'id':0,'method':'tools/list'");
    says(A, "'id':%d,'error':{'code':1,'message':'mcp-box: no'}", world.last_id[A]);
    hears(A, "server/discover");
    says(B, "'id':%d,'error':{'code':1,'message':'mcp-box: no image','data':{'mcp-box':true}}",
         world.last_id[B]);
    ck_assert(world.stops[A] == 0 && world.stops[B] == 1);
    assert_span(buf_view(&world.notices), "b: no image; restarting it\n");
}

TEST(a_request_that_is_cancelled_while_it_waits_goes_nowhere) {
    set_up();
    call(A, 1, "");
    says(C, "'id':2,'method':'tools/list'");
    says(C, "'method':'notifications/cancelled','params':{'requestId':1}");
    says(C, "'method':'notifications/cancelled','params':{'requestId':2}");
    ck_assert(!gateway_owes_answers(world.gateway));
    answers(A, "{'capabilities':{}}");
    answers(B, "{'capabilities':{}}");
    ck_assert_ptr_null(strstr(buf_str(&world.heard[A]), "tools/call"));
    hears_nothing(C);
}

TEST(a_listener_hears_of_a_list_that_it_has_not_asked_this_gateway_for) {
    set_up();
    says(C, "'id':'l','method':'subscriptions/listen','params':{'notifications':"
            "{'toolsListChanged':true}," MODERN "}");
    answers(A, "{'capabilities':{'tools':{}}}");
    answers(B, "{'capabilities':{}}");
    hears(C, "acknowledged");
    answers(A, "{'tools':[{'name':'t','inputSchema':{'type':'object'}}]}");
    hears(C, "notifications/tools/list_changed");
}

TEST(a_listener_hears_of_its_resource_until_it_is_cancelled) {
    set_up();
    says(C, "'id':'l','method':'subscriptions/listen','params':{'notifications':"
            "{'resourceSubscriptions':['mcp-box://a/u:1','mcp-box://b/u:1']}," MODERN "}");
    answers(A, "{'capabilities':{'resources':{'subscribe':true}}}");
    says(A, "'id':%d,'result':{}", world.last_id[A] - 1);
    answers(A, "{}");
    answers(B, "{'capabilities':{}}");
    hears(C, "'notifications':{'resourceSubscriptions':['mcp-box://a/u:1']}");
    hears(A, "'method':'resources/subscribe','params':{'uri':'u:1'}");
    says(A, "'method':'notifications/resources/updated','params':{'uri':'u:1/part'}");
    hears(C, "subscriptionId':'l'},'uri':'mcp-box://a/u:1/part'}");
    says(C, "'method':'notifications/cancelled','params':{'requestId':'\\u006c'}");
    hears(A, "'method':'resources/unsubscribe','params':{'uri':'u:1'}");
    says(A, "'method':'notifications/resources/updated','params':{'uri':'u:1'}");
    hears_nothing(C);
}
