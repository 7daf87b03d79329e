#include "lazy/standin.h"

#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "lazy/cache.h"
#include "os/dirs.h"
#include "unit/typed.h"
#include "unit/unit.h"

#define RPC(members) "{\"jsonrpc\":\"2.0\"," members "}\n"
#define ASK(id, method, params)                                                                    \
    RPC("\"id\":" id ",\"method\":\"" method "\",\"params\":{" params "}")
#define RESULT(id, members) RPC("\"id\":" id ",\"result\":{" members "}")
#define NOTE(method) RPC("\"method\":\"notifications/" method "\"")
#define HELLO ASK("0", "initialize", "\"protocolVersion\":\"1\",\"capabilities\":{}")
#define GREETING(version, tools)                                                                   \
    RESULT("0", "\"protocolVersion\":\"" version "\",\"capabilities\":{\"tools\":{" tools "}}")
#define LIST ASK("1", "tools/list", "")
#define TOOLS(items) RESULT("1", "\"tools\":[" items "]")
#define CALL ASK("2", "tools/call", "\"name\":\"a\"")
#define MODERN "\"_meta\":{\"" META_PREFIX "protocolVersion\":\"2\"}"
#define SUBSCRIPTION "\"_meta\":{\"" META_PREFIX "subscriptionId\":\"s\"}"

/* A stand-in on a real cache. What it lets through collects in `client` and `server`. */
struct rig {
    struct spec spec;
    struct cache cache;
    struct standin standin;
    bool has_box;
    struct buf client;
    struct buf server;
};

static void carry(struct rig *rig) {
    for (struct span bytes; rig->has_box && standin_next(&rig->standin, &bytes);)
        buf_add_span(&rig->server, bytes);
    buf_add_span(&rig->client, buf_view(&rig->standin.to_client));
    buf_clear(&rig->standin.to_client);
}

static void client_writes(struct rig *rig, struct span bytes) {
    if (!standin_take_input(&rig->standin, bytes))
        buf_add_span(&rig->server, bytes);
    carry(rig);
}

static void client_says(struct rig *rig, const char *lines) {
    client_writes(rig, span_of(lines));
}

static void server_says(struct rig *rig, const char *lines) {
    struct span line;
    for (struct span rest = span_of(lines); text_split(&rest, '\n', &line); carry(rig))
        if (!standin_take_output(&rig->standin, line))
            buf_printf(&rig->client, "%.*s\n", SPAN_ARG(line));
}

static void start_box(struct rig *rig) {
    ck_assert_int_eq(rig->standin.state, STANDIN_WAKING);
    rig->has_box = true;
    carry(rig);
}

#define assert_got(heard, expected) (assert_span(buf_view(heard), expected), buf_clear(heard))

static void rig_open(struct rig *rig, const char *typed, enum standin_state state) {
    ck_assert_int_eq(setenv("XDG_CACHE_HOME", scratch_dir(), 1), 0);
    *rig = (struct rig){.spec = spec_of(typed), .standin.state = state};
    cache_open(&rig->cache, &rig->spec);
    rig->standin.learner.memory = &rig->cache.memory;
}

static void rig_close(struct rig *rig) {
    standin_free(&rig->standin);
    cache_close(&rig->cache);
    spec_free(&rig->spec);
    buf_free(&rig->client);
    buf_free(&rig->server);
}

static void teach(const char *typed, const char *asked, const char *answered) {
    static struct rig rig;
    rig_open(&rig, typed, STANDIN_AWAKE);
    client_says(&rig, asked);
    server_says(&rig, answered);
    assert_got(&rig.server, asked);
    assert_got(&rig.client, answered);
    rig_close(&rig);
}

static bool is_answered(const char *typed, const char *asked) {
    static struct rig rig;
    rig_open(&rig, typed, STANDIN_ASLEEP);
    client_says(&rig, asked);
    bool stayed_asleep = rig.standin.state == STANDIN_ASLEEP;
    rig_close(&rig);
    return stayed_asleep;
}

/* Leaves it waking, with a call held and the handshake sent to the server. */
static void wake_legacy(struct rig *rig) {
    teach("shell", HELLO LIST, GREETING("1", "") TOOLS("1"));
    rig_open(rig, "shell", STANDIN_ASLEEP);
    client_says(rig, HELLO NOTE("initialized") LIST LIST ASK("7", "ping", "") CALL);
    assert_got(&rig->client,
               GREETING("1", "\"listChanged\":true") TOOLS("1") TOOLS("1") RESULT("7", ""));
    start_box(rig);
    assert_got(&rig->server, HELLO);
}

