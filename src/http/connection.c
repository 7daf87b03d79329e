#include "http/connection.h"

#include <errno.h>
#include <sys/socket.h>

#include "base/clock.h"

#define KEEP_ALIVE_MS 120000 /* longer than clients keep one, so that they close it first */
#define LINGER_MS 2000
#define SLOWEST_BYTES_PER_MS 16
#define EARLY_MAX_BYTES (64 * KIB)
#define HELD_BODIES_MAX 4 /* all connections together hold this many bodies of the largest size */

/* Each byte that moves earns the peer a little more time, up to its first allowance. */
static void extend(const struct http_connection *connection, int64_t *deadline, size_t moved) {
    int64_t earned = *deadline + (int64_t)(moved / SLOWEST_BYTES_PER_MS);
    int64_t most = clock_ms() + connection->service->patience_ms;
    *deadline = earned < most ? earned : most;
}

static void drop_body(struct http_connection *connection) {
    connection->service->held_body_bytes -= connection->body.len;
    buf_free(&connection->body);
}

void http_connection_close(struct http_connection *connection) {
    if (connection->phase == HTTP_CLOSED)
        return;
    struct http_watcher watcher = connection->watcher;
    connection->watcher = (struct http_watcher){0};
    connection->phase = HTTP_CLOSED;
    stream_close(connection->stream);
    connection->stream = NULL;
    connection->service->wake(connection->service);
    if (watcher.gone != NULL)
        watcher.gone(watcher.context);
}

void http_connection_free(struct http_connection *connection) {
    drop_body(connection);
    queue_free(&connection->early);
    http_parser_free(&connection->parser);
    tls_free(connection->tls);
    free(connection);
}

/* Writing. */

size_t http_backlog(const struct http_connection *connection) {
    return connection->stream != NULL ? stream_backlog(connection->stream) : 0;
}

static void write_to_socket(struct http_connection *connection, struct span first,
                            struct span second) {
    size_t before = http_backlog(connection);
    if (before == 0) {
        connection->write_deadline = clock_ms() + connection->service->patience_ms;
        connection->unread_bytes = 0;
    }
    stream_write(connection->stream, first, second);
    if (http_backlog(connection) > before)
        connection->unread_bytes += http_backlog(connection) - before;
}

static void write_tls_output(struct http_connection *connection) {
    AUTO_BUF struct buf output = {0};
    tls_take_output(connection->tls, &output);
    write_to_socket(connection, buf_view(&output), SPAN_NONE);
}

static void send_bytes(struct http_connection *connection, struct span first, struct span second) {
    if (connection->tls == NULL)
        write_to_socket(connection, first, second);
    else if (tls_encrypt(connection->tls, first) && tls_encrypt(connection->tls, second))
        write_tls_output(connection);
    else
        stream_fail(connection->stream, EPROTO);
}

static const char *reason_of(int status) {
    static const struct {
        int status;
        const char *reason;
    } reasons[] = {{200, "OK"},
                   {202, "Accepted"},
                   {400, "Bad Request"},
                   {401, "Unauthorized"},
                   {403, "Forbidden"},
                   {404, "Not Found"},
                   {405, "Method Not Allowed"},
                   {406, "Not Acceptable"},
                   {408, "Request Timeout"},
                   {413, "Content Too Large"},
                   {415, "Unsupported Media Type"},
                   {431, "Request Header Fields Too Large"},
                   {503, "Service Unavailable"},
                   {505, "HTTP Version Not Supported"}};
    for (size_t i = 0; i < COUNT_OF(reasons); i++)
        if (reasons[i].status == status)
            return reasons[i].reason;
    return "";
}

/* What is left of a request that is answered early must not be read as the next. */
static void begin_head(struct http_connection *connection, int status, const char *headers,
                       struct buf *head) {
    connection->is_last = connection->phase != HTTP_HANDLING || connection->parser.head.closes;
    buf_printf(head, "HTTP/1.1 %d %s\r\n%s", status, reason_of(status), headers);
    if (connection->is_last)
        buf_add_str(head, "Connection: close\r\n");
}

static void end_answer(struct http_connection *connection) {
    connection->watcher = (struct http_watcher){0};
    connection->phase = HTTP_ANSWERED;
    connection->service->wake(connection->service);
}

