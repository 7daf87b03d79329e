/* Connections as a box drives them, to a peer that listens on loopback. Only `host.internal` and
 * `a.localhost` are ever dialled, and libcurl answers both without a resolver. */
#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>

#include "base/text.h"
#include "egress/dial.h"
#include "unit/egress/box_end.h"
#include "unit/typed.h"
#include "unit/unit.h"

#define ID STREAM_FIRST_CONNECTION
/* Check's own time limit ends a wait that would never end. */
#define AWAIT(condition)                                                                           \
    while (!(condition))                                                                           \
    turn()

static struct box_end box;
static struct spec spec;
static int listener = -1;
static int peer = -1;
static uint16_t peer_port;

/* What the host has sent to the box, and what it has reported. */
static struct {
    struct buf data;
    size_t credit;
    size_t eofs;
    size_t closes;
    size_t answers;
    size_t beginnings;
    size_t endings;
    struct attempt last;
} seen;

static void note_frame(const struct frame *frame) {
    uint32_t credit;
    if (frame->type == FRAME_DATA)
        buf_add_span(&seen.data, frame->payload);
    if (frame->type == FRAME_CREDIT && frame_read_number(frame->payload, &credit))
        seen.credit += credit;
    seen.eofs += frame->type == FRAME_EOF;
    seen.closes += frame->type == FRAME_CLOSE;
    seen.answers += frame->type == FRAME_ANSWER;
}

static void note_report(void *context, const struct attempt *attempt) {
    (void)context;
    seen.beginnings += attempt->is_beginning;
    seen.endings += !attempt->is_beginning;
    seen.last = *attempt;
}

static void turn(void) {
    (void)poll(NULL, 0, 1);
    box_turn(&box);
}

/* Frames are taken in order, so the answer to a look-up shows that all before it were. */
static void settle(void) {
    size_t answers = seen.answers;
    init_send(&box.init, FRAME_LOOKUP, 0, span_of(HOST_INTERNAL));
    AWAIT(seen.answers > answers || box.is_cut_off);
}

static void start(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    listener = socket(AF_INET, SOCK_STREAM, 0);
    ck_assert_int_eq(bind(listener, (struct sockaddr *)&address, size), 0);
    ck_assert_int_eq(listen(listener, 8), 0);
    ck_assert_int_eq(getsockname(listener, (struct sockaddr *)&address, &size), 0);
    ck_assert_int_eq(fd_set_nonblocking(listener, true), 0);
    peer_port = ntohs(address.sin_port);
    ck_assert_int_eq(setenv("no_proxy", "*", 1), 0);
    AUTO_FREE char *line = text_format("shell --allow-host host.internal:%u --allow-host "
                                       "host.internal:443",
                                       peer_port);
    spec = spec_of(line);
    box = (struct box_end){.on_frame = note_frame, .on_report = note_report};
    box_open(&box, &spec);
}

static void stop(void) {
    box_close(&box);
    fd_close(&peer);
    fd_close(&listener);
    spec_free(&spec);
    buf_free(&seen.data);
    memset(&seen, 0, sizeof seen);
}

static void await_peer(void) {
    fd_close(&peer);
    AWAIT((peer = accept(listener, NULL, NULL)) >= 0);
    ck_assert_int_eq(fd_set_nonblocking(peer, true), 0);
}

/* Ends once the host has taken the connected socket over. */
static void start_connected(void) {
    start();
    box_connect(&box, ID, span_of(HOST_INTERNAL), peer_port);
    await_peer();
    ck_assert_int_eq(write(peer, "!", 1), 1);
    AWAIT(seen.data.len == 1);
    buf_clear(&seen.data);
}

/* Appends what has come. Returns whether the host has finished sending. */
static bool peer_read(struct buf *got) {
    char bytes[16 * KIB];
    ssize_t count;
    while ((count = read(peer, bytes, sizeof bytes)) > 0)
        buf_add(got, bytes, (size_t)count);
    return count == 0;
}

static void send_data(struct span bytes) {
    for (; bytes.len > 0; bytes = span_skip(bytes, FRAME_MAX_BYTES))
        init_send(&box.init, FRAME_DATA, ID, span_head(bytes, FRAME_MAX_BYTES));
}

static void assert_cut_off(const char *reason) {
    AWAIT(box.is_cut_off);
    assert_contains(box.violation.text, reason);
    stop();
}

