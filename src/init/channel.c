#include "init/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "wire/status.h"

/* Streams are not read while this much waits, so that a tool's reply never queues far back. */
#define OUTGOING_MAX_BYTES (2 * FRAME_MAX_BYTES)
/* Two whole frames. More would eat into the user's allowance of pipe memory, 64 MiB by default. */
#define OUTPUT_PIPE_BYTES (2 * FRAME_MAX_BYTES)

/* A default pipe holds less than a frame, so each frame would cost the engine two reads. This is
 * only for speed, and fails on what is not a pipe. */
static void widen_pipe(int fd) {
    (void)fcntl(fd, F_SETPIPE_SZ, (int)OUTPUT_PIPE_BYTES);
}

int init_channel_open(struct init_channel *channel, struct error *err) {
    channel->input = STDIN_FILENO;
    channel->output = STDOUT_FILENO;
    channel->reader = (struct frame_reader){.max_bytes = SETUP_MAX_BYTES, .held.secret = true};
    for (size_t id = 0; id < STREAM_COUNT; id++)
        channel->streams[id].fd = -1;
    if (fd_set_nonblocking(STDIN_FILENO, true) < 0 || fd_set_nonblocking(STDOUT_FILENO, true) < 0)
        return error_errno(err, "cannot set up the channel");
    widen_pipe(STDOUT_FILENO);
    return 0;
}

static void mark_closed(struct init_channel *channel) {
    channel->closed = true;
    queue_free(&channel->outgoing);
    for (size_t id = 0; id < STREAM_COUNT; id++)
        channel->streams[id].eof_received = true;
}

void init_channel_send(struct init_channel *channel, enum frame_type type, uint16_t stream,
                       struct span payload) {
    char header[FRAME_HEADER_BYTES];
    frame_header(header, type, stream, payload.len);
    if (channel->closed)
        return;
    int result = queue_add(&channel->outgoing, (struct span){header, sizeof header});
    if (result == 0)
        result = queue_add(&channel->outgoing, payload);
    if (result < 0)
        mark_closed(channel);
}

void init_channel_send_number(struct init_channel *channel, enum frame_type type, uint16_t stream,
                              uint32_t number) {
    char storage[4];
    init_channel_send(channel, type, stream, frame_number(storage, number));
}

void init_channel_start_heartbeat(struct init_channel *channel) {
    if (!channel->has_heartbeat)
        channel->heard_at = channel->beaten_at = clock_ms();
    channel->has_heartbeat = true;
}

int64_t init_channel_deadline(const struct init_channel *channel) {
    if (!channel->has_heartbeat || channel->closed)
        return INT64_MAX;
    int64_t beat_at = channel->beaten_at + HEARTBEAT_INTERVAL_MS;
    int64_t give_up_at = channel->heard_at + HEARTBEAT_SILENCE_MS;
    return beat_at < give_up_at ? beat_at : give_up_at;
}

/* The frame is for a host that was only suspended, and finds its box gone. It gets one try. */
static void give_up(struct init_channel *channel) {
    init_channel_send_number(channel, FRAME_EXIT, STREAM_NONE,
                             STATUS_OWN_FAILURE | EXIT_HOST_SILENT);
    (void)queue_write(&channel->outgoing, channel->output);
    mark_closed(channel);
}

static void keep_heartbeat(struct init_channel *channel, bool has_heard) {
    int64_t now = clock_ms();
    if (has_heard)
        channel->heard_at = now;
    if (now - channel->heard_at >= HEARTBEAT_SILENCE_MS) {
        give_up(channel);
    } else if (now - channel->beaten_at >= HEARTBEAT_INTERVAL_MS) {
        channel->beaten_at = now;
        if (queue_len(&channel->outgoing) == 0)
            init_channel_send(channel, FRAME_HEARTBEAT, STREAM_NONE, SPAN_NONE);
    }
}