void http_respond(struct http_connection *connection, int status, const char *headers,
                  struct span body) {
    AUTO_BUF struct buf head = {0};
    bool wants_no_body =
        connection->phase != HTTP_AWAITING && span_is(connection->parser.head.method, "HEAD");
    begin_head(connection, status, headers, &head);
    buf_printf(&head, "Content-Length: %zu\r\n\r\n", body.len);
    send_bytes(connection, buf_view(&head), wants_no_body ? SPAN_NONE : body);
    end_answer(connection);
}

/* HTTP/1.0 has no chunks; its stream ends with the connection. */
static bool uses_chunks(const struct http_connection *connection) {
    return !connection->parser.head.is_old;
}

void http_stream_begin(struct http_connection *connection, const char *headers) {
    AUTO_BUF struct buf head = {0};
    begin_head(connection, 200, headers, &head);
    buf_add_str(&head, uses_chunks(connection) ? "Transfer-Encoding: chunked\r\n\r\n" : "\r\n");
    send_bytes(connection, buf_view(&head), SPAN_NONE);
    connection->phase = HTTP_STREAMING;
}

void http_stream_write(struct http_connection *connection, struct span bytes) {
    if (!uses_chunks(connection) || bytes.len == 0) {
        send_bytes(connection, bytes, SPAN_NONE);
        return;
    }
    AUTO_BUF struct buf chunk = {0};
    buf_printf(&chunk, "%zx\r\n", bytes.len);
    buf_add_span(&chunk, bytes);
    send_bytes(connection, buf_view(&chunk), span_of("\r\n"));
}

void http_stream_end(struct http_connection *connection) {
    if (uses_chunks(connection))
        send_bytes(connection, span_of("0\r\n\r\n"), SPAN_NONE);
    end_answer(connection);
}

/* Reading. */

static bool is_reading(const struct http_connection *connection) {
    return connection->phase == HTTP_AWAITING || connection->phase == HTTP_RECEIVING;
}

static void refuse(struct http_connection *connection, int status, const char *why) {
    const struct http_service *service = connection->service;
    drop_body(connection);
    service->refuse(service->context, connection, (struct http_fault){status, why});
}

static void take_head(struct http_connection *connection) {
    const struct http_service *service = connection->service;
    const struct http_head *head = &connection->parser.head;
    connection->phase = HTTP_RECEIVING;
    connection->read_deadline = clock_ms() + service->patience_ms;
    service->check(service->context, connection);
    if (connection->phase != HTTP_RECEIVING)
        return;
    connection->was_admitted = true;
    if (head->length > service->max_body_bytes)
        refuse(connection, 413, "its body is too large");
    else if (!head->is_old && http_header_lists(head, "Expect", "100-continue"))
        send_bytes(connection, span_of("HTTP/1.1 100 Continue\r\n\r\n"), SPAN_NONE);
}

static void take_piece(struct http_connection *connection, struct span piece) {
    struct http_service *service = connection->service;
    if (connection->body.len + piece.len > service->max_body_bytes) {
        refuse(connection, 413, "its body is too large");
    } else if (service->held_body_bytes + piece.len > HELD_BODIES_MAX * service->max_body_bytes) {
        refuse(connection, 503, "too many large requests are on their way");
    } else {
        buf_add_span(&connection->body, piece);
        service->held_body_bytes += piece.len;
        extend(connection, &connection->read_deadline, piece.len);
    }
}

static void take_end(struct http_connection *connection) {
    struct http_service *service = connection->service;
    AUTO_BUF struct buf body = connection->body;
    service->held_body_bytes -= body.len;
    connection->body = (struct buf){0};
    connection->phase = HTTP_HANDLING;
    service->handle(service->context, connection, &body);
}

/* Takes input up to the end of one request. */
static void read_request(struct http_connection *connection, struct span *input) {
    struct http_parser *parser = &connection->parser;
    if (connection->was_admitted && !http_parser_is_in_message(parser) && input->len > 0)
        connection->read_deadline = clock_ms() + connection->service->patience_ms;
    while (is_reading(connection)) {
        struct span piece;
        enum http_event event = http_parse(parser, input, &piece);
        if (event == HTTP_MORE)
            return;
        if (event == HTTP_HEAD)
            take_head(connection);
        else if (event == HTTP_BODY)
            take_piece(connection, piece);
        else if (event == HTTP_END)
            take_end(connection);
        else
            refuse(connection, parser->fault.status, parser->fault.why);
    }
}

