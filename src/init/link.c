#include "init/link.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"

/* Streams are not read while this much waits, so that a tool's reply never queues far back. */
#define OUTGOING_MAX_BYTES (128 * KIB)
/* Four whole frames. More would eat into the user's allowance of pipe memory, 64 MiB by default. */
#define OUTPUT_PIPE_BYTES (4 * FRAME_MAX_BYTES)

/* A default pipe holds less than a frame, so each would cost the engine two reads. This is only for
 * speed, and fails on what is not a pipe. */
static void widen_pipe(int fd) {
    (void)fcntl(fd, F_SETPIPE_SZ, (int)OUTPUT_PIPE_BYTES);
}

int link_open(struct link *link, struct error *err) {
    link->reader = (struct frame_reader){.max_bytes = SETUP_MAX_BYTES, .held.secret = true};
    for (size_t id = 0; id < STREAM_COUNT; id++)
        link->streams[id].fd = -1;
    if (fd_set_nonblocking(STDIN_FILENO, true) < 0 || fd_set_nonblocking(STDOUT_FILENO, true) < 0)
        return error_errno(err, "cannot set up the channel");
    widen_pipe(STDOUT_FILENO);
    return 0;
}

static void close_link(struct link *link) {
    link->closed = true;
    queue_free(&link->outgoing);
    for (size_t id = 0; id < STREAM_COUNT; id++)
        link->streams[id].eof_received = true;
}

void link_send(struct link *link, enum frame_type type, uint16_t stream, struct span payload) {
    char header[FRAME_HEADER_BYTES];
    frame_header(header, type, stream, payload.len);
    if (!link->closed && (queue_add(&link->outgoing, (struct span){header, sizeof header}) < 0 ||
                          queue_add(&link->outgoing, payload) < 0))
        close_link(link);
}

void link_send_number(struct link *link, enum frame_type type, uint16_t stream, uint32_t number) {
    char storage[4];
    link_send(link, type, stream, frame_number(storage, number));
}

int link_attach(struct link *link, uint16_t id, int fd, int ways, size_t window,
                struct error *err) {
    if (fd_set_nonblocking(fd, true) < 0) {
        fd_close(&fd);
        return error_errno(err, "cannot set up a stream");
    }
    if (id == STREAM_STDOUT)
        widen_pipe(fd);
    link->streams[id] = (struct link_stream){.fd = fd,
                                             .reading = (ways & POLLIN) != 0,
                                             .writing = (ways & POLLOUT) != 0,
                                             .window = window,
                                             .credit = window};
    return 0;
}

uint16_t link_free_connection(const struct link *link) {
    for (size_t id = STREAM_FIRST_CONNECTION; id < STREAM_COUNT; id++)
        if (link->streams[id].fd < 0 && !link->streams[id].awaits_close)
            return (uint16_t)id;
    return STREAM_NONE;
}

/* A reset is passed on as one, so that a cut download does not look complete. */
static void release(struct link *link, uint16_t id, bool is_reset) {
    struct link_stream *stream = &link->streams[id];
    if (is_reset)
        (void)setsockopt(stream->fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
                         sizeof(struct linger));
    stream->reading = stream->writing = false;
    fd_close(&stream->fd);
    queue_free(&stream->pending);
    if (id < STREAM_FIRST_CONNECTION)
        return;
    stream->awaits_close = !stream->close_received && !link->closed;
    link_send_number(link, FRAME_CLOSE, id, is_reset);
}

static void drop_input(struct link *link) {
    queue_free(&link->streams[STREAM_STDIN].pending);
    if (!link->has_dropped_input)
        link_send(link, FRAME_UNDELIVERED, STREAM_NONE, SPAN_NONE);
    link->has_dropped_input = true;
}

static void write_stream(struct link *link, uint16_t id) {
    struct link_stream *stream = &link->streams[id];
    size_t before = queue_len(&stream->pending);
    bool is_broken = queue_write(&stream->pending, stream->fd) < 0;
    if (id >= STREAM_FIRST_CONNECTION &&
        (is_broken || (stream->close_received && queue_len(&stream->pending) == 0))) {
        release(link, id, true);
        return;
    }
    /* What a closed stdin refuses is dropped, so that the host is not left waiting. */
    if (is_broken)
        drop_input(link);
    stream->written += before - queue_len(&stream->pending);
    stream->owed += before - queue_len(&stream->pending);
    if (stream->owed >= stream->window / 4) {
        link_send_number(link, FRAME_CREDIT, id, (uint32_t)stream->owed);
        stream->owed = 0;
    }
    if (stream->eof_received && queue_len(&stream->pending) == 0) {
        stream->writing = false;
        if (stream->reading)
            (void)shutdown(stream->fd, SHUT_WR);
        else
            release(link, id, false);
    }
}

