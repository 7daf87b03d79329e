/* One connection to an HTTP/1.1 server. It takes one request at a time, and bounds the size of
 * each and how slowly the peer may send or read. */
#pragma once

#include "base/queue.h"
#include "http/parser.h"
#include "http/tls.h"
#include "loop/stream.h"

struct http_connection;

/* What the connections of one server have in common. */
struct http_service {
    /* A head has been read. To refuse the request without reading its body, answer from here. */
    void (*check)(void *context, struct http_connection *connection);
    /* The whole request has been read. It has to be answered, now or later. The body is borrowed,
     * and may be changed. */
    void (*handle)(void *context, struct http_connection *connection, struct buf *body);
    /* Has to answer a request that is malformed, too large or too slow. */
    void (*refuse)(void *context, struct http_connection *connection, struct http_fault fault);
    void *context;
    SSL_CTX *tls; /* NULL for none */
    size_t max_body_bytes;
    int64_t patience_ms; /* for a whole head, and for a body or an answer that does not move */

    size_t held_body_bytes;                     /* of requests that are being read */
    void (*wake)(struct http_service *service); /* asks for http_connection_resume on each */
};

/* For whoever answers a request later. Neither comes from within a call that answers. */
struct http_watcher {
    void (*gone)(void *context); /* the peer has left; forget the connection */
    void (*drained)(void *context);
    void *context;
};

enum http_phase {
    HTTP_AWAITING, /* a request's head */
    HTTP_RECEIVING,
    HTTP_HANDLING, /* the answer has not begun */
    HTTP_STREAMING,
    HTTP_ANSWERED, /* but the peer may not have read it all */
    HTTP_LINGERING,
    HTTP_CLOSED,
};

struct http_connection {
    struct http_parser parser;   /* its head is the request's, until that has been answered */
    struct http_watcher watcher; /* the owner may set it; it is cleared when the answer ends */

    struct http_service *service;
    struct http_connection *next; /* for the server's list */
    struct stream *stream;
    SSL *tls;
    enum http_phase phase;
    struct buf body;
    struct queue early; /* input that came before the last request was answered */
    bool is_last;       /* the connection closes after this answer */
    bool was_admitted;  /* a request on it has passed `check` */
    int64_t read_deadline;
    int64_t write_deadline;
    size_t unread_bytes; /* the backlog when write_deadline was last moved, and all written since */
};

/* Takes over the socket. */
struct http_connection *http_connection_open(struct http_service *service, uv_loop_t *loop, int fd);
/* Goes on to a request that came before the last was answered. */
void http_connection_resume(struct http_connection *connection);
/* Ends a connection whose peer is too slow. Call it a few times a second. */
void http_connection_tick(struct http_connection *connection);
void http_connection_close(struct http_connection *connection);
/* Only once it is HTTP_CLOSED, and not from within an event. */
void http_connection_free(struct http_connection *connection);

/* Answering. `headers` are whole lines, each with its CR LF. After http_respond or http_stream_end
 * the owner forgets the connection. */
void http_respond(struct http_connection *connection, int status, const char *headers,
                  struct span body);
void http_stream_begin(struct http_connection *connection, const char *headers);
void http_stream_write(struct http_connection *connection, struct span bytes);
void http_stream_end(struct http_connection *connection);
/* How many bytes were written that the peer has not taken. */
size_t http_backlog(const struct http_connection *connection);
