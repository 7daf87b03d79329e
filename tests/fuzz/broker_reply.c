/* An origin's reply, or its WebSocket frames, in pieces of any size. The key, for which '$' stands,
 * never reaches the box, and masking does not depend on where a text is cut. */
#include "fuzz/fuzz.h"
#include "unit/broker/rig.h"

static void check_cuts(const struct masks *masks, struct span input, size_t step) {
    AUTO_BUF struct buf text = {0};
    AUTO_BUF struct buf whole = {0};
    AUTO_BUF struct buf pieces = {0};
    struct mask_stream stream = {0};
    rig_fill(input, KEY, &text);
    mask_text(masks, buf_view(&text), &whole);
    for (struct span rest = buf_view(&text); rest.len > 0; rest = span_skip(rest, step))
        mask_stream_feed(masks, &stream, span_head(rest, step), &pieces);
    mask_stream_end(masks, &stream, false, &pieces);
    buf_free(&stream.held);
    require(whole.len == text.len && span_equals(buf_view(&whole), buf_view(&pieces)));
    require(!span_contains(buf_view(&whole), KEY));
}

/* Appends the payloads of a WebSocket's frames, with a line end after each message. */
static void put_payloads(struct span frames, struct buf *out) {
    while (frames.len >= 2) {
        const unsigned char *header = (const unsigned char *)frames.ptr;
        size_t header_len = header[1] == 127 ? 10 : header[1] == 126 ? 4 : 2;
        size_t len = header_len == 2 ? header[1] : 0;
        require(frames.len >= header_len);
        for (size_t i = 2; i < header_len; i++)
            len = len << 8 | header[i];
        frames = span_skip(frames, header_len);
        buf_add_span(out, span_head(frames, len));
        buf_add_str(out, header[0] & 0x88 ? "\n" : "");
        frames = span_skip(frames, len);
    }
}

/* A key could also lie across two chunks or frames. */
static void check_delivered(struct span delivered) {
    AUTO_HTTP_PARSER struct http_parser client = {.kind = HTTP_RESPONSE};
    AUTO_BUF struct buf body = {0};
    struct span piece;
    for (enum http_event event; (event = http_parse(&client, &delivered, &piece)) != HTTP_MORE;) {
        if (event == HTTP_FAULT)
            break;
        buf_add_span(&body, event == HTTP_HEAD ? buf_view(&client.head_text) : piece);
        if (event == HTTP_END && client.head.status == 101) {
            put_payloads(delivered, &body);
            break;
        }
    }
    require(!span_contains(buf_view(&body), KEY));
}

FUZZ(input) {
    if (input.len == 0)
        return;
    size_t step = 1 + (unsigned char)input.ptr[0] % 64;
    AUTO_RIG struct rig rig = {0};
    rig_open(&rig, "K=api.test", NULL);
    rig_from_box(&rig,
                 span_of("GET / HTTP/1.1\r\nHost: api.test\r\nAuthorization: $\r\nConnection: "
                         "Upgrade\r\nUpgrade: websocket\r\n\r\n"),
                 SIZE_MAX);
    rig_from_origin(&rig, span_skip(input, 1), step);
    conversation_origin_ended(&rig.conversation);
    require(!span_contains(buf_view(&rig.troubles), KEY));
    check_delivered(buf_view(&rig.conversation.to_box));
    check_cuts(&rig.keys.masks, span_skip(input, 1), step);
}
