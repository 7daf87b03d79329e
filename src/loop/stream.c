#include "loop/stream.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/queue.h"

#define READ_BYTES (128 * KIB)

struct stream {
    int fd;
    const struct stream_events *events;
    void *context;
    uv_poll_t poll;
    uv_idle_t idle; /* stands in where polling cannot, and defers news of a failed write */
    int open_handles;
    int polled; /* the events that `poll` is started with */
    bool can_poll;
    bool reading;
    bool ended;
    bool closed;
    bool broken;
    int unreported_cause;
    struct queue backlog;
};

static void on_poll(uv_poll_t *poll, int status, int ready);
static void on_idle(uv_idle_t *idle);

static void update(struct stream *stream) {
    if (stream->closed)
        return;
    int wanted = (stream->reading && !stream->ended ? UV_READABLE : 0) |
                 (queue_len(&stream->backlog) > 0 ? UV_WRITABLE : 0);
    if (stream->can_poll && wanted != stream->polled) {
        stream->polled = wanted;
        stream->can_poll = uv_poll_start(&stream->poll, wanted, on_poll) == 0;
    }
    if (stream->unreported_cause != 0 || (!stream->can_poll && wanted != 0))
        uv_idle_start(&stream->idle, on_idle);
    else
        uv_idle_stop(&stream->idle);
}

static void mark_broken(struct stream *stream, int cause) {
    stream->broken = true;
    stream->unreported_cause = cause;
    queue_free(&stream->backlog);
}

static void write_backlog(struct stream *stream) {
    if (queue_write(&stream->backlog, stream->fd) < 0)
        mark_broken(stream, errno);
    else if (queue_len(&stream->backlog) == 0 && stream->events->drained != NULL)
        stream->events->drained(stream->context);
}

static void read_once(struct stream *stream) {
    char bytes[READ_BYTES];
    ssize_t count = read(stream->fd, bytes, sizeof bytes);
    if (count > 0) {
        stream->events->data(stream->context, (struct span){bytes, (size_t)count});
    } else if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
        stream->ended = true;
        if (stream->events->ended != NULL)
            stream->events->ended(stream->context, count == 0 ? 0 : errno);
    }
}

static void transfer(struct stream *stream, int ready) {
    if ((ready & UV_WRITABLE) && queue_len(&stream->backlog) > 0)
        write_backlog(stream);
    if ((ready & UV_READABLE) && stream->reading && !stream->ended && !stream->closed)
        read_once(stream);
    update(stream);
}

static void on_poll(uv_poll_t *poll, int status, int ready) {
    struct stream *stream = poll->data;
    if (status < 0) {
        /* libuv has stopped polling. The next read or write tells what the error is. */
        stream->polled = 0;
        ready = UV_READABLE | UV_WRITABLE;
    }
    transfer(stream, ready);
}

static void on_idle(uv_idle_t *idle) {
    struct stream *stream = idle->data;
    int cause = stream->unreported_cause;
    stream->unreported_cause = 0;
    if (cause != 0 && stream->events->broken != NULL)
        stream->events->broken(stream->context, cause);
    transfer(stream, stream->can_poll ? 0 : UV_READABLE | UV_WRITABLE);
}

/* Files and devices such as /dev/null are always ready. A terminal is shared with the user's
 * shell, which would be left with our non-blocking mode if we were killed. */
static void start_polling(struct stream *stream, uv_loop_t *loop) {
    struct stat status;
    bool is_terminal = isatty(stream->fd);
    if (fstat(stream->fd, &status) < 0)
        return;
    if (!is_terminal && !S_ISFIFO(status.st_mode) && !S_ISSOCK(status.st_mode))
        return;
    if (uv_poll_init(loop, &stream->poll, stream->fd) < 0)
        return;
    stream->poll.data = stream;
    stream->open_handles++;
    stream->can_poll = true;
    if (is_terminal)
        (void)fd_set_nonblocking(stream->fd, false);
}

struct stream *stream_open(uv_loop_t *loop, int fd, const struct stream_events *events,
                           void *context, struct error *err) {
    if (fd < 0) {
        error_format_errno(err, "cannot watch a descriptor");
        return NULL;
    }
    struct stream *stream = NEW(struct stream);
    *stream = (struct stream){.fd = fd, .events = events, .context = context, .open_handles = 1};
    uv_idle_init(loop, &stream->idle);
    stream->idle.data = stream;
    start_polling(stream, loop);
    return stream;
}

void stream_set_reading(struct stream *stream, bool reading) {
    stream->reading = reading;
    update(stream);
}

void stream_write(struct stream *stream, struct span first, struct span second) {
    if (stream->broken || first.len + second.len == 0)
        return;
    ssize_t written = 0;
    if (queue_len(&stream->backlog) == 0) {
        struct iovec parts[] = {{(void *)first.ptr, first.len}, {(void *)second.ptr, second.len}};
        written = writev(stream->fd, parts, COUNT_OF(parts));
    }
    size_t done = written > 0 ? (size_t)written : 0;
    if (written < 0 && errno != EAGAIN && errno != EINTR)
        mark_broken(stream, errno);
    else if (done < first.len + second.len &&
             (queue_add(&stream->backlog, span_skip(first, done)) < 0 ||
              queue_add(&stream->backlog, span_skip(second, done - min_size(done, first.len))) < 0))
        mark_broken(stream, ENOMEM);
    update(stream);
}

void stream_fail(struct stream *stream, int cause) {
    mark_broken(stream, cause);
    update(stream);
}

size_t stream_backlog(const struct stream *stream) {
    return queue_len(&stream->backlog);
}

void stream_set_secret(struct stream *stream, bool secret) {
    stream->backlog.store.secret = secret;
}

int stream_fd(const struct stream *stream) {
    return stream->fd;
}

static void on_closed(uv_handle_t *handle) {
    struct stream *stream = handle->data;
    if (--stream->open_handles == 0)
        free(stream);
}

void stream_close(struct stream *stream) {
    if (stream == NULL)
        return;
    stream->closed = true;
    if (stream->poll.data != NULL)
        uv_close((uv_handle_t *)&stream->poll, on_closed);
    uv_close((uv_handle_t *)&stream->idle, on_closed);
    fd_close(&stream->fd);
    queue_free(&stream->backlog);
}