TEST(a_request_sent_before_the_peer_answers_arrives_and_its_reply_comes_back) {
    AUTO_BUF struct buf got = {0};
    start();
    box_connect(&box, ID, span_of("HOST.internal."), peer_port);
    send_data(span_of("ping"));
    init_send(&box.init, FRAME_EOF, ID, SPAN_NONE);
    await_peer();
    AWAIT(peer_read(&got));
    ck_assert_str_eq(buf_str(&got), "ping");
    ck_assert_int_eq(write(peer, "pong!", 5), 5);
    fd_close(&peer);
    AWAIT(seen.eofs == 1);
    ck_assert_str_eq(buf_str(&seen.data), "pong!");
    init_send_number(&box.init, FRAME_CLOSE, ID, 0);
    AWAIT(seen.closes == 1);
    ck_assert(seen.beginnings == 1 && seen.endings == 1);
    ck_assert(seen.last.sent == 4 && seen.last.received == 5);
    ck_assert_str_eq(seen.last.address, "127.0.0.1");
    ck_assert_str_eq(seen.last.trouble, "");
    stop();
}

TEST(many_windows_pass_unchanged_and_a_plain_close_loses_none) {
    AUTO_BUF struct buf all = {0};
    AUTO_BUF struct buf got = {0};
    random_bytes(&all, 5 * CONNECTION_WINDOW_BYTES);
    start_connected();
    for (size_t sent = 0; sent < all.len; turn()) {
        size_t room = CONNECTION_WINDOW_BYTES + seen.credit - sent;
        struct span piece = span_head(span_skip(buf_view(&all), sent), random_below(room + 1));
        send_data(piece);
        sent += piece.len;
        ck_assert(!peer_read(&got));
    }
    init_send_number(&box.init, FRAME_CLOSE, ID, 0);
    AWAIT(peer_read(&got));
    ck_assert(got.len == all.len && memcmp(got.data, all.data, all.len) == 0);
    stop();
}

TEST(a_box_that_gives_no_credit_stops_the_peer_being_read) {
    static const char block[64 * KIB];
    start_connected();
    for (int i = 0; i < 100 || seen.data.len < CONNECTION_WINDOW_BYTES - 1; i++, turn())
        ck_assert(write(peer, block, sizeof block) > 0 || errno == EAGAIN);
    ck_assert_uint_eq(seen.data.len, CONNECTION_WINDOW_BYTES - 1);
    ck_assert_uint_le(channel_backlog(box.egress.channel, ID), CONNECTION_WINDOW_BYTES);
    init_send_number(&box.init, FRAME_CREDIT, ID, 10);
    AWAIT(seen.data.len == CONNECTION_WINDOW_BYTES - 1 + 10);
    stop();
}

TEST(a_peer_that_does_not_read_earns_the_box_no_more_credit) {
    static const char block[FRAME_MAX_BYTES];
    start_connected();
    for (size_t sent = 0; !box.is_cut_off; sent += sizeof block) {
        ck_assert_uint_lt(sent, 64 * MIB); /* far more than the kernel's buffers */
        send_data((struct span){block, sizeof block});
        settle();
    }
    assert_cut_off("more than it was allowed");
}

TEST(a_refused_stream_is_not_dialled_and_is_free_once_the_box_closes_it) {
    start();
    box_connect(&box, ID, span_of(HOST_INTERNAL), peer_port ^ 1U);
    send_data(span_of("on its way"));
    AWAIT(seen.closes == 1);
    ck_assert(seen.beginnings == 0 && seen.endings == 1 && seen.last.is_refusal);
    assert_contains(seen.last.trouble, "--allow-host host.internal:");
    init_send_number(&box.init, FRAME_CLOSE, ID, 1);
    box_connect(&box, ID, span_of(HOST_INTERNAL), peer_port);
    await_peer();
    ck_assert_uint_eq(seen.closes, 1);
    stop();
}

TEST(a_public_name_with_a_private_address_is_not_connected_to) {
    start();
    snprintf(spec.hosts.items[0].name, HOST_NAME_BYTES, "a.localhost");
    spec.hosts.items[0].port = peer_port;
    box_connect(&box, ID, span_of("a.localhost"), peer_port);
    AWAIT(seen.closes == 1);
    ck_assert(seen.last.is_refusal && seen.last.rule.may_be_private);
    ck_assert_int_eq(accept(listener, NULL, NULL), -1);
    stop();
}

TEST(port_443_is_not_dialled_without_a_hello) {
    start();
    box_connect(&box, ID, span_of(HOST_INTERNAL), 443);
    send_data(span_of("GET / HTTP/1.1\r\n"));
    AWAIT(seen.closes == 1);
    assert_contains(seen.last.trouble, "only for TLS");
    box_connect(&box, ID + 1, span_of(HOST_INTERNAL), 443);
    init_send(&box.init, FRAME_DATA, ID + 1, span_of("\x16\x03\x01"));
    init_send(&box.init, FRAME_EOF, ID + 1, SPAN_NONE);
    AWAIT(seen.closes == 2);
    assert_contains(seen.last.trouble, "hung up before its TLS hello");
    ck_assert_uint_eq(seen.beginnings, 0);
    stop();
}