TEST(the_server_gets_the_real_handshake_and_the_call_waits_for_the_list) {
    static struct rig rig;
    wake_legacy(&rig);
    server_says(&rig, GREETING("1", "") ASK("0", "roots/list", ""));
    assert_got(&rig.server, NOTE("initialized") LIST);
    assert_got(&rig.client, ASK("0", "roots/list", ""));
    client_says(&rig, RESULT("0", "") "{\"half\":");
    assert_got(&rig.server, RESULT("0", ""));
    server_says(&rig, TOOLS("1"));
    assert_got(&rig.server, CALL "{\"half\":");
    server_says(&rig, RESULT("2", ""));
    assert_got(&rig.client, RESULT("2", ""));
    rig_close(&rig);
}

TEST(a_call_that_is_cancelled_while_it_waits_is_not_made) {
#define CANCEL(id) RPC("\"method\":\"notifications/cancelled\",\"params\":{\"requestId\":" id "}")
    static struct rig rig;
    wake_legacy(&rig);
    client_says(&rig, CANCEL("2") ASK("3", "tools/call", "") CANCEL("\"3\""));
    server_says(&rig, GREETING("1", ""));
    buf_clear(&rig.server);
    server_says(&rig, TOOLS("1"));
    ck_assert_str_eq(rig.server.data + strspn(buf_str(&rig.server), " \n"),
                     ASK("3", "tools/call", "") CANCEL("\"3\""));
    rig_close(&rig);

    wake_legacy(&rig);
    client_says(&rig, CANCEL("2"));
    standin_fail(&rig.standin, "it broke");
    assert_got(&rig.standin.to_client, "");
    rig_close(&rig);
}

TEST(a_list_that_differs_is_announced_and_kept) {
    static struct rig rig;
    wake_legacy(&rig);
    server_says(&rig, GREETING("1", "") TOOLS("2"));
    assert_got(&rig.client, NOTE("tools/list_changed"));
    rig_close(&rig);
    rig_open(&rig, "shell", STANDIN_ASLEEP);
    client_says(&rig, HELLO LIST);
    assert_contains(buf_str(&rig.client), TOOLS("2"));
    rig_close(&rig);
}

TEST(another_revision_ends_the_conversation) {
    static struct rig rig;
    wake_legacy(&rig);
    server_says(&rig, GREETING("9", ""));
    ck_assert(rig.standin.is_void);
    assert_got(&rig.server, "");
    standin_fail(&rig.standin, "it was stopped");
    assert_contains(buf_str(&rig.standin.to_client), "\"id\":2,\"error\"");
    assert_contains(buf_str(&rig.standin.to_client), "another revision: 9");
    rig_close(&rig);
}

TEST(a_failed_box_fails_the_calls_and_the_next_begins_again) {
    static struct rig rig;
    wake_legacy(&rig);
    server_says(&rig, GREETING("1", ""));
    rig.has_box = false;
    standin_fail(&rig.standin, "it broke");
    server_says(&rig, RPC("\"id\":1,\"error\":{}"));
    assert_got(&rig.client,
               RPC("\"id\":2,\"error\":{\"code\":-32603,\"message\":\"mcp-box: it broke\"}"));
    buf_clear(&rig.server);
    client_says(&rig, CALL);
    start_box(&rig);
    assert_got(&rig.server, HELLO);
    rig_close(&rig);
}

TEST(a_subscription_waits_for_the_server_and_is_acknowledged_once) {
#define WANTS "\"notifications\":{\"toolsListChanged\":true}"
#define ACKNOWLEDGEMENT                                                                            \
    RPC("\"method\":\"notifications/subscriptions/acknowledged\",\"params\":{" SUBSCRIPTION        \
        "," WANTS "}")
    static struct rig rig;
    teach("shell", ASK("1", "tools/list", MODERN), TOOLS("1"));
    rig_open(&rig, "shell", STANDIN_ASLEEP);
    client_says(&rig, ASK("\"s\"", "subscriptions/listen", WANTS) ASK("1", "tools/list", MODERN));
    assert_got(&rig.client, ACKNOWLEDGEMENT TOOLS("1"));
    client_says(&rig, ASK("5", "subscriptions/listen", WANTS) CANCEL("5") CALL);
    buf_clear(&rig.client);
    start_box(&rig);
    server_says(&rig, TOOLS("2") ACKNOWLEDGEMENT);
    assert_got(&rig.server,
               ASK("1", "tools/list", MODERN) ASK("\"s\"", "subscriptions/listen", WANTS) CALL);
    assert_got(
        &rig.client,
        RPC("\"method\":\"notifications/tools/list_changed\",\"params\":{" SUBSCRIPTION "}"));
    rig_close(&rig);
    ck_assert(!is_answered("shell", ASK("1", "subscriptions/listen",
                                        "\"notifications\":{\"resourceSubscriptions\":[\"a\"]}")));
}

