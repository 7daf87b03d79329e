/* The box's end of a channel, with the real channel and egress behind it, for the unit tests and
 * the fuzz target. Nothing here waits: `box_turn` runs the loop once. */
#pragma once

#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "egress/egress.h"

struct box_end {
    uv_loop_t loop;
    struct egress egress;
    int fd;
    struct frame_reader reader;
    struct buf unsent;
    bool is_cut_off;
    struct error violation;
    /* The user sets these two. */
    void (*on_frame)(const struct frame *frame);
    void (*on_report)(void *context, const struct attempt *attempt);
};

static inline void box_insist(bool holds) {
    if (!holds)
        abort();
}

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
    struct error err;
    int ends[2];
    box_insist(signal(SIGPIPE, SIG_IGN) != SIG_ERR);
    box_insist(uv_loop_init(&box->loop) == 0);
    box_insist(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    box_insist(fd_set_nonblocking(ends[0], true) == 0);
    box->fd = ends[0];
    box->reader.max_bytes = FRAME_MAX_BYTES;
    box->egress = (struct egress){.loop = &box->loop, .spec = spec, .report = box->on_report};
    box->egress.channel = channel_open(&box->loop, ends[1], &events, box, &err);
    box_insist(box->egress.channel != NULL);
}

/* Queues a frame, behind the header that the engine gives to a container's output. */
static inline void box_send(struct box_end *box, enum frame_type type, uint16_t stream,
                            struct span payload) {
    char header[FRAME_HEADER_BYTES];
    char length[4];
    frame_header(header, type, stream, payload.len);
    buf_add(&box->unsent, "\1\0\0\0", 4);
    buf_add_span(&box->unsent, frame_number(length, (uint32_t)(sizeof header + payload.len)));
    buf_add(&box->unsent, header, sizeof header);
    buf_add_span(&box->unsent, payload);
}

static inline void box_send_number(struct box_end *box, enum frame_type type, uint16_t stream,
                                   uint32_t number) {
    char storage[4];
    box_send(box, type, stream, frame_number(storage, number));
}

static inline void box_connect(struct box_end *box, uint16_t stream, struct span name,
                               uint32_t port) {
    AUTO_BUF struct buf payload = {0};
    char storage[4];
    buf_add_span(&payload, frame_number(storage, port));
    buf_add_span(&payload, name);
    box_send(box, FRAME_CONNECT, stream, buf_view(&payload));
}

static inline void box_flush(struct box_end *box) {
    ssize_t count = box->unsent.len > 0 ? write(box->fd, box->unsent.data, box->unsent.len) : 0;
    if (count <= 0)
        return;
    box->unsent.len -= (size_t)count;
    memmove(box->unsent.data, box->unsent.data + count, box->unsent.len);
}

static inline void box_receive(struct box_end *box) {
    static char bytes[FRAME_MAX_BYTES];
    struct error err;
    struct frame frame;
    for (ssize_t count; (count = read(box->fd, bytes, sizeof bytes)) > 0;) {
        struct span input = {bytes, (size_t)count};
        int found;
        while ((found = frame_next(&box->reader, &input, &frame, &err)) > 0)
            box->on_frame(&frame);
        box_insist(found == 0);
    }
}

static inline void box_turn(struct box_end *box) {
    box_flush(box);
    uv_run(&box->loop, UV_RUN_NOWAIT);
    box_receive(box);
}

/* Aborts if anything is left on the loop. */
static inline void box_close(struct box_end *box) {
    egress_close(&box->egress);
    channel_close(box->egress.channel);
    uv_run(&box->loop, UV_RUN_NOWAIT);
    box_insist(uv_loop_close(&box->loop) == 0);
    fd_close(&box->fd);
    frame_reader_free(&box->reader);
    buf_free(&box->unsent);
}
