#include "oauth/callback.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/crypto.h>
#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/lines.h"
#include "base/text.h"
#include "http/address.h"
#include "http/parser.h"
#include "os/say.h"

#define WAIT_LIMIT_MINUTES 10
#define VISITORS_MAX 16 /* a browser opens connections that it never uses */
#define REPLY_LIMIT_MS 1000
#define READ_BYTES (4 * KIB)
#define USUAL_PATH "/callback"

/* Listening. */

/* Port 0 becomes the one that was free. */
static int bind_loopback(struct callback *callback, const char *host, uint16_t *port,
                         struct error *err) {
    AUTO_BUF struct buf as_in_url = {0};
    text_put_host(&as_in_url, host);
    struct http_address address;
    if (!http_address_of(buf_view(&as_in_url), *port, &address))
        (void)http_address_of(span_of("127.0.0.1"), *port, &address);
    callback->fd = http_listen(&address, err);
    if (callback->fd < 0) {
        error_format_context(err, "cannot listen for the browser");
        return error_mark(err, ERROR_UNAVAILABLE);
    }
    *port = address.port;
    return 0;
}

static int open_free_port(struct callback *callback, struct buf *used, struct error *err) {
    uint16_t port = 0;
    if (bind_loopback(callback, "127.0.0.1", &port, err) < 0)
        return -1;
    buf_printf(used, "http://127.0.0.1:%u" USUAL_PATH, port);
    return url_parse(buf_view(used), NULL, &callback->url, err);
}

int callback_open(struct callback *callback, const char *redirect_uri, struct buf *used,
                  struct error *err) {
    struct url *url = &callback->url;
    callback_close(callback);
    if (redirect_uri == NULL)
        return open_free_port(callback, used, err);
    if (url_parse(span_of(redirect_uri), NULL, url, NULL) < 0 || url->is_https ||
        !url_is_loopback(url))
        return error_set(err, "the redirect URI has to be http:// on loopback, such as "
                              "http://127.0.0.1:8765" USUAL_PATH);
    if (bind_loopback(callback, url->host, &url->port, err) < 0)
        return -1;
    buf_add_str(used, redirect_uri);
    return 0;
}

void callback_close(struct callback *callback) {
    fd_close(&callback->fd);
    url_free(&callback->url);
}

/* Waiting. */

struct visitor {
    int fd;
    struct http_parser parser;
};

struct waiting {
    const struct callback *callback;
    const char *state;
    struct buf *query; /* empty until the answer has come */
    struct visitor visitors[VISITORS_MAX];
    size_t accepted;
    int input; /* stdin; -1 once it has ended */
    struct lines typed;
};

/* `target` ends in the query. */
static bool take_answer(struct waiting *waiting, struct span target) {
    AUTO_BUF struct buf state = {0};
    struct span before;
    struct span query;
    if (!text_split(&target, '?', &before) || !text_split(&target, '#', &query))
        return false;
    if (url_find_field(query, "state", &state) != 1 || state.len != strlen(waiting->state) ||
        CRYPTO_memcmp(state.data, waiting->state, state.len) != 0)
        return false;
    buf_add_span(waiting->query, query);
    return true;
}

static void dismiss(struct visitor *visitor) {
    fd_close(&visitor->fd);
    http_parser_free(&visitor->parser);
}

/* The page repeats nothing that was sent to it. */
static void reply(struct visitor *visitor, const char *status, const char *text) {
    AUTO_BUF struct buf response = {0};
    buf_printf(&response,
               "HTTP/1.1 %s\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: %zu\r\n"
               "Cache-Control: no-store\r\nConnection: close\r\n\r\n%s",
               status, strlen(text), text);
    (void)fd_write_all(visitor->fd, buf_view(&response), REPLY_LIMIT_MS);
    dismiss(visitor);
}

static void answer_request(struct waiting *waiting, struct visitor *visitor) {
    const struct http_head *head = &visitor->parser.head;
    const char *mark = span_find(head->target, '?');
    struct span path = mark != NULL ? span_between(head->target.ptr, mark) : head->target;
    if (!span_is(head->method, "GET") || !span_is(path, waiting->callback->url.path))
        reply(visitor, "404 Not Found", "There is no such page.\n");
    else if (take_answer(waiting, head->target))
        reply(visitor, "200 OK",
              "mcp-box has the answer. Close this page, and go back to the terminal.\n");
    else
        reply(visitor, "400 Bad Request", "This is not the login that mcp-box waits for.\n");
}

