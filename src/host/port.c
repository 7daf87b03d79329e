#include "host/port.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/queue.h"

#define READ_BYTES (128 * KIB)

struct port {
    int fd;
    const struct port_events *events;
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

static void update(struct port *port) {
    if (port->closed)
        return;
    int wanted = (port->reading && !port->ended ? UV_READABLE : 0) |
                 (queue_len(&port->backlog) > 0 ? UV_WRITABLE : 0);
    if (port->can_poll && wanted != port->polled) {
        port->polled = wanted;
        port->can_poll = uv_poll_start(&port->poll, wanted, on_poll) == 0;
    }
    if (port->unreported_cause != 0 || (!port->can_poll && wanted != 0))
        uv_idle_start(&port->idle, on_idle);
    else
        uv_idle_stop(&port->idle);
}

static void mark_broken(struct port *port, int cause) {
    port->broken = true;
    port->unreported_cause = cause;
    queue_free(&port->backlog);
}

static void write_backlog(struct port *port) {
    if (queue_write(&port->backlog, port->fd) < 0)
        mark_broken(port, errno);
    else if (queue_len(&port->backlog) == 0 && port->events->drained != NULL)
        port->events->drained(port->context);
}

static void read_once(struct port *port) {
    char bytes[READ_BYTES];
    ssize_t count = read(port->fd, bytes, sizeof bytes);
    if (count > 0) {
        port->events->data(port->context, (struct span){bytes, (size_t)count});
    } else if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
        port->ended = true;
        if (port->events->ended != NULL)
            port->events->ended(port->context, count == 0 ? 0 : errno);
    }
}

static void serve(struct port *port, int ready) {
    if ((ready & UV_WRITABLE) && queue_len(&port->backlog) > 0)
        write_backlog(port);
    if ((ready & UV_READABLE) && port->reading && !port->ended && !port->closed)
        read_once(port);
    update(port);
}

static void on_poll(uv_poll_t *poll, int status, int ready) {
    struct port *port = poll->data;
    if (status < 0) {
        /* libuv has stopped polling. The next read or write tells what the error is. */
        port->polled = 0;
        ready = UV_READABLE | UV_WRITABLE;
    }
    serve(port, ready);
}

static void on_idle(uv_idle_t *idle) {
    struct port *port = idle->data;
    int cause = port->unreported_cause;
    port->unreported_cause = 0;
    if (cause != 0 && port->events->broken != NULL)
        port->events->broken(port->context, cause);
    serve(port, port->can_poll ? 0 : UV_READABLE | UV_WRITABLE);
}

/* Files and devices such as /dev/null are always ready. A terminal is shared with the user's
 * shell, which would be left with our non-blocking mode if we were killed. */
static void start_polling(struct port *port, uv_loop_t *loop) {
    struct stat status;
    bool is_terminal = isatty(port->fd);
    if (fstat(port->fd, &status) < 0 ||
        !(is_terminal || S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)) ||
        uv_poll_init(loop, &port->poll, port->fd) < 0)
        return;
    port->poll.data = port;
    port->open_handles++;
    port->can_poll = true;
    if (is_terminal)
        (void)fd_set_nonblocking(port->fd, false);
}

struct port *port_open(uv_loop_t *loop, int fd, const struct port_events *events, void *context,
                       struct error *err) {
    struct port *port = fd >= 0 ? calloc(1, sizeof *port) : NULL;
    if (port == NULL) {
        error_format_errno(err, "cannot watch a descriptor");
        fd_close(&fd);
        return NULL;
    }
    *port = (struct port){.fd = fd, .events = events, .context = context, .open_handles = 1};
    uv_idle_init(loop, &port->idle);
    port->idle.data = port;
    start_polling(port, loop);
    return port;
}

void port_set_reading(struct port *port, bool reading) {
    port->reading = reading;
    update(port);
}

void port_write(struct port *port, struct span first, struct span second) {
    if (port->broken || first.len + second.len == 0)
        return;
    ssize_t written = 0;
    if (queue_len(&port->backlog) == 0) {
        struct iovec parts[] = {{(void *)first.ptr, first.len}, {(void *)second.ptr, second.len}};
        written = writev(port->fd, parts, COUNT_OF(parts));
    }
    size_t done = written > 0 ? (size_t)written : 0;
    if (written < 0 && errno != EAGAIN && errno != EINTR)
        mark_broken(port, errno);
    else if (done < first.len + second.len &&
             (queue_add(&port->backlog, span_skip(first, done)) < 0 ||
              queue_add(&port->backlog, span_skip(second, done - min_size(done, first.len))) < 0))
        mark_broken(port, ENOMEM);
    update(port);
}

void port_fail(struct port *port, int cause) {
    mark_broken(port, cause);
    update(port);
}

size_t port_backlog(const struct port *port) {
    return queue_len(&port->backlog);
}

void port_set_secret(struct port *port, bool secret) {
    port->backlog.store.secret = secret;
}

int port_fd(const struct port *port) {
    return port->fd;
}

static void on_closed(uv_handle_t *handle) {
    struct port *port = handle->data;
    if (--port->open_handles == 0)
        free(port);
}

void port_close(struct port *port) {
    if (port == NULL)
        return;
    port->closed = true;
    if (port->poll.data != NULL)
        uv_close((uv_handle_t *)&port->poll, on_closed);
    uv_close((uv_handle_t *)&port->idle, on_closed);
    fd_close(&port->fd);
    queue_free(&port->backlog);
}
