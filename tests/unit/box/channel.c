/* The host's end of the channel, as an honest or a hostile box drives it. */
#include "box/channel.h"

#include "unit/box/init_end.h"
#include "unit/unit.h"

#define WINDOW 1000
/* Check's own time limit ends a wait that would never end. */
#define AWAIT(condition)                                                                           \
    while (!(condition))                                                                           \
    init_turn(&init, &loop)

static const char zeros[FRAME_MAX_BYTES];
static uv_loop_t loop;
static struct init_end init;
static struct channel *channel;

/* What the channel has told its owner. */
static struct {
    struct buf data;
    struct buf stray_output;
    size_t eofs;
    size_t drains;
    size_t frames;
    size_t ends;
    bool is_violation;
    struct error violation;
} host;

/* What has reached the box. */
static struct {
    size_t bytes[STREAM_COUNT];
    size_t eofs;
    size_t credit;
    size_t answers;
} box;

static struct span some_bytes(size_t count) {
    return (struct span){zeros, count};
}

/* A look-up gets an answer of its own size. Any other frame is refused. */
static int on_frame(void *context, const struct frame *frame, struct error *err) {
    (void)context;
    if (frame->type != FRAME_LOOKUP)
        return error_set(err, "the owner refused it");
    host.frames++;
    channel_send(channel, FRAME_ANSWER, frame->stream, frame->payload);
    return 0;
}

static void on_stray_output(void *context, struct span bytes) {
    (void)context;
    buf_add_span(&host.stray_output, bytes);
}

static void on_ended(void *context, const char *violation) {
    (void)context;
    host.ends++;
    host.is_violation = violation != NULL;
    error_format(&host.violation, "%s", violation != NULL ? violation : "");
}

static void on_data(void *context, struct span bytes) {
    (void)context;
    buf_add_span(&host.data, bytes);
}

static void on_eof(void *context) {
    (void)context;
    host.eofs++;
}

static void on_drained(void *context) {
    (void)context;
    host.drains++;
}

static const struct channel_stream_events to_box = {.drained = on_drained};
static const struct channel_stream_events both_ways = {
    .data = on_data, .eof = on_eof, .drained = on_drained};

static void note_frame(const struct frame *frame) {
    uint32_t credit;
    if (frame->type == FRAME_DATA)
        box.bytes[frame->stream] += frame->payload.len;
    if (frame->type == FRAME_CREDIT && frame_read_number(frame->payload, &credit))
        box.credit += credit;
    box.eofs += frame->type == FRAME_EOF;
    box.answers += frame->type == FRAME_ANSWER && init.reader.left == 0;
}

static void start(void) {
    static const struct channel_events events = {
        .frame = on_frame, .stray_output = on_stray_output, .ended = on_ended};
    ck_assert_int_eq(uv_loop_init(&loop), 0);
    channel = channel_open(&loop, init_open(&init, note_frame), &events, NULL);
    channel_bind(channel, STREAM_STDIN, WINDOW, &to_box, NULL);
    channel_bind(channel, STREAM_STDOUT, WINDOW, &both_ways, NULL);
}

static void stop(void) {
    channel_close(channel);
    uv_run(&loop, UV_RUN_DEFAULT);
    ck_assert_int_eq(uv_loop_close(&loop), 0);
    init_close(&init);
    buf_free(&host.data);
    buf_free(&host.stray_output);
    memset(&host, 0, sizeof host);
    memset(&box, 0, sizeof box);
}

/* Frames are taken and sent in order, so the answer to a look-up shows that all before it were. */
static void settle(void) {
    size_t answers = box.answers;
    init_send(&init, FRAME_LOOKUP, 0, SPAN_NONE);
    AWAIT(box.answers > answers || host.ends > 0);
}