static void read_stream(struct link *link, uint16_t id) {
    struct link_stream *stream = &link->streams[id];
    char bytes[FRAME_MAX_BYTES];
    if (link->closed)
        stream->credit = sizeof bytes;
    if (!stream->reading || stream->credit == 0)
        return;
    ssize_t count = read(stream->fd, bytes, min_size(sizeof bytes, stream->credit));
    if (count > 0) {
        stream->credit -= (size_t)count;
        link_send(link, FRAME_DATA, id, (struct span){bytes, (size_t)count});
    } else if (count < 0 && (errno == EAGAIN || errno == EINTR)) {
        return;
    } else if (count < 0 && id >= STREAM_FIRST_CONNECTION) {
        release(link, id, true);
    } else {
        link_send(link, FRAME_EOF, id, SPAN_NONE);
        stream->reading = false;
        if (!stream->writing)
            release(link, id, false);
    }
}

static void take_frame(struct link *link, const struct frame *frame) {
    struct link_stream *stream = &link->streams[frame->stream < STREAM_COUNT ? frame->stream : 0];
    uint32_t credit;
    if (frame->type == FRAME_DATA) {
        if (stream->writing && queue_add(&stream->pending, frame->payload) < 0)
            close_link(link);
    } else if (frame->type == FRAME_EOF) {
        stream->eof_received = true;
    } else if (frame->type == FRAME_CLOSE) {
        stream->close_received = true;
        stream->awaits_close = false;
    } else if (frame->type == FRAME_CREDIT && frame_read_number(frame->payload, &credit)) {
        stream->credit += credit;
    } else {
        link->on_frame(link->context, frame);
    }
}

static void read_channel(struct link *link) {
    char bytes[FRAME_MAX_BYTES];
    ssize_t count = read(STDIN_FILENO, bytes, sizeof bytes);
    if (count < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    struct span input = {bytes, count > 0 ? (size_t)count : 0};
    struct frame frame = {0};
    struct error err;
    int found;
    while ((found = frame_next(&link->reader, &input, &frame, &err)) > 0)
        take_frame(link, &frame);
    if (count <= 0 || found < 0)
        close_link(link);
    else if (frame.type == FRAME_SETUP)
        wipe(bytes, (size_t)count);
    if (found == 0 && frame.type == FRAME_SETUP && link->reader.left == 0)
        buf_clear(&link->reader.held);
}

/* A descriptor with no events is left out, or its hang-up would spin the loop. */
static struct pollfd watch(int fd, bool readable, bool writable) {
    short events = (short)((readable ? POLLIN : 0) | (writable ? POLLOUT : 0));
    return (struct pollfd){.fd = events != 0 ? fd : -1, .events = events};
}

size_t link_prepare(struct link *link, struct pollfd polls[LINK_POLL_COUNT]) {
    size_t count = 2;
    for (size_t id = 0; id < STREAM_COUNT; id++) {
        if (link->streams[id].writing ||
            (link->streams[id].close_received && link->streams[id].fd >= 0))
            write_stream(link, (uint16_t)id);
        if (link->streams[id].fd >= 0)
            count = 2 + id + 1;
    }
    if (queue_write(&link->outgoing, STDOUT_FILENO) < 0)
        close_link(link);
    polls[0] = watch(STDIN_FILENO, !link->closed, false);
    polls[1] = watch(STDOUT_FILENO, false, queue_len(&link->outgoing) > 0);
    bool has_room = queue_len(&link->outgoing) < OUTGOING_MAX_BYTES;
    for (size_t id = 0; 2 + id < count; id++) {
        const struct link_stream *stream = &link->streams[id];
        bool may_send = link->closed || (has_room && stream->credit > 0);
        polls[2 + id] =
            watch(stream->fd, stream->reading && may_send, queue_len(&stream->pending) > 0);
    }
    return count;
}

bool link_has_output(const struct pollfd *polls, size_t count) {
    return 2 + STREAM_STDOUT < count && (polls[2 + STREAM_STDOUT].revents & POLLIN) != 0;
}

void link_handle(struct link *link, const struct pollfd *polls, size_t count) {
    for (size_t id = 0; 2 + id < count; id++)
        if ((polls[2 + id].events & POLLIN) && (polls[2 + id].revents & ~POLLOUT))
            read_stream(link, (uint16_t)id);
    if (polls[0].revents != 0)
        read_channel(link);
}
