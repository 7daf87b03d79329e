/* The init's end of the channel, and the streams that it carries to and from descriptors. */
#pragma once

#include <poll.h>

#include "base/queue.h"
#include "wire/frame.h"

struct init_stream {
    int fd; /* -1 when the stream is not in use */
    bool reading;
    bool writing;
    bool eof_received;
    bool close_received; /* a connection's stream is taken until both ends have closed it */
    bool awaits_close;
    size_t window;
    size_t credit;    /* bytes that we may still send */
    size_t owed;      /* bytes passed on that the host has not been told of */
    uint64_t written; /* bytes passed on, in all */
    struct queue pending;
};

struct init_channel {
    int input, output; /* to the host */
    bool closed;       /* the host is gone: what would be sent is dropped */
    bool has_dropped_input;
    bool has_heartbeat; /* see FRAME_HEARTBEAT */
    int64_t heard_at, beaten_at;
    struct frame_reader reader;
    struct queue outgoing;
    struct init_stream streams[STREAM_COUNT];
    size_t streams_in_use; /* none from this one on has a descriptor */
    /* Gets every frame that is not about a stream's bytes. */
    void (*on_frame)(void *context, const struct frame *frame);
    void *context;
};

/* Places among the channel's polled descriptors. */
enum {
    POLL_FROM_HOST,
    POLL_TO_HOST,
    POLL_FIRST_STREAM,
    CHANNEL_POLL_COUNT = POLL_FIRST_STREAM + STREAM_COUNT,
};

/* Starts on descriptors 0 and 1. The caller has set `on_frame` and `context`. */
int init_channel_open(struct init_channel *channel, struct error *err);

/* From now on we send heartbeats, and take the host's silence for a hang-up. */
void init_channel_start_heartbeat(struct init_channel *channel);
/* When init_channel_handle is due at the latest, by clock_ms. */
int64_t init_channel_deadline(const struct init_channel *channel);

void init_channel_send(struct init_channel *channel, enum frame_type type, uint16_t stream,
                       struct span payload);
void init_channel_send_number(struct init_channel *channel, enum frame_type type, uint16_t stream,
                              uint32_t number);

/* Gives a stream a descriptor, which it closes when done. POLLIN in `ways` sends what the
 * descriptor yields to the host; POLLOUT writes what the host sends. */
int init_channel_attach(struct init_channel *channel, uint16_t id, int fd, int ways, size_t window,
                        struct error *err);

/* A stream that a new connection can have, or STREAM_NONE. */
uint16_t init_channel_free_connection(const struct init_channel *channel);

/* Around a poll. `init_channel_prepare` also writes what it can, and returns how many entries it
 * filled. */
size_t init_channel_prepare(struct init_channel *channel, struct pollfd polls[CHANNEL_POLL_COUNT]);
/* Whether init_channel_handle is about to read the server's stdout. */
bool init_channel_has_output(const struct pollfd *polls, size_t count);
void init_channel_handle(struct init_channel *channel, const struct pollfd *polls, size_t count);
