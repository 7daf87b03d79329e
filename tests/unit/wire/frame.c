#include "wire/frame.h"

#include "launcher/docker/attach.h"
#include "unit/unit.h"
#include "wire/setup.h"

static struct error err;

/* What has been carried: data joined up by stream, and every other frame marked off. */
static void note(struct buf carried[2], const struct frame *frame) {
    if (frame->type != FRAME_DATA)
        buf_printf(&carried[frame->stream % 2], "<%d %zu>", (int)frame->type, frame->payload.len);
    buf_add_span(&carried[frame->stream % 2], frame->payload);
}

static void add_random_frame(struct buf *frames, struct buf sent[2]) {
    AUTO_BUF struct buf payload = {0};
    random_bytes(&payload, random_below(3) * random_below(200));
    struct frame frame = {(enum frame_type)(1 + random_below(FRAME_TYPE_END - 1)),
                          (uint16_t)random_below(65536), buf_view(&payload)};
    char header[FRAME_HEADER_BYTES];
    frame_header(header, frame.type, frame.stream, payload.len);
    buf_add(frames, header, sizeof header);
    buf_add_span(frames, frame.payload);
    note(sent, &frame);
}

/* As the engine sends it: in pieces of any size, with stderr between. */
static void multiplex(struct span frames, struct buf *stream) {
    while (frames.len > 0) {
        bool is_noise = random_below(3) == 0;
        struct span piece = span_head(is_noise ? span_of("noise") : frames, random_below(100));
        buf_add(stream, (char[]){is_noise ? 2 : 1, 0, 0, 0, 0, 0, 0, (char)piece.len}, 8);
        buf_add_span(stream, piece);
        frames = span_skip(frames, is_noise ? 0 : piece.len);
    }
}

TEST(frames_survive_any_cutting_and_interleaving) {
    struct buf sent[2] = {0};
    struct buf received[2] = {0};
    AUTO_BUF struct buf frames = {0};
    AUTO_BUF struct buf stream = {0};
    for (int i = 0; i < 2000; i++)
        add_random_frame(&frames, sent);
    multiplex(buf_view(&frames), &stream);

    struct attachment attachment = attach_with_demux(-1);
    AUTO_FREE void *state = attachment.state;
    AUTO(frame_reader_free) struct frame_reader reader = {.max_bytes = FRAME_MAX_BYTES};
    for (struct span rest = buf_view(&stream); rest.len > 0;) {
        struct span read = span_head(rest, 1 + random_below(30));
        struct span piece;
        struct frame frame;
        rest = span_skip(rest, read.len);
        for (enum output_kind kind;
             (kind = attachment.unwrap(state, &read, &piece)) != OUTPUT_NONE;)
            while (kind == OUTPUT_FRAMES && frame_next(&reader, &piece, &frame, &err) > 0)
                note(received, &frame);
    }
    for (size_t i = 0; i < 2; i++) {
        ck_assert(sent[i].len > 0 && span_equals(buf_view(&sent[i]), buf_view(&received[i])));
        buf_free(&sent[i]);
        buf_free(&received[i]);
    }
}

TEST(an_oversized_frame_is_refused_by_its_header) {
    char header[FRAME_HEADER_BYTES];
    frame_header(header, FRAME_FAILED, 0, FRAME_MAX_BYTES + 1);
    struct frame_reader reader = {.max_bytes = FRAME_MAX_BYTES};
    struct frame frame;
    ck_assert_int_eq(frame_next(&reader, &(struct span){header, sizeof header}, &frame, &err), -1);
    assert_contains(err.text, "over the limit");
}

TEST(a_setup_field_may_be_empty_but_has_to_end) {
    AUTO_BUF struct buf setup = {0};
    setup_add(&setup, SETUP_ARGUMENT, "");
    setup_add(&setup, SETUP_VARIABLE, "a=b");
    setup_addf(&setup, SETUP_ARGUMENT, "%d", 2);
    buf_add_str(&setup, "acut");
    struct span rest = buf_view(&setup);
    const char *first = setup_next(&rest, SETUP_ARGUMENT);
    const char *second = setup_next(&rest, SETUP_ARGUMENT);
    ck_assert_str_eq(first, "");
    ck_assert_str_eq(second, "2");
    ck_assert_ptr_null(setup_next(&rest, SETUP_ARGUMENT));
}
