#include "http/server.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "base/file.h"

static void free_closed(struct http_server *server) {
    for (struct http_connection **link = &server->connections; *link != NULL;) {
        struct http_connection *connection = *link;
        if (connection->phase != HTTP_CLOSED) {
            link = &connection->next;
            continue;
        }
        *link = connection->next;
        server->count--;
        http_connection_free(connection);
    }
}

static void on_woken(uv_idle_t *waker) {
    struct http_server *server = waker->data;
    uv_idle_stop(waker);
    for (struct http_connection *one = server->connections; one != NULL; one = one->next)
        http_connection_resume(one);
    free_closed(server);
}

static void wake(struct http_service *service) {
    struct http_server *server = (void *)((char *)service - offsetof(struct http_server, service));
    uv_idle_start(&server->waker, on_woken);
}

/* The oldest that was never admitted, or else the oldest that is between requests. So those who
 * have no token cannot keep out those who have. */
static struct http_connection *least_needed(const struct http_server *server) {
    struct http_connection *stranger = NULL;
    struct http_connection *unused = NULL;
    for (struct http_connection *one = server->connections; one != NULL; one = one->next) {
        if (!one->was_admitted)
            stranger = one;
        else if (one->phase == HTTP_AWAITING || one->phase == HTTP_LINGERING)
            unused = one;
    }
    return stranger != NULL ? stranger : unused;
}

static bool make_room(struct http_server *server) {
    free_closed(server);
    if (server->count < server->max_connections)
        return true;
    struct http_connection *victim = least_needed(server);
    if (victim != NULL)
        http_connection_close(victim);
    return victim != NULL;
}

static int prepare_socket(int fd) {
    int on = 1;
    if (fcntl(fd, F_SETFD, FD_CLOEXEC) < 0 || fd_set_nonblocking(fd, true) < 0)
        return -1;
    return setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

/* Without descriptors the socket stays readable, so it is left alone until the next tick. */
static void on_readable(uv_poll_t *poll, int status, int ready) {
    struct http_server *server = poll->data;
    (void)status;
    (void)ready;
    int fd = accept(server->fd, NULL, NULL);
    if (fd < 0 && errno != EAGAIN && errno != EINTR && errno != ECONNABORTED)
        uv_poll_stop(poll);
    if (fd < 0 || prepare_socket(fd) < 0 || !make_room(server)) {
        fd_close(&fd);
        return;
    }
    struct http_connection *connection = http_connection_open(&server->service, poll->loop, fd);
    connection->next = server->connections;
    server->connections = connection;
    server->count++;
}

int http_server_open(struct http_server *server, uv_loop_t *loop, int fd, struct error *err) {
    int status = uv_poll_init(loop, &server->poll, fd);
    if (status < 0)
        return error_set(err, "cannot wait for connections: %s", uv_strerror(status));
    uv_idle_init(loop, &server->waker);
    server->poll.data = server->waker.data = server;
    server->service.wake = wake;
    server->fd = fd;
    server->is_open = true;
    http_server_tick(server);
    return 0;
}

void http_server_tick(struct http_server *server) {
    if (!server->is_open)
        return;
    if (!uv_is_active((uv_handle_t *)&server->poll))
        (void)uv_poll_start(&server->poll, UV_READABLE, on_readable);
    server->backlog_bytes = 0;
    for (struct http_connection *one = server->connections; one != NULL; one = one->next) {
        http_connection_tick(one);
        server->backlog_bytes += http_backlog(one);
    }
}

void http_server_close(struct http_server *server) {
    if (!server->is_open)
        return;
    server->is_open = false;
    for (struct http_connection *one = server->connections; one != NULL; one = one->next)
        http_connection_close(one);
    free_closed(server);
    uv_close((uv_handle_t *)&server->poll, NULL);
    uv_close((uv_handle_t *)&server->waker, NULL);
}
