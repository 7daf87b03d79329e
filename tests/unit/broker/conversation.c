#include "os/base64.h"
#include "unit/broker/rig.h"
#include "unit/unit.h"

#define WHOLE SIZE_MAX
#define HOST "Host: api.test\r\n"
#define GET(target, headers) "GET " target " HTTP/1.1\r\n" HOST headers "\r\n"
#define PLAIN "Accept-Encoding: identity\r\n"
#define CHUNKED "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
#define UPGRADE "Connection: Upgrade\r\nUpgrade: websocket\r\n"

static void assert_filled(const struct buf *actual, const char *expected, const char *value) {
    AUTO_BUF struct buf filled = {0};
    rig_fill(span_of(expected), value, &filled);
    assert_span(buf_view(actual), buf_str(&filled));
}

static void assert_sent(const char *place, const char *rule, const char *request,
                        const char *sent) {
    AUTO_RIG struct rig rig = {0};
    rig_open(&rig, place, rule);
    rig_from_box(&rig, span_of(request), 1 + random_below(60));
    assert_span(buf_view(&rig.troubles), "");
    assert_filled(&rig.conversation.to_origin, sent, KEY);
}

static void assert_refused(const char *place, const char *rule, const char *request,
                           const char *why) {
    AUTO_RIG struct rig rig = {0};
    rig_open(&rig, place, rule);
    rig_from_box(&rig, span_of(request), WHOLE);
    assert_span(buf_view(&rig.conversation.to_origin), "");
    assert_contains(buf_str(&rig.troubles), why);
    ck_assert_int_eq(rig.conversation.state, CONVERSATION_ENDED);
}

static void open_and_ask(struct rig *rig, const char *request) {
    rig_open(rig, "K=api.test", NULL);
    rig_from_box(rig, span_of(request), WHOLE);
}

TEST(the_key_goes_in_its_declared_place) {
    assert_sent("K=api.test", NULL, GET("/", "authorization: Bearer $\r\n"),
                GET("/", "authorization: Bearer $\r\n" PLAIN));
    assert_sent("K=*.test", NULL, GET("/", "Authorization: Token token=\"$\"\r\n"),
                GET("/", "Authorization: Token token=\"$\"\r\n" PLAIN));
    assert_sent("K=api.test,header=X-Key", NULL, GET("/", "X-Key: $\r\n"),
                GET("/", "X-Key: $\r\n" PLAIN));
    assert_sent("K=api.test,query=key", NULL, GET("/?a=b;c&k%65y=$&z", ""),
                GET("/?a=b;c&k%65y=sk-live-Zq8%2FXv3%2BTn5Wm7Rk2Yp9Lc4Hd6&z", PLAIN));
    assert_sent("K=api.test", NULL, GET("/", ""), GET("/", PLAIN));
}

/* CVE-2026-138001: a key that is swapped in anywhere comes back in whatever the service echoes. */
TEST(a_placeholder_anywhere_else_stays_one) {
    AUTO_RIG struct rig rig = {0};
    open_and_ask(&rig, "POST /$?q=$ HTTP/1.1\r\n" HOST
                       "X-Echo: $\r\nX-Api-Key: $\r\nContent-Length: 34\r\n\r\n$");
    assert_filled(&rig.conversation.to_origin,
                  "POST /$?q=$ HTTP/1.1\r\n" HOST "X-Echo: $\r\nX-Api-Key: $\r\n" PLAIN
                  "Content-Length: 34\r\n\r\n$",
                  rig.placeholder);
}

TEST(a_name_that_only_resembles_the_place_gets_no_key) {
    const char *why = "--no-broker";
    assert_refused("K=api.test,header=X-Key", NULL, GET("/", "X.Key: $\r\n"), why);
    assert_refused("K=api.test,query=key", NULL, GET("/?Key=$", ""), why);
    assert_refused("K=api.test,query=key", NULL, GET("/?key[title]=$", ""), why);
}

TEST(a_body_that_an_origin_may_ignore_ends_the_connection) {
    AUTO_RIG struct rig rig = {0};
    open_and_ask(&rig, GET("/1", "Content-Length: 1\r\n") "x" GET("/2", "Authorization: $\r\n"));
    rig_from_origin(&rig, span_of("HTTP/1.1 204 Yes\r\n\r\n"), WHOLE);
    assert_span(buf_view(&rig.conversation.to_origin),
                GET("/1", PLAIN "Content-Length: 1\r\nConnection: close\r\n") "x");
    ck_assert_int_eq(rig.conversation.state, CONVERSATION_ENDED);
}

