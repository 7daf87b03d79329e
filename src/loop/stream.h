/* A descriptor on the event loop: a socket, pipe, terminal or plain file, read and written with
 * back-pressure. Events come only from the loop, never from within a call to the stream. */
#pragma once

#include <uv.h>

#include "base/error.h"
#include "base/span.h"

struct stream;

/* Any may be NULL. A handler may close the stream. */
struct stream_events {
    void (*data)(void *context, struct span bytes);
    void (*ended)(void *context, int cause);  /* no more to read; `cause` is 0 or an errno */
    void (*drained)(void *context);           /* a backlog has all been written */
    void (*broken)(void *context, int cause); /* a write failed; later ones are dropped */
};

/* Takes over `fd`. It fails, with errno as the cause, only if that is negative. Reading starts off.
 */
struct stream *stream_open(uv_loop_t *loop, int fd, const struct stream_events *events,
                           void *context, struct error *err);
void stream_set_reading(struct stream *stream, bool reading);
/* Writes both parts now, and keeps what does not fit. The caller bounds the backlog. */
void stream_write(struct stream *stream, struct span first, struct span second);
/* Breaks the stream as if a write had failed with this errno. */
void stream_fail(struct stream *stream, int cause);
size_t stream_backlog(const struct stream *stream);
/* While on, the backlog's memory is wiped when it is given up. */
void stream_set_secret(struct stream *stream, bool secret);
int stream_fd(const struct stream *stream);
/* Drops the backlog. No event follows. Takes NULL. */
void stream_close(struct stream *stream);