int init_channel_attach(struct init_channel *channel, uint16_t id, int fd, int ways, size_t window,
                        struct error *err) {
    if (fd_set_nonblocking(fd, true) < 0) {
        fd_close(&fd);
        return error_errno(err, "cannot set up a stream");
    }
    if (id == STREAM_STDOUT)
        widen_pipe(fd);
    if (id >= channel->streams_in_use)
        channel->streams_in_use = (size_t)id + 1;
    channel->streams[id] = (struct init_stream){.fd = fd,
                                                .reading = (ways & POLLIN) != 0,
                                                .writing = (ways & POLLOUT) != 0,
                                                .window = window,
                                                .credit = window};
    return 0;
}

uint16_t init_channel_free_connection(const struct init_channel *channel) {
    for (size_t id = STREAM_FIRST_CONNECTION; id < STREAM_FIRST_INBOUND; id++)
        if (channel->streams[id].fd < 0 && !channel->streams[id].awaits_close)
            return (uint16_t)id;
    return STREAM_NONE;
}

/* Closes a stream's descriptor. A reset is passed on as one, so that a cut download does not look
 * complete. */
static void release(struct init_channel *channel, uint16_t id, bool is_reset) {
    struct init_stream *stream = &channel->streams[id];
    if (is_reset)
        (void)setsockopt(stream->fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
                         sizeof(struct linger));
    stream->reading = stream->writing = false;
    fd_close(&stream->fd);
    queue_free(&stream->pending);
    if (id < STREAM_FIRST_CONNECTION)
        return;
    stream->awaits_close = !stream->close_received && !channel->closed;
    init_channel_send_number(channel, FRAME_CLOSE, id, is_reset ? CLOSE_RESET : CLOSE_ORDERLY);
}

static void drop_input(struct init_channel *channel) {
    queue_free(&channel->streams[STREAM_STDIN].pending);
    if (!channel->has_dropped_input)
        init_channel_send(channel, FRAME_UNDELIVERED, STREAM_NONE, SPAN_NONE);
    channel->has_dropped_input = true;
}

static void write_stream(struct init_channel *channel, uint16_t id) {
    struct init_stream *stream = &channel->streams[id];
    size_t before = queue_len(&stream->pending);
    bool is_broken = queue_write(&stream->pending, stream->fd) < 0;
    if (id >= STREAM_FIRST_CONNECTION &&
        (is_broken || (stream->close_received && queue_len(&stream->pending) == 0))) {
        release(channel, id, true);
        return;
    }
    /* What a closed stdin refuses is dropped, so that the host is not left waiting. */
    if (is_broken)
        drop_input(channel);
    stream->written += before - queue_len(&stream->pending);
    stream->owed += before - queue_len(&stream->pending);
    if (stream->owed >= stream->window / 4) {
        init_channel_send_number(channel, FRAME_CREDIT, id, (uint32_t)stream->owed);
        stream->owed = 0;
    }
    if (stream->eof_received && queue_len(&stream->pending) == 0) {
        stream->writing = false;
        if (stream->reading)
            (void)shutdown(stream->fd, SHUT_WR);
        else
            release(channel, id, false);
    }
}

static void read_stream(struct init_channel *channel, uint16_t id) {
    struct init_stream *stream = &channel->streams[id];
    char bytes[FRAME_MAX_BYTES];
    if (channel->closed)
        stream->credit = sizeof bytes;
    if (!stream->reading || stream->credit == 0)
        return;
    ssize_t count = read(stream->fd, bytes, min_size(sizeof bytes, stream->credit));
    if (count > 0) {
        stream->credit -= (size_t)count;
        init_channel_send(channel, FRAME_DATA, id, (struct span){bytes, (size_t)count});
    } else if (count < 0 && (errno == EAGAIN || errno == EINTR)) {
        return;
    } else if (count < 0 && id >= STREAM_FIRST_CONNECTION) {
        release(channel, id, true);
    } else {
        init_channel_send(channel, FRAME_EOF, id, SPAN_NONE);
        stream->reading = false;
        if (!stream->writing)
            release(channel, id, false);
    }
}