/* What was queued ends the channel once, for this reason, and the frame behind it is not taken. */
static void expect_violation(const char *reason) {
    size_t frames = host.frames;
    settle();
    init_send(&init, FRAME_LOOKUP, 0, SPAN_NONE);
    init_turn(&init, &loop);
    ck_assert_uint_eq(host.ends, 1);
    assert_contains(host.violation.text, reason);
    ck_assert_uint_eq(host.frames, frames);
    stop();
}

TEST(a_streams_bytes_arrive_whole_however_the_engine_cuts_them) {
    AUTO_BUF struct buf sent = {0};
    AUTO_BUF struct buf frames = {0};
    start();
    random_bytes(&sent, WINDOW);
    for (struct span rest = buf_view(&sent); rest.len > 0;) {
        struct span payload = span_head(rest, random_below(40));
        char header[FRAME_HEADER_BYTES];
        frame_header(header, FRAME_DATA, STREAM_STDOUT, payload.len);
        buf_add(&frames, header, sizeof header);
        buf_add_span(&frames, payload);
        rest = span_skip(rest, payload.len);
    }
    size_t pieces = 0;
    for (struct span rest = buf_view(&frames); rest.len > 0; pieces++) {
        struct span piece = span_head(rest, random_below(20));
        init_print(&init, ENGINE_STDOUT, piece);
        init_print(&init, ENGINE_STDERR, span_of("!"));
        init_turn(&init, &loop);
        rest = span_skip(rest, piece.len);
    }
    init_send(&init, FRAME_EOF, STREAM_STDOUT, SPAN_NONE);
    settle();
    ck_assert(span_equals(buf_view(&host.data), buf_view(&sent)));
    ck_assert_uint_eq(host.stray_output.len, pieces);
    ck_assert(host.eofs == 1 && host.ends == 0);
    stop();
}

TEST(a_malformed_frame_header_ends_the_channel) {
    static const struct {
        char header[FRAME_HEADER_BYTES];
        const char *reason;
    } cases[] = {
        {{0}, "unknown type"},
        {{FRAME_TYPE_END}, "unknown type"},
        {{FRAME_LOOKUP, 1}, "unknown type"},
        {{FRAME_LOOKUP, 0, 0, 0, 0, FRAME_MAX_BYTES >> 16, 0, 1}, "over the limit"},
        {{FRAME_DATA, 0, 0, STREAM_STDOUT, '\xFF', '\xFF', '\xFF', '\xFF'}, "over the limit"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        start();
        init_print(&init, ENGINE_STDOUT, (struct span){cases[i].header, FRAME_HEADER_BYTES});
        expect_violation(cases[i].reason);
    }
}

TEST(a_malformed_engine_header_ends_the_channel) {
    static const char headers[][8] = {{0}, {4}, {1, 1}, {1, 0, 1}, {2, 0, 0, 1}};
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        start();
        init_send_raw(&init, (struct span){headers[i], sizeof headers[i]});
        expect_violation("the engine's stream is malformed");
    }
}

TEST(a_frame_that_the_owner_refuses_ends_the_channel) {
    start();
    init_send(&init, FRAME_READY, STREAM_NONE, SPAN_NONE);
    expect_violation("the owner refused it");
}

TEST(a_box_cannot_use_a_stream_that_the_host_has_not_opened) {
    static const uint16_t ids[] = {STREAM_NONE, STREAM_STDERR, STREAM_COUNT - 1, STREAM_COUNT,
                                   UINT16_MAX};
    static const enum frame_type types[] = {FRAME_DATA, FRAME_EOF, FRAME_CREDIT};
    for (size_t i = 0; i < COUNT_OF(ids) * COUNT_OF(types); i++) {
        start();
        init_send_number(&init, types[i % COUNT_OF(types)], ids[i / COUNT_OF(types)], 0);
        expect_violation("a stream that is not open");
    }
    start();
    channel_bind(channel, STREAM_STDOUT, 0, NULL, NULL);
    init_send(&init, FRAME_DATA, STREAM_STDOUT, some_bytes(1));
    expect_violation("a stream that is not open");
}

