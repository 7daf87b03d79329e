/* The init's end of the channel, and the streams that it carries to and from descriptors. */
#pragma once

#include <poll.h>

#include "base/queue.h"
#include "wire/frame.h"

struct link_stream {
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

struct link {
    bool closed; /* the host is gone: what would be sent is dropped */
    bool has_dropped_input;
    struct frame_reader reader;
    struct queue outgoing;
    struct link_stream streams[STREAM_COUNT];
    /* Gets every frame that is not about a stream's bytes. */
    void (*on_frame)(void *context, const struct frame *frame);
    void *context;
};

/* The channel's two descriptors, then one for each stream. */
#define LINK_POLL_COUNT (2 + STREAM_COUNT)

/* Takes over descriptors 0 and 1. The caller has set `on_frame` and `context`. */
int link_open(struct link *link, struct error *err);

void link_send(struct link *link, enum frame_type type, uint16_t stream, struct span payload);
void link_send_number(struct link *link, enum frame_type type, uint16_t stream, uint32_t number);

/* Gives a stream a descriptor, which it closes when done. POLLIN in `ways` sends what the
 * descriptor yields to the host; POLLOUT writes what the host sends. */
int link_attach(struct link *link, uint16_t id, int fd, int ways, size_t window, struct error *err);

/* A stream that a new connection can have, or STREAM_NONE. */
uint16_t link_free_connection(const struct link *link);

/* Around a poll. `link_prepare` also writes what it can, and returns how many entries it filled. */
size_t link_prepare(struct link *link, struct pollfd polls[LINK_POLL_COUNT]);
/* Whether link_handle is about to read the server's stdout. */
bool link_has_output(const struct pollfd *polls, size_t count);
void link_handle(struct link *link, const struct pollfd *polls, size_t count);