static void read_visitor(struct waiting *waiting, struct visitor *visitor) {
    char bytes[READ_BYTES];
    ssize_t count = read(visitor->fd, bytes, sizeof bytes);
    if (count < 0 && (errno == EINTR || errno == EAGAIN))
        return;
    if (count <= 0) {
        dismiss(visitor);
        return;
    }
    struct span input = {bytes, (size_t)count};
    struct span piece;
    enum http_event event = http_parse(&visitor->parser, &input, &piece);
    if (event == HTTP_HEAD)
        answer_request(waiting, visitor);
    else if (event != HTTP_MORE)
        reply(visitor, "400 Bad Request", "That is no proper request.\n");
}

/* The oldest makes room, so that idle connections cannot keep the browser out. */
static void accept_visitor(struct waiting *waiting) {
    int fd = accept(waiting->callback->fd, NULL, NULL);
    if (fd < 0 || fd_set_nonblocking(fd, true) < 0) {
        fd_close(&fd);
        return;
    }
    struct visitor *visitor = &waiting->visitors[waiting->accepted++ % VISITORS_MAX];
    dismiss(visitor);
    visitor->fd = fd;
}

static void read_typed(struct waiting *waiting) {
    char bytes[READ_BYTES];
    ssize_t count = read(waiting->input, bytes, sizeof bytes);
    if (count < 0 && (errno == EINTR || errno == EAGAIN))
        return;
    struct span input = count > 0 ? (struct span){bytes, (size_t)count} : span_of("\n");
    struct span line;
    if (count <= 0)
        waiting->input = -1;
    while (waiting->query->len == 0 && lines_next(&waiting->typed, &input, &line) != LINE_NONE)
        if (text_trim(line).len > 0 && !take_answer(waiting, text_trim(line)))
            say("that is not the URL which this login ended at; paste all of it");
}

/* Waits for one round of input. Fails if the time is up with no answer. */
static int serve_once(struct waiting *waiting, int64_t deadline, struct error *err) {
    struct pollfd fds[VISITORS_MAX + 2];
    struct pollfd *listener = &fds[VISITORS_MAX];
    struct pollfd *input = &fds[VISITORS_MAX + 1];
    for (size_t i = 0; i < VISITORS_MAX; i++)
        fds[i] = (struct pollfd){.fd = waiting->visitors[i].fd, .events = POLLIN};
    *listener = (struct pollfd){.fd = waiting->callback->fd, .events = POLLIN};
    *input = (struct pollfd){.fd = waiting->input, .events = POLLIN};
    if (poll(fds, COUNT_OF(fds), clock_left_ms(deadline)) < 0 && errno != EINTR)
        return error_errno(err, "cannot wait for the browser");
    for (size_t i = 0; i < VISITORS_MAX && waiting->query->len == 0; i++)
        if (fds[i].revents != 0)
            read_visitor(waiting, &waiting->visitors[i]);
    if (listener->revents != 0)
        accept_visitor(waiting);
    /* macOS cannot poll some devices, and a read would wait. */
    if ((input->revents & POLLNVAL) != 0)
        waiting->input = -1;
    else if (input->revents != 0)
        read_typed(waiting);
    if (waiting->query->len == 0 && clock_ms() >= deadline)
        return error_set(err, "the browser has not come back within %d minutes",
                         WAIT_LIMIT_MINUTES);
    return 0;
}

/* A job in the background would be stopped if it read its terminal. */
static bool may_read_input(void) {
    return !isatty(STDIN_FILENO) || tcgetpgrp(STDIN_FILENO) == getpgrp();
}

int callback_await(const struct callback *callback, const char *state, struct buf *query,
                   struct error *err) {
    AUTO_FREE struct waiting *waiting = NEW(struct waiting);
    int64_t deadline = clock_ms() + (int64_t)WAIT_LIMIT_MINUTES * 60 * 1000;
    waiting->callback = callback;
    waiting->state = state;
    waiting->query = query;
    waiting->input = may_read_input() ? STDIN_FILENO : -1;
    waiting->typed.max_bytes = 2 * URL_MAX_BYTES;
    for (size_t i = 0; i < VISITORS_MAX; i++)
        waiting->visitors[i].fd = -1;
    int result = 0;
    while (result == 0 && query->len == 0)
        result = serve_once(waiting, deadline, err);
    for (size_t i = 0; i < VISITORS_MAX; i++)
        dismiss(&waiting->visitors[i]);
    lines_free(&waiting->typed);
    return result;
}
