#include "egress/publish.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>

#include "base/file.h"
#include "http/address.h"

/* Inbound streams that a browser's connections leave free, for a server that speaks HTTP. */
#define RESERVED_STREAMS (INBOUND_MAX / 2)

struct listener {
    struct publisher *publisher;
    uv_poll_t poll;
    int fd;
    uint16_t box_port;
};

struct publisher {
    uv_loop_t *loop;
    struct egress *egress;
    struct listener listeners[2 * PUBLISHED_PORTS_MAX];
    size_t count;
};

static void on_connection(uv_poll_t *poll, int status, int ready) {
    (void)status, (void)ready;
    struct listener *listener = poll->data;
    struct egress *egress = listener->publisher->egress;
    if (egress_inbound_room(egress) <= RESERVED_STREAMS) {
        uv_poll_stop(poll);
        return;
    }
    int fd = accept(listener->fd, NULL, NULL);
    if (fd < 0) {
        if (errno == EMFILE || errno == ENFILE)
            uv_poll_stop(poll);
        return;
    }
    (void)fcntl(fd, F_SETFD, FD_CLOEXEC);
    (void)setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    egress_open_inbound(egress, fd, listener->box_port);
}

/* 0, or -1 with errno. */
static int listen_at(struct publisher *publisher, const char *host, struct published_port port) {
    struct listener *listener = &publisher->listeners[publisher->count];
    struct http_address address;
    (void)http_address_of(span_of(host), port.host_port, &address);
    int fd = http_listen(&address, NULL);
    if (fd < 0)
        return -1;
    if (uv_poll_init(publisher->loop, &listener->poll, fd) < 0) {
        fd_close(&fd);
        return -1;
    }
    listener->publisher = publisher;
    listener->poll.data = listener;
    listener->fd = fd;
    listener->box_port = port.box_port;
    publisher->count++;
    return 0;
}

/* A browser may try ::1 first, so another program there is as bad as one on 127.0.0.1. */
static int publish(struct publisher *publisher, struct published_port port, struct error *err) {
    int result = listen_at(publisher, "127.0.0.1", port);
    if (result == 0 && listen_at(publisher, "[::1]", port) < 0 && errno == EADDRINUSE)
        result = -1;
    if (result == 0)
        return 0;
    if (errno == EADDRINUSE)
        return error_set(
            err,
            "cannot publish port %u, which is in use on this machine, perhaps by "
            "another box; end what has it, or choose another with --publish HOST_PORT:%u",
            port.host_port, port.box_port);
    return error_set(err, "cannot publish port %u: %s; choose another with --publish HOST_PORT:%u",
                     port.host_port, strerror(errno), port.box_port);
}

struct publisher *publisher_open(uv_loop_t *loop, const struct published_ports *ports,
                                 struct error *err) {
    struct publisher *publisher = NEW(struct publisher);
    publisher->loop = loop;
    for (size_t i = 0; i < ports->len; i++) {
        if (publish(publisher, ports->items[i], err) < 0) {
            publisher_close(publisher);
            return NULL;
        }
    }
    return publisher;
}

void publisher_serve(struct publisher *publisher, struct egress *egress) {
    if (publisher == NULL)
        return;
    publisher->egress = egress;
    for (size_t i = 0; i < publisher->count; i++) {
        uv_poll_t *poll = &publisher->listeners[i].poll;
        if (egress == NULL)
            uv_poll_stop(poll);
        else if (!uv_is_active((uv_handle_t *)poll))
            uv_poll_start(poll, UV_READABLE, on_connection);
    }
}

static void on_closed(uv_handle_t *poll) {
    struct publisher *publisher = ((struct listener *)poll->data)->publisher;
    if (--publisher->count == 0)
        free(publisher);
}

void publisher_close(struct publisher *publisher) {
    if (publisher == NULL)
        return;
    for (size_t i = 0; i < publisher->count; i++) {
        uv_close((uv_handle_t *)&publisher->listeners[i].poll, on_closed);
        fd_close(&publisher->listeners[i].fd);
    }
    if (publisher->count == 0)
        free(publisher);
}