static void take_frame(struct init_channel *channel, const struct frame *frame) {
    struct init_stream *stream =
        &channel->streams[frame->stream < STREAM_COUNT ? frame->stream : 0];
    uint32_t credit;
    if (frame->type == FRAME_DATA) {
        if (stream->writing && queue_add(&stream->pending, frame->payload) < 0)
            mark_closed(channel);
    } else if (frame->type == FRAME_EOF) {
        stream->eof_received = true;
    } else if (frame->type == FRAME_CLOSE) {
        stream->close_received = true;
        stream->awaits_close = false;
    } else if (frame->type == FRAME_CREDIT && frame_read_number(frame->payload, &credit)) {
        stream->credit += credit;
    } else if (frame->type == FRAME_HEARTBEAT) {
        init_channel_start_heartbeat(channel);
    } else {
        channel->on_frame(channel->context, frame);
    }
}

static void read_channel(struct init_channel *channel) {
    char bytes[FRAME_MAX_BYTES];
    ssize_t count = read(channel->input, bytes, sizeof bytes);
    if (count < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    struct span input = {bytes, count > 0 ? (size_t)count : 0};
    struct frame frame = {0};
    struct error err;
    int found;
    while ((found = frame_next(&channel->reader, &input, &frame, &err)) > 0)
        take_frame(channel, &frame);
    if (count <= 0 || found < 0)
        mark_closed(channel);
    else if (frame.type == FRAME_SETUP)
        wipe(bytes, (size_t)count);
    if (found == 0 && frame.type == FRAME_SETUP && channel->reader.left == 0)
        buf_clear(&channel->reader.held);
}

/* A descriptor with no events is left out, or its hang-up would spin the loop. */
static struct pollfd poll_entry(int fd, bool readable, bool writable) {
    short events = (short)((readable ? POLLIN : 0) | (writable ? POLLOUT : 0));
    return (struct pollfd){.fd = events != 0 ? fd : -1, .events = events};
}

size_t init_channel_prepare(struct init_channel *channel, struct pollfd polls[CHANNEL_POLL_COUNT]) {
    size_t count = POLL_FIRST_STREAM;
    for (size_t id = 0; id < channel->streams_in_use; id++) {
        if (channel->streams[id].writing ||
            (channel->streams[id].close_received && channel->streams[id].fd >= 0))
            write_stream(channel, (uint16_t)id);
        if (channel->streams[id].fd >= 0)
            count = POLL_FIRST_STREAM + id + 1;
    }
    channel->streams_in_use = count - POLL_FIRST_STREAM;
    if (queue_write(&channel->outgoing, channel->output) < 0)
        mark_closed(channel);
    polls[POLL_FROM_HOST] = poll_entry(channel->input, !channel->closed, false);
    polls[POLL_TO_HOST] = poll_entry(channel->output, false, queue_len(&channel->outgoing) > 0);
    bool has_room = queue_len(&channel->outgoing) < OUTGOING_MAX_BYTES;
    for (size_t id = 0; POLL_FIRST_STREAM + id < count; id++) {
        const struct init_stream *stream = &channel->streams[id];
        bool may_send = channel->closed || (has_room && stream->credit > 0);
        polls[POLL_FIRST_STREAM + id] =
            poll_entry(stream->fd, stream->reading && may_send, queue_len(&stream->pending) > 0);
    }
    return count;
}

bool init_channel_has_output(const struct pollfd *polls, size_t count) {
    return POLL_FIRST_STREAM + STREAM_STDOUT < count &&
           (polls[POLL_FIRST_STREAM + STREAM_STDOUT].revents & POLLIN) != 0;
}

void init_channel_handle(struct init_channel *channel, const struct pollfd *polls, size_t count) {
    for (size_t id = 0; POLL_FIRST_STREAM + id < count; id++)
        if ((polls[POLL_FIRST_STREAM + id].events & POLLIN) &&
            (polls[POLL_FIRST_STREAM + id].revents & ~POLLOUT))
            read_stream(channel, (uint16_t)id);
    if (polls[POLL_FROM_HOST].revents != 0)
        read_channel(channel);
    if (channel->has_heartbeat && !channel->closed)
        keep_heartbeat(channel, polls[POLL_FROM_HOST].revents != 0);
}