TEST(a_box_cannot_send_on_its_input) {
    start();
    init_send(&init, FRAME_DATA, STREAM_STDIN, some_bytes(1));
    expect_violation("more than it was allowed");
}

TEST(nothing_may_follow_a_streams_end) {
    static const enum frame_type types[] = {FRAME_DATA, FRAME_EOF};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        start();
        init_send(&init, FRAME_EOF, STREAM_STDOUT, SPAN_NONE);
        init_send(&init, types[i], STREAM_STDOUT, SPAN_NONE);
        expect_violation("more than it was allowed");
    }
}

TEST(a_box_may_send_one_window_and_not_a_byte_more) {
    start();
    init_send(&init, FRAME_DATA, STREAM_STDOUT, some_bytes(WINDOW));
    settle();
    ck_assert(host.data.len == WINDOW && box.credit == 0 && host.ends == 0);
    init_send(&init, FRAME_DATA, STREAM_STDOUT, some_bytes(1));
    AWAIT(host.ends > 0);
    ck_assert_uint_eq(host.data.len, WINDOW);
    expect_violation("more than it was allowed");
}

TEST(credit_is_given_for_what_was_consumed_a_quarter_window_at_least) {
    start();
    init_send(&init, FRAME_DATA, STREAM_STDOUT, some_bytes(WINDOW / 4 - 1));
    settle();
    channel_consumed(channel, STREAM_STDOUT);
    init_send(&init, FRAME_DATA, STREAM_STDOUT, some_bytes(1));
    settle();
    ck_assert_uint_eq(box.credit, 0);
    channel_consumed(channel, STREAM_STDOUT);
    init_send(&init, FRAME_DATA, STREAM_STDOUT, some_bytes(WINDOW));
    settle();
    ck_assert(box.credit == WINDOW / 4 && host.ends == 0);
    stop();
}

TEST(a_box_cannot_give_credit_for_more_than_it_was_sent) {
    static const uint32_t too_much[] = {11, WINDOW, UINT32_MAX};
    for (size_t i = 0; i < COUNT_OF(too_much); i++) {
        start();
        channel_write(channel, STREAM_STDIN, some_bytes(10), SPAN_NONE);
        init_send_number(&init, FRAME_CREDIT, STREAM_STDIN, too_much[i]);
        expect_violation("bytes that were never sent");
    }
    start();
    channel_write(channel, STREAM_STDIN, some_bytes(10), SPAN_NONE);
    init_send_number(&init, FRAME_CREDIT, STREAM_STDIN, 10);
    settle();
    ck_assert_uint_eq(host.ends, 0);
    init_send_number(&init, FRAME_CREDIT, STREAM_STDIN, 1);
    expect_violation("bytes that were never sent");
}

TEST(credit_has_to_be_one_number) {
    static const size_t lengths[] = {0, 3, 5};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        start();
        init_send(&init, FRAME_CREDIT, STREAM_STDIN, some_bytes(lengths[i]));
        expect_violation("bytes that were never sent");
    }
}

TEST(the_host_sends_one_window_and_the_rest_with_its_end_as_credit_comes) {
    start();
    channel_write(channel, STREAM_STDIN, some_bytes(WINDOW), some_bytes(300));
    channel_write_eof(channel, STREAM_STDIN);
    init_send_number(&init, FRAME_CREDIT, STREAM_STDIN, 100);
    settle();
    ck_assert_uint_eq(box.bytes[STREAM_STDIN], WINDOW + 100);
    ck_assert_uint_eq(channel_backlog(channel, STREAM_STDIN), 200);
    ck_assert(box.eofs == 0 && host.drains == 0);
    init_send_number(&init, FRAME_CREDIT, STREAM_STDIN, WINDOW);
    settle();
    ck_assert_uint_eq(box.bytes[STREAM_STDIN], WINDOW + 300);
    ck_assert(box.eofs == 1 && host.drains == 1);
    stop();
}

