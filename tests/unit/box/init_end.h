/* The init's end of a socket pair, for tests and fuzz targets that play the box. Nothing here
 * waits: frames are queued, and `init_turn` moves what it can and runs the loop once. */
#pragma once

#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>
#include <uv.h>

#include "base/file.h"
#include "base/queue.h"
#include "launcher/docker/attach.h"
#include "wire/frame.h"

/* How the engine numbers a container's two outputs. */
enum {
    ENGINE_STDOUT = 1,
    ENGINE_STDERR = 2,
};

struct init_end {
    int fd;
    struct frame_reader reader;
    struct queue unsent;
    bool has_stopped_reading;
    void (*on_frame)(const struct frame *frame); /* gets what the host sends */
};

static inline void insist(bool holds) {
    if (!holds)
        abort();
}

/* Returns the host's end, which is read as an engine's attach stream is. */
static inline struct attachment init_open(struct init_end *init,
                                          void (*on_frame)(const struct frame *frame)) {
    int ends[2];
    insist(signal(SIGPIPE, SIG_IGN) != SIG_ERR);
    insist(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    insist(fd_set_nonblocking(ends[0], true) == 0);
    *init =
        (struct init_end){.fd = ends[0], .reader.max_bytes = SETUP_MAX_BYTES, .on_frame = on_frame};
    return attach_with_demux(ends[1]);
}

/* Queues bytes as they are, in the engine's place. */
static inline void init_send_raw(struct init_end *init, struct span bytes) {
    insist(queue_add(&init->unsent, bytes) == 0);
}

/* Queues bytes behind the header that the engine gives to a container's output. */
static inline void init_print(struct init_end *init, char output, struct span bytes) {
    char length[4];
    init_send_raw(init, (struct span){(char[]){output, 0, 0, 0}, 4});
    init_send_raw(init, frame_number(length, (uint32_t)bytes.len));
    init_send_raw(init, bytes);
}

static inline void init_send(struct init_end *init, enum frame_type type, uint16_t stream,
                             struct span payload) {
    char header[FRAME_HEADER_BYTES];
    frame_header(header, type, stream, payload.len);
    init_print(init, ENGINE_STDOUT, (struct span){header, sizeof header});
    init_print(init, ENGINE_STDOUT, payload);
}

static inline void init_send_number(struct init_end *init, enum frame_type type, uint16_t stream,
                                    uint32_t number) {
    char storage[4];
    init_send(init, type, stream, frame_number(storage, number));
}

static inline void init_receive(struct init_end *init) {
    static char bytes[FRAME_MAX_BYTES];
    struct error err;
    struct frame frame;
    for (ssize_t count; (count = read(init->fd, bytes, sizeof bytes)) > 0;) {
        struct span input = {bytes, (size_t)count};
        int found;
        while ((found = frame_next(&init->reader, &input, &frame, &err)) > 0)
            init->on_frame(&frame);
        insist(found == 0);
    }
}

static inline void init_turn(struct init_end *init, uv_loop_t *loop) {
    (void)queue_write(&init->unsent, init->fd);
    uv_run(loop, UV_RUN_NOWAIT);
    if (!init->has_stopped_reading)
        init_receive(init);
}

/* Hangs up. */
static inline void init_close(struct init_end *init) {
    fd_close(&init->fd);
    frame_reader_free(&init->reader);
    queue_free(&init->unsent);
}