TEST(a_subscription_outlasts_a_server_that_has_none_but_not_another_error) {
#define REFUSAL(id, code) RPC("\"id\":" id ",\"error\":{\"code\":" code "}")
    static struct rig rig;
    rig_open(&rig, "shell", STANDIN_ASLEEP);
    client_says(&rig, ASK("5", "subscriptions/listen", WANTS)
                          ASK("6", "subscriptions/listen", WANTS) CALL);
    start_box(&rig);
    buf_clear(&rig.client);
    server_says(&rig, REFUSAL("5", "-32601") REFUSAL("6", "-32603") REFUSAL("2", "-32601"));
    assert_got(&rig.client, REFUSAL("6", "-32603") REFUSAL("2", "-32601"));
    rig_close(&rig);
}

TEST(an_answer_holds_only_for_the_same_spec_and_the_same_question) {
    setenv("PASSED", "1", 1);
    setenv("KEY", "first", 1);
    teach("shell -e PASSED --secret KEY", HELLO LIST, GREETING("1", "") TOOLS("1"));
    ck_assert(
        is_answered("shell -e PASSED --secret KEY --lazy",
                    ASK("\"x\"", "initialize", "\"protocolVersion\":\"1\", \"capabilities\":{ }")
                        ASK("4", "tools/list", "\"_meta\":{\"progressToken\":4}")));
    static const char *const other_questions[] = {
        LIST,
        ASK("0", "initialize", "\"protocolVersion\":\"1\",\"capabilities\":{\"roots\":{}}"),
        HELLO ASK("1", "tools/list", "\"cursor\":\"\""),
        HELLO ASK("1", "tools/list", MODERN),
        HELLO ASK("1", "prompts/list", ""),
        HELLO NOTE("other"),
        HELLO "nonsense\n"};
    for (size_t i = 0; i < COUNT_OF(other_questions); i++)
        ck_assert_msg(!is_answered("shell -e PASSED --secret KEY", other_questions[i]), "%zu", i);
    static const char *const other_specs[] = {"sqlite -e PASSED --secret KEY", "shell -e PASSED",
                                              "shell -e PASSED --secret KEY --deny-tool a",
                                              "shell -e PASSED --secret KEY --policy readonly",
                                              "shell -e PASSED --secret KEY --mount /usr"};
    for (size_t i = 0; i < COUNT_OF(other_specs); i++)
        ck_assert_msg(!is_answered(other_specs[i], HELLO), "%s", other_specs[i]);
    setenv("KEY", "second", 1);
    ck_assert(!is_answered("shell -e PASSED --secret KEY", HELLO));
    setenv("KEY", "first", 1);
    setenv("PASSED", "2", 1);
    ck_assert(!is_answered("shell -e PASSED --secret KEY", HELLO));
}

TEST(what_may_not_last_is_not_kept) {
    teach("shell", CALL LIST, TOOLS("1"));
    ck_assert(!is_answered("shell", LIST));
    teach("shell", LIST, RPC("\"id\":1,\"error\":{\"code\":-32603}"));
    ck_assert(!is_answered("shell", LIST));
    teach("shell", LIST, TOOLS("1") NOTE("tools/list_changed"));
    ck_assert(!is_answered("shell", LIST));
    teach("shell", LIST ASK("1", "tools/call", ""), TOOLS("1"));
    ck_assert(!is_answered("shell", LIST));
    teach("shell", LIST CALL,
          RPC("\"id\":1,\"error\":{\"code\":-32601}") NOTE("prompts/list_changed"));
    ck_assert(is_answered("shell", LIST));
}

TEST(one_conversation_does_not_drop_what_another_has_learned) {
#define OTHER_HELLO ASK("0", "initialize", "\"protocolVersion\":\"1\",\"capabilities\":{\"a\":{}}")
    const char *answers = GREETING("1", "") NOTE("tools/list_changed") TOOLS("1");
    teach("shell", HELLO LIST, answers);
    teach("shell", OTHER_HELLO LIST, answers);
    teach("shell", ASK("1", "server/discover", MODERN), RPC("\"id\":1,\"error\":{\"code\":1}"));
    ck_assert(is_answered("shell", HELLO LIST));
    ck_assert(is_answered("shell", OTHER_HELLO LIST));
}

TEST(a_list_that_changes_after_the_box_has_started_is_dropped) {
    static struct rig rig;
    wake_legacy(&rig);
    server_says(&rig, GREETING("1", "") TOOLS("1") NOTE("tools/list_changed"));
    rig_close(&rig);
    ck_assert(is_answered("shell", HELLO));
    ck_assert(!is_answered("shell", HELLO LIST));
}

