/* Accepts connections on a listening socket, up to a limit. */
#pragma once

#include "http/connection.h"

struct http_server {
    /* The owner sets these, and leaves the rest {0}. */
    struct http_service service;
    size_t max_connections;

    size_t backlog_bytes; /* of all connections, at the last tick */

    int fd;
    uv_poll_t poll;
    uv_idle_t waker;
    struct http_connection *connections;
    size_t count; /* closed ones too, until they are freed */
    bool is_open;
};

/* `fd` is from http_listen, and is closed by the caller after http_server_close. Keep the server
 * until the loop has ended. */
int http_server_open(struct http_server *server, uv_loop_t *loop, int fd, struct error *err);
/* Call it a few times a second. */
void http_server_tick(struct http_server *server);
/* Closes every connection too. Not from within one's event. */
void http_server_close(struct http_server *server);