TEST(a_misplaced_placeholder_is_reported_if_the_origin_minds) {
    AUTO_RIG struct rig rig = {0};
    open_and_ask(&rig, GET("/", "X-Key: $\r\n") GET("/", "") GET("/?k=$", ""));
    rig_from_origin(&rig, span_of("HTTP/1.1 204 Yes\r\n\r\n"), WHOLE);
    rig_from_origin(&rig, span_of("HTTP/1.1 401 No\r\nContent-Length: 0\r\n\r\n"), WHOLE);
    assert_span(buf_view(&rig.troubles), "");
    rig_from_origin(&rig, span_of("HTTP/1.1 401 No\r\nContent-Length: 0\r\n\r\n"), WHOLE);
    assert_span(buf_view(&rig.troubles), "misplaced K\n");
}

static char *basic_request(const char *pair, const char *value) {
    AUTO_BUF struct buf plain = {0};
    AUTO_BUF struct buf request = {0};
    rig_fill(span_of(pair), value, &plain);
    buf_add_str(&request, "Basic ");
    base64_put(&request, buf_view(&plain));
    return buf_take(&request);
}

TEST(basic_is_decoded_swapped_and_masked_again) {
    static const char *const pairs[] = {"a:$", "ab:$", "me@x.test:$", ":$", "$:", "$:x-oauth-basic",
                                        "$"};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        AUTO_RIG struct rig rig = {0};
        rig_open(&rig, "K=api.test", NULL);
        AUTO_FREE char *boxed = basic_request(pairs[i], rig.placeholder);
        AUTO_FREE char *real = basic_request(pairs[i], KEY);
        AUTO_FREE char *request = text_format(GET("/", "Authorization: %s\r\n"), boxed);
        AUTO_FREE char *reply = text_format("HTTP/1.1 200 OK\r\n\r\n%s.", real);
        rig_from_box(&rig, span_of(request), WHOLE);
        assert_contains(buf_str(&rig.conversation.to_origin), real);
        rig_from_origin(&rig, span_of(reply), 1);
        assert_contains(buf_str(&rig.conversation.to_box), boxed);
    }
}

/* CVE-2026-105452: with a credential of its own, a box sends data to a stranger's account. */
TEST(a_credential_of_the_boxs_own_is_refused) {
    static const char *const requests[] = {
        GET("/", "Authorization: Bearer theirs\r\n"),
        GET("/", "Authorization: Bearer theirs $\r\n"),
        GET("/", "Authorization: Bearer $ theirs\r\n"),
        GET("/", "Authorization: Bearer x$\r\n"),
        GET("/", "Authorization: Bearer $\r\nAuthorization: Bearer theirs\r\n"),
        GET("/", "Authorization: Basic dGhleTp0aGVpcnM=\r\n"),
        GET("/", "Authorization: Bearer " SECOND_TOKEN "\r\n"),
        GET("/", "Authorization: Bearer $\r\nx_api_key: theirs\r\n"),
        GET("/?access_token=theirs", "Authorization: Bearer $\r\n")};
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        assert_refused("K=api.test", NULL, requests[i], "other than the brokered key");
    static const char *const beside_query[] = {
        GET("/?key=theirs", ""), GET("/?key=$&KEY[]=theirs", ""), GET("/?a=b;key=theirs", ""),
        GET("/?key=$", "Authorization: Bearer theirs\r\n")};
    for (size_t i = 0; i < COUNT_OF(beside_query); i++)
        assert_refused("K=api.test,query=key", NULL, beside_query[i], "--no-broker");
    assert_refused("K=api.test,query=key", NULL, GET("/?note=a;key=$", ""), "follows a ';'");
}

TEST(so_is_one_in_the_other_half_of_basic) {
    static const char *const pairs[] = {"$:theirs", "sk-live-theirs0123456789theirs0123456789:$"};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        AUTO_RIG struct rig rig = {0};
        rig_open(&rig, "K=api.test", NULL);
        AUTO_FREE char *header = basic_request(pairs[i], rig.placeholder);
        AUTO_FREE char *request = text_format(GET("/", "Authorization: %s\r\n"), header);
        rig_from_box(&rig, span_of(request), WHOLE);
        assert_contains(buf_str(&rig.conversation.to_box), "HTTP/1.1 403 ");
    }
}