TEST(a_peers_reset_is_passed_on_and_reported) {
    struct linger abruptly = {.l_onoff = 1};
    start_connected();
    ck_assert_int_eq(setsockopt(peer, SOL_SOCKET, SO_LINGER, &abruptly, sizeof abruptly), 0);
    fd_close(&peer);
    AWAIT(seen.closes == 1);
    ck_assert(seen.eofs == 0 && !seen.last.is_refusal);
    ck_assert_str_eq(seen.last.trouble, strerror(ECONNRESET));
    stop();
}

TEST(an_open_connection_is_reported_when_the_box_ends) {
    start_connected();
    egress_close(&box.egress);
    ck_assert(seen.endings == 1 && seen.last.received == 1);
    stop();
}

TEST(a_wrong_fake_ip_setting_connects_to_nothing) {
    start();
    ck_assert_int_eq(setenv("MCP_BOX_TRUST_FAKE_IP", "yes", 1), 0);
    box_connect(&box, ID, span_of(HOST_INTERNAL), peer_port);
    AWAIT(seen.closes == 1);
    assert_contains(seen.last.trouble, "MCP_BOX_TRUST_FAKE_IP is 'yes'");
    ck_assert_int_eq(accept(listener, NULL, NULL), -1);
    stop();
}

TEST(no_part_of_what_is_no_name_is_reported) {
    start();
    init_send(&box.init, FRAME_LOOKUP, 0, span_of("half-of-a-secret/other-half"));
    AWAIT(seen.answers == 1);
    ck_assert_str_eq(seen.last.name, "?");
    stop();
}

TEST(an_inbound_stream_is_taken_until_the_box_has_closed_it) {
    int ends[2];
    start();
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    peer = ends[0];
    egress_open_inbound(&box.egress, ends[1], 3000);
    ck_assert_int_eq(write(peer, "in", 2), 2);
    AWAIT(seen.data.len == 2);
    ck_assert_uint_eq(egress_inbound_room(&box.egress), INBOUND_MAX - 1);
    init_send_number(&box.init, FRAME_CLOSE, STREAM_FIRST_INBOUND, CLOSE_REFUSED);
    AWAIT(seen.closes == 1);
    ck_assert(seen.last.is_inbound && seen.last.found_no_listener && seen.last.port == 3000);
    ck_assert_uint_eq(egress_inbound_room(&box.egress), INBOUND_MAX);
    ck_assert_int_eq(read(peer, (char[1]){0}, 1), 0);
    stop();
}

TEST(a_query_for_other_records_or_in_no_slot_cuts_the_box_off) {
    static const struct {
        char type;
        uint16_t slot;
    } cases[] = {{RECORD_A, 0}, {RECORD_TXT, LOOKUPS_MAX}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        start();
        const char payload[] = {0, 0, 0, cases[i].type, 'a'};
        init_send(&box.init, FRAME_QUERY, cases[i].slot, (struct span){payload, sizeof payload});
        assert_cut_off("out of turn");
    }
}

TEST(a_request_that_no_init_makes_cuts_the_box_off) {
    static const struct {
        const char *name;
        uint32_t port;
        uint16_t stream;
        const char *reason;
    } cases[] = {
        {"a.test", 80, STREAM_STDOUT, "cannot exist"},
        {"a.test", 80, STREAM_COUNT, "cannot exist"},
        {"a.test", 80, STREAM_FIRST_INBOUND, "out of turn"},
        {"a.test", 0, ID, "out of turn"},
        {"a.test", 65536 + 80, ID, "out of turn"},
        {"127.0.0.1", 80, ID, "out of turn"},
        {"a.test@b.test", 80, ID, "out of turn"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        start();
        box_connect(&box, cases[i].stream, span_of(cases[i].name), cases[i].port);
        assert_cut_off(cases[i].reason);
    }
}

TEST(a_frame_out_of_turn_cuts_the_box_off) {
    start_connected();
    box_connect(&box, ID, span_of(HOST_INTERNAL), peer_port);
    assert_cut_off("out of turn");

    start_connected();
    init_send_number(&box.init, FRAME_CLOSE, ID + 1, 0);
    assert_cut_off("out of turn");

    start_connected();
    init_send(&box.init, FRAME_EOF, ID, SPAN_NONE);
    send_data(span_of("more"));
    assert_cut_off("more than it was allowed");
}