/* The socket is read during an answer too, as that is how a peer is seen to leave. */
static void take_input(struct http_connection *connection, struct span input) {
    if (is_reading(connection) && queue_len(&connection->early) == 0)
        read_request(connection, &input);
    if (input.len == 0 || connection->is_last || connection->phase == HTTP_CLOSED)
        return;
    if (queue_add(&connection->early, input) < 0)
        http_connection_close(connection);
    else if (queue_len(&connection->early) > EARLY_MAX_BYTES)
        stream_set_reading(connection->stream, false);
}

static void on_data(void *context, struct span bytes) {
    struct http_connection *connection = context;
    if (connection->phase == HTTP_LINGERING)
        return;
    if (connection->tls == NULL) {
        take_input(connection, bytes);
        return;
    }
    AUTO_BUF struct buf plain = {.secret = true};
    bool is_open = tls_decrypt(connection->tls, bytes, &plain);
    write_tls_output(connection);
    if (is_open)
        take_input(connection, buf_view(&plain));
    else
        http_connection_close(connection);
}

/* To close a socket with unread input resets it, and the peer could lose our answer. */
static void linger(struct http_connection *connection) {
    if (connection->tls != NULL) {
        tls_end(connection->tls);
        write_tls_output(connection);
    }
    (void)shutdown(stream_fd(connection->stream), SHUT_WR);
    connection->phase = HTTP_LINGERING;
    connection->read_deadline = clock_ms() + LINGER_MS;
}

static void await_next_request(struct http_connection *connection) {
    struct span input = queue_view(&connection->early);
    connection->phase = HTTP_AWAITING;
    connection->read_deadline = clock_ms() + KEEP_ALIVE_MS;
    read_request(connection, &input);
    if (input.len > 0)
        queue_drop(&connection->early, queue_len(&connection->early) - input.len);
    else
        queue_free(&connection->early);
}

void http_connection_resume(struct http_connection *connection) {
    if (connection->phase != HTTP_ANSWERED || http_backlog(connection) > 0)
        return;
    if (connection->is_last)
        linger(connection);
    else
        await_next_request(connection);
    bool has_room = connection->is_last || queue_len(&connection->early) <= EARLY_MAX_BYTES;
    if (connection->phase != HTTP_CLOSED)
        stream_set_reading(connection->stream, has_room);
}

static void on_drained(void *context) {
    struct http_connection *connection = context;
    if (connection->watcher.drained != NULL)
        connection->watcher.drained(connection->watcher.context);
    http_connection_resume(connection);
}

static void on_ended(void *context, int cause) {
    (void)cause;
    http_connection_close(context);
}

static bool reads_too_slowly(struct http_connection *connection) {
    size_t backlog = http_backlog(connection);
    if (backlog == 0)
        return false;
    extend(connection, &connection->write_deadline, connection->unread_bytes - backlog);
    connection->unread_bytes = backlog;
    return clock_ms() > connection->write_deadline;
}

void http_connection_tick(struct http_connection *connection) {
    bool has_deadline = is_reading(connection) || connection->phase == HTTP_LINGERING;
    bool is_late = has_deadline && clock_ms() > connection->read_deadline;
    if (is_late && is_reading(connection) && http_parser_is_in_message(&connection->parser))
        refuse(connection, 408, "it came too slowly");
    else if (is_late || reads_too_slowly(connection))
        http_connection_close(connection);
}

struct http_connection *http_connection_open(struct http_service *service, uv_loop_t *loop,
                                             int fd) {
    static const struct stream_events events = {
        .data = on_data, .ended = on_ended, .drained = on_drained, .broken = on_ended};
    struct http_connection *connection = NEW(struct http_connection);
    connection->service = service;
    connection->tls = service->tls != NULL ? tls_accept(service->tls) : NULL;
    connection->early.store.secret = true;
    connection->read_deadline = clock_ms() + service->patience_ms;
    connection->stream = stream_open(loop, fd, &events, connection, NULL);
    stream_set_reading(connection->stream, true);
    return connection;
}