TEST(a_second_token_that_the_user_gave_passes) {
    assert_sent("K=api.test", NULL, GET("/", "X-Api-Key: " SECOND_TOKEN "\r\n"),
                GET("/", "X-Api-Key: " SECOND_TOKEN "\r\n" PLAIN));
}

TEST(a_key_goes_in_the_clear_only_nearby) {
    for (int is_local = 0; is_local < 2; is_local++) {
        AUTO_RIG struct rig rig = {0};
        rig_open(&rig, "K=api.test", NULL);
        rig.conversation.route =
            (struct broker_route){.name = "api.test", .port = 80, .is_local = is_local};
        rig_from_box(&rig, span_of(GET("/", "Authorization: $\r\n")), WHOLE);
        ck_assert(span_contains(buf_view(&rig.conversation.to_origin), KEY) == is_local);
        ck_assert(span_contains(buf_view(&rig.troubles), "in the clear") != is_local);
    }
}

TEST(what_could_be_read_in_two_ways_is_refused) {
    static const char *const cases[][2] = {
        {GET("/", "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n"), "malformed"},
        {GET("/", "Transfer-Encoding: chunked,\r\n"), "malformed"},
        {GET("/", "Content-Length: 1\r\nContent-Length: 2\r\n"), "malformed"},
        {GET("/", "Host: other.test\r\n"), "malformed"},
        {"GET / HTTP/1.1\r\nHost: other.test\r\n\r\n", "another host"},
        {"GET / HTTP/1.1\r\nHost: api.test:444\r\n\r\n", "another host"},
        {GET("https://other.test/", ""), "another host"},
        {GET("https://api.test@other.test/", ""), "another host"},
        {GET("other.test", ""), "not a path"},
        {"CONNECT other.test:443 HTTP/1.1\r\n" HOST "\r\n", "CONNECT"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused("K=api.test", NULL, cases[i][0], cases[i][1]);
}

TEST(what_cannot_be_brokered_names_the_way_out) {
    static const char *const cases[][2] = {
        {"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", "only HTTP/2"},
        {"*1\r\n", "a database's"},
        {GET("/", "Authorization: AWS4-HMAC-SHA256 Credential=$/x, Signature=ab\r\n"), "signed"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_refused("K=api.test", NULL, cases[i][0], cases[i][1]);
        assert_refused("K=api.test", NULL, cases[i][0], "--no-broker");
    }
}

TEST(a_request_is_written_anew) {
    assert_sent("K=api.test", NULL,
                "POST https://api.test:443/a HTTP/1.1\r\nHost: API.Test.\r\nRange: "
                "bytes=1-2\r\nAccept-Encoding: gzip\r\n"
                "Upgrade: h2c\r\nX-Forwarded-Host: b\r\nTransfer-Encoding: "
                "chunked\r\n\r\n1;x=y\r\na\r\n0\r\nAuthorization: z\r\n\r\n",
                "POST /a HTTP/1.1\r\n" HOST PLAIN
                "Transfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\n");
}

TEST(each_pipelined_request_is_judged_in_its_turn) {
    AUTO_RIG struct rig rig = {0};
    open_and_ask(&rig, GET("/1?a=hidden&hidden", "") "HEAD /2 HTTP/1.1\r\n" HOST
                                                     "\r\nGET /3 HTTP/1.1\r\nHost: b.test\r\n\r\n");
    assert_span(buf_view(&rig.logged), "GET /1?a=&\n");
    rig_from_origin(&rig, span_of("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 204 No\r\n\r\n"), 3);
    rig_from_origin(&rig, span_of("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n"), WHOLE);
    assert_span(buf_view(&rig.logged), "GET /1?a=&\nHEAD /2\nGET /3\n");
    assert_contains(buf_str(&rig.conversation.to_box),
                    "100 Continue\r\n\r\nHTTP/1.1 204 No\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: "
                    "9\r\n\r\nHTTP/1.1 421 ");
    ck_assert(!span_contains(buf_view(&rig.conversation.to_origin), "/3"));
}

TEST(a_request_that_cannot_be_logged_is_not_sent) {
    AUTO_RIG struct rig rig = {.log_is_full = true};
    open_and_ask(&rig, GET("/", ""));
    assert_span(buf_view(&rig.conversation.to_origin), "");
    assert_contains(buf_str(&rig.conversation.to_box), "HTTP/1.1 503 ");
}

/* CVE-2026-105570: masking missed a host in other letter case. */
TEST(a_reply_is_masked_wherever_it_is_cut_and_however_the_host_is_spelled) {
    for (size_t step = 1; step < 50; step++) {
        AUTO_RIG struct rig rig = {0};
        open_and_ask(&rig, "GET / HTTP/1.1\r\nHost: API.TEST\r\n\r\n");
        const char *reply =
            "HTTP/1.1 200 $\r\nX-Seen: $\r\nContent-Length: 79\r\n\r\nsk-$ $ sk-li.";
        rig_from_origin(&rig, span_of(reply), step);
        assert_filled(&rig.conversation.to_box, reply, rig.placeholder);
    }
}

TEST(an_event_is_not_held_back) {
    AUTO_RIG struct rig rig = {0};
    open_and_ask(&rig, GET("/", ""));
    rig_from_origin(&rig, span_of(CHUNKED "2a\r\ndata: $\n\n\r\n"), WHOLE);
    assert_filled(&rig.conversation.to_box, CHUNKED "2a\r\ndata: $\n\n\r\n", rig.placeholder);
}

/* CVE-2026-101998: masking failed open on a read error. */
TEST(a_reply_that_breaks_inside_a_key_gives_none_of_it) {
    static const char *const replies[] = {
        CHUNKED "50\r\nsk-live-Zq8/Xv3+Tn5Wm7",
        CHUNKED "16\r\nsk-live-Zq8/Xv3+Tn5Wm7\r\nbroken\r\n$",
        "HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nsk-live-Zq8/Xv3+Tn5Wm7",
        "HTTP/1.1 200 OK\r\n\r\nsk-live-Zq8/Xv3+Tn5Wm7", "HTTP/1.1 200 OK\r\nX: sk-live-Zq8/Xv3"};
    for (size_t i = 0; i < COUNT_OF(replies); i++) {
        AUTO_RIG struct rig rig = {0};
        open_and_ask(&rig, GET("/", ""));
        rig_from_origin(&rig, span_of(replies[i]), 7);
        conversation_origin_ended(&rig.conversation);
        ck_assert(!span_contains(buf_view(&rig.conversation.to_box), "Zq8/"));
        ck_assert(!span_contains(buf_view(&rig.conversation.to_box), "\n0\r\n"));
        ck_assert_int_ne(rig.conversation.state, CONVERSATION_OPEN);
    }
}

TEST(a_reply_that_cannot_be_masked_is_not_delivered) {
    static const char *const heads[] = {
        "200 OK\r\nContent-Encoding: gzip",
        "200 OK\r\nContent-Encoding: identity\r\nContent-Encoding: br",
        "206 Part",
        "200 OK\r\nTransfer-Encoding: gzip, chunked",
        "200 OK\r\nContent-Type: text/plain; charset=UTF-16",
        "101 Go\r\nUpgrade: websocket"};
    for (size_t i = 0; i < COUNT_OF(heads); i++) {
        AUTO_RIG struct rig rig = {0};
        AUTO_FREE char *reply = text_format("HTTP/1.1 %s\r\n\r\npayload", heads[i]);
        open_and_ask(&rig, GET("/", ""));
        rig_from_origin(&rig, span_of(reply), WHOLE);
        ck_assert(span_starts(buf_view(&rig.conversation.to_box), "HTTP/1.1 502 "));
        ck_assert(!span_contains(buf_view(&rig.conversation.to_box), "payload"));
    }
}

TEST(a_websocket_is_masked_across_frames) {
    AUTO_RIG struct rig rig = {0};
    open_and_ask(&rig,
                 GET("/", UPGRADE "Sec-WebSocket-Extensions: permessage-deflate\r\n") "early");
    assert_span(buf_view(&rig.conversation.to_origin), GET("/", PLAIN UPGRADE));
    rig_from_origin(&rig, span_of("HTTP/1.1 101 Go\r\n" UPGRADE "\r\n"), WHOLE);
    assert_span(buf_view(&rig.conversation.to_origin), GET("/", PLAIN UPGRADE) "early");
    buf_clear(&rig.conversation.to_box);
    rig_from_origin(&rig,
                    span_of("\x01\x0bsk-live-Zq8"
                            "\x89\x22$"
                            "\x80\x17/Xv3+Tn5Wm7Rk2Yp9Lc4Hd6"
                            "\x82\x02hi"),
                    1);
    assert_filled(&rig.conversation.to_box, "\x89\x22$\x81\x22$\x82\x02hi", rig.placeholder);
    rig_from_origin(&rig, span_of("\xc1\x01z"), WHOLE);
    ck_assert_int_eq(rig.conversation.state, CONVERSATION_BROKEN);
}

TEST(requests_wait_for_a_renewed_key_and_the_old_one_stays_masked) {
    AUTO_RIG struct rig rig = {0};
    open_and_ask(&rig, GET("/", "Authorization: $\r\n"));
    rig_from_origin(&rig, span_of("HTTP/1.1 401 No\r\nContent-Length: 0\r\n\r\n"), WHOLE);
    ck_assert_uint_eq(rig.rejections, 1);
    buf_clear(&rig.conversation.to_origin);
    buf_clear(&rig.conversation.to_box);
    rig.keys.items[0].is_renewing = true;
    rig_from_box(&rig, span_of(GET("/", "Authorization: $\r\n")), WHOLE);
    assert_span(buf_view(&rig.conversation.to_origin), "");
    ck_assert_int_eq(keys_renew(&rig.keys, &rig.keys.items[0], span_of("a\r\nb: c"), NULL), -1);
    ck_assert_int_eq(keys_renew(&rig.keys, &rig.keys.items[0], span_of("fresh"), NULL), 0);
    rig.keys.items[0].is_renewing = false;
    conversation_from_box(&rig.conversation, SPAN_NONE);
    assert_span(buf_view(&rig.conversation.to_origin), GET("/", "Authorization: fresh\r\n" PLAIN));
    rig_from_origin(&rig, span_of("HTTP/1.1 204 fresh $\r\n\r\n"), WHOLE);
    assert_filled(&rig.conversation.to_box, "HTTP/1.1 204 sk-li $\r\n\r\n", rig.placeholder);
}

TEST(a_rule_judges_the_path_as_the_origin_reads_it) {
    const char *rule = "get api.test/repos/*/issues/*";
    assert_sent(NULL, rule, GET("/repos/a/issues/1/x?q=/../", "Range: bytes=1-\r\n"),
                GET("/repos/a/issues/1/x?q=/../", "Range: bytes=1-\r\n"));
    assert_sent(NULL, rule, GET("/x/%2e%2E/%72epos/./a/issues/", ""),
                GET("/%72epos/a/issues/", ""));
    assert_sent(NULL, "* api.test/p/**/x", GET("/p/a%2Fb/c/x", ""), GET("/p/a%2Fb/c/x", ""));
    static const char *const paths[] = {"/repos/a/b/issues/1",
                                        "/repos/a%2Fb/issues/1",
                                        "/repos%2Fa/issues/1",
                                        "/REPOS/a/issues/1",
                                        "/repos//issues/1",
                                        "/repos/;/issues/1",
                                        "/repos/a%3F/issues/1",
                                        "/repos/a;%23/issues/1",
                                        "/repos/a/issues/..%3F",
                                        "/repos/a/issues/../keys",
                                        "/repos/a/issues/%2e%2e/keys",
                                        "/repos/a/issues/..%2fkeys",
                                        "/repos/a/issues/..;/keys",
                                        "/repos/a/issues/..\\keys",
                                        "/repos/a/issues/%252e%252e/keys",
                                        "/repos/a/issues/%c0%ae%c0%ae/keys",
                                        "/repos/a/issues/%00",
                                        "/repos/a/issues/%u002e",
                                        "/keys?/repos/a/issues/1",
                                        "/repos/a/issues/1?_method=DELETE"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        AUTO_FREE char *request = text_format(GET("%s", ""), paths[i]);
        assert_refused(NULL, rule, request, "\n");
    }
    assert_refused(NULL, rule, GET("/repos/a/issues/1", "X-HTTP-Method-Override: PUT\r\n"),
                   "another method");
    assert_refused(NULL, rule, "PUT /repos/a/issues/1 HTTP/1.1\r\n" HOST "\r\n",
                   "add --allow-request 'PUT api.test/repos/a/issues/1'");
    assert_sent(NULL, rule, GET("/repos/a/issues/b//c%3F", ""), GET("/repos/a/issues/b//c%3F", ""));
    assert_sent(NULL, "GET api.test/a/%2a", GET("/a/%2A", ""), GET("/a/%2A", ""));
    assert_refused(NULL, "GET api.test/a/%2A", GET("/a/b", ""), "not among the allowed requests");
    assert_refused(NULL, "GET api.test:80/a", GET("/b", ""), "not among the allowed requests");
}