TEST(a_discarded_backlog_and_its_end_are_never_sent) {
    start();
    channel_write(channel, STREAM_STDIN, some_bytes(WINDOW + 1), SPAN_NONE);
    channel_write_eof(channel, STREAM_STDIN);
    channel_discard(channel, STREAM_STDIN);
    init_send_number(&init, FRAME_CREDIT, STREAM_STDIN, WINDOW);
    settle();
    channel_write(channel, STREAM_STDIN, some_bytes(5), SPAN_NONE);
    settle();
    ck_assert(box.bytes[STREAM_STDIN] == WINDOW + 5 && box.eofs == 0);
    stop();
}

TEST(a_stream_without_credit_holds_up_no_other) {
    start();
    channel_write(channel, STREAM_STDIN, some_bytes(WINDOW + 1), SPAN_NONE);
    channel_write(channel, STREAM_STDOUT, some_bytes(10), SPAN_NONE);
    settle();
    ck_assert(box.bytes[STREAM_STDIN] == WINDOW && box.bytes[STREAM_STDOUT] == 10);
    stop();
}

static size_t total_backlog(void) {
    size_t total = 0;
    for (uint16_t id = STREAM_FIRST_CONNECTION; id != STREAM_COUNT; id++)
        total += channel_backlog(channel, id);
    return total;
}

/* An owner stops reading its peer while a stream has a backlog, so that is where bytes must wait.
 */
TEST(while_a_box_does_not_read_bytes_wait_in_their_streams_and_then_all_arrive) {
    start();
    for (uint16_t id = STREAM_FIRST_CONNECTION; id != STREAM_COUNT; id++) {
        channel_bind(channel, id, CONNECTION_WINDOW_BYTES, &to_box, NULL);
        channel_write(channel, id, some_bytes(FRAME_MAX_BYTES), SPAN_NONE);
    }
    ck_assert_uint_gt(total_backlog(), CONNECTIONS_MAX * FRAME_MAX_BYTES - 2 * MIB);
    channel_write(channel, STREAM_STDIN, some_bytes(10), SPAN_NONE);
    AWAIT(box.bytes[STREAM_STDIN] == 10);
    ck_assert_uint_gt(total_backlog(), 0); /* a tool call goes ahead of the connections */
    AWAIT(total_backlog() == 0);
    settle();
    for (uint16_t id = STREAM_FIRST_CONNECTION; id != STREAM_COUNT; id++)
        ck_assert_uint_eq(box.bytes[id], FRAME_MAX_BYTES);
    stop();
}

TEST(a_box_that_asks_and_never_reads_the_answers_is_cut_off) {
    const size_t limit = 10 * MIB / FRAME_MAX_BYTES;
    start();
    init.has_stopped_reading = true;
    for (size_t i = 0; i < limit; i++)
        init_send(&init, FRAME_LOOKUP, 0, some_bytes(FRAME_MAX_BYTES));
    AWAIT(host.ends > 0 || host.frames == limit);
    ck_assert_uint_lt(host.frames, limit);
    expect_violation("it stopped reading");
}

TEST(a_hang_up_is_no_violation_even_inside_a_frame) {
    start();
    init_send(&init, FRAME_DATA, STREAM_STDOUT, span_of("last"));
    init_print(&init, ENGINE_STDOUT, (struct span){(char[]){FRAME_LOOKUP, 0, 0}, 3});
    AWAIT(queue_len(&init.unsent) == 0);
    init_close(&init);
    channel_write(channel, STREAM_STDIN, some_bytes(1), SPAN_NONE);
    AWAIT(host.ends > 0);
    assert_span(buf_view(&host.data), "last");
    ck_assert(host.ends == 1 && !host.is_violation && host.frames == 0);
    stop();
}
