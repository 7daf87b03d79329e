/* The box's end of a channel, with the real channel and egress behind it, for the unit tests and
 * the fuzz target. Nothing here waits: `box_turn` runs the loop once. */
#pragma once

#include "egress/egress.h"
#include "unit/box/init_end.h"

struct box_end {
    uv_loop_t loop;
    struct egress egress;
    struct init_end init;
    bool is_cut_off;
    struct error violation;
    /* The user sets these two. */
    void (*on_frame)(const struct frame *frame);
    void (*on_report)(void *context, const struct attempt *attempt);
};

static inline int box_pass_frame(void *context, const struct frame *frame, struct error *err) {
    return egress_take_frame(&((struct box_end *)context)->egress, frame, err);
}

static inline void box_note_end(void *context, const char *violation) {
    struct box_end *box = context;
    box->is_cut_off = true;
    error_format(&box->violation, "%s", violation != NULL ? violation : "");
}

static inline void box_open(struct box_end *box, const struct spec *spec) {
    static const struct channel_events events = {.frame = box_pass_frame, .ended = box_note_end};
    insist(uv_loop_init(&box->loop) == 0);
    box->egress = (struct egress){.loop = &box->loop, .spec = spec, .report = box->on_report};
    box->egress.channel =
        channel_open(&box->loop, init_open(&box->init, box->on_frame), &events, box);
}

static inline void box_connect(struct box_end *box, uint16_t stream, struct span name,
                               uint32_t port) {
    AUTO_BUF struct buf payload = {0};
    char storage[4];
    buf_add_span(&payload, frame_number(storage, port));
    buf_add_span(&payload, name);
    init_send(&box->init, FRAME_CONNECT, stream, buf_view(&payload));
}

static inline void box_turn(struct box_end *box) {
    init_turn(&box->init, &box->loop);
}

/* Aborts if anything is left on the loop. */
static inline void box_close(struct box_end *box) {
    egress_close(&box->egress);
    channel_close(box->egress.channel);
    uv_run(&box->loop, UV_RUN_NOWAIT);
    insist(uv_loop_close(&box->loop) == 0);
    init_close(&box->init);
}