/* The caller frees both. */
static char *only_file(char **folder) {
    AUTO_STRV struct strv names = {0};
    AUTO_SPEC struct spec spec = spec_of("shell");
    struct cache cache;
    struct error err;
    cache_open(&cache, &spec);
    *folder = cache.folder;
    ck_assert(dirs_list(*folder, "", &names, &err) == 0 && names.len == 1);
    return text_format("%s/%s", *folder, names.items[0]);
}

TEST(a_file_that_is_damaged_old_or_of_another_version_is_passed_over) {
    static const char *const unusable[] = {"",
                                           "{\"version\":1,\"result\":{}",
                                           "{\"version\":2,\"result\":{}}",
                                           "{\"version\":1}",
                                           "{\"version\":1,\"result\":{\n}}",
                                           "{\"version\":1,\"result\":7}"};
    struct error err;
    teach("shell", LIST, TOOLS("1"));
    AUTO_FREE char *folder = NULL;
    AUTO_FREE char *path = only_file(&folder);
    for (size_t i = 0; i < COUNT_OF(unusable); i++) {
        ck_assert_int_eq(file_replace(path, span_of(unusable[i]), 0600, &err), 0);
        ck_assert_msg(!is_answered("shell", LIST), "%s", unusable[i]);
    }
    const char *version_1 = "{\"version\":1,\"image\":\"sha256:0\",\"result\":{\"tools\":[]}}\n";
    ck_assert_int_eq(file_replace(path, span_of(version_1), 0600, &err), 0);
    ck_assert(is_answered("shell", LIST));

    AUTO_STRV struct strv pruned = {0};
    ck_assert(cache_prune(false, &pruned, &err) == 0 && pruned.len == 0);
    struct timeval then = {.tv_sec = time(NULL) - CACHE_MAX_AGE_S - 1};
    ck_assert_int_eq(utimes(path, (struct timeval[]){then, then}), 0);
    ck_assert(!is_answered("shell", LIST));
    ck_assert_int_eq(utimes(folder, (struct timeval[]){then, then}), 0);
    ck_assert(cache_prune(false, &pruned, &err) == 0 && pruned.len == 1);
    ck_assert_int_eq(access(folder, F_OK), -1);
}

/* Answers whatever has reached the server. */
static void play_server(struct rig *rig) {
    for (const char *end; (end = strchr(buf_str(&rig->server), '\n')) != NULL;) {
        struct message message;
        struct error err;
        AUTO_BUF struct buf heard = rig->server;
        rig->server = (struct buf){0};
        buf_add_str(&rig->server, end + 1);
        ck_assert_int_eq(message_parse(span_between(heard.data, end), &message, &err), 0);
        AUTO_FREE char *reply =
            text_format(RESULT("%.*s", "\"n\":%zu"), SPAN_ARG(message.id), random_below(2));
        if (message.kind == MESSAGE_REQUEST)
            server_says(rig, reply);
    }
}

TEST(every_request_of_a_random_conversation_is_answered_once) {
    static const char *const methods[] = {"tools/list", "prompts/list", "ping", "tools/list",
                                          "tools/call"};
    static struct rig rig;
    for (int conversation = 0; conversation < 200; conversation++) {
        AUTO_BUF struct buf said = {0};
        size_t count = 1 + random_below(8);
        for (size_t id = 0; id < count; id++)
            buf_printf(&said, ASK("%zu", "%s", ""), id,
                       id == 0 ? "initialize" : random_item(methods));
        rig_open(&rig, "shell", STANDIN_ASLEEP);
        for (struct span rest = buf_view(&said);
             rest.len > 0 || rig.standin.state == STANDIN_WAKING;) {
            size_t len = random_below(150);
            client_writes(&rig, span_head(rest, len));
            rest = span_skip(rest, len);
            if (rig.standin.state == STANDIN_WAKING && random_below(4) == 0) {
                rig.has_box = false;
                buf_clear(&rig.server);
                standin_fail(&rig.standin, "no");
                carry(&rig);
            } else if (rig.standin.state == STANDIN_WAKING && !rig.has_box) {
                start_box(&rig);
            } else {
                play_server(&rig);
            }
        }
        play_server(&rig);
        for (size_t id = 0; id < count; id++) {
            AUTO_FREE char *mark = text_format("\"id\":%zu,", id);
            const char *first = strstr(buf_str(&rig.client), mark);
            ck_assert_msg(first != NULL && strstr(first + 1, mark) == NULL, "%s",
                          buf_str(&rig.client));
        }
        rig_close(&rig);
    }
}
