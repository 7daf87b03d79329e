/* libcurl's callbacks may not call libcurl, so they only collect. `deliver` then tells the owners.
 */
#include "remote/transfer.h"

#include <poll.h>

#include "base/clock.h"
#include "base/text.h"
#include "http/head.h"

#define HEAD_MAX_BYTES (64 * KIB)
#define ENDING_LIMIT_MS 2000
#define ENDING_MAX 16
#define IDLE_CONNECTIONS_MAX 16L

struct transfer {
    struct transfers *owner;
    struct transfer *next;
    const struct transfer_events *events; /* NULL once the owner has let go */
    void *context;

    CURL *curl; /* NULL once libcurl has finished with it */
    struct curl_slist *headers;
    struct buf body;
    struct url url;
    struct route_use use;
    bool is_sent_once;
    bool was_sent;
    enum zone zone;

    int status;
    struct buf head;
    struct buf received;
    struct error failure;
    bool is_paused;
    bool has_told_head;
    bool has_told_end;
    int64_t let_go_until;
};

struct transfers {
    uv_loop_t *loop;
    struct route route;
    CURLM *multi; /* NULL once closed */
    struct transfer *all;
    struct watched_socket *sockets;
    uv_timer_t curl_timer;
    uv_timer_t own_timer;
    int open_timers;
    bool is_reading;
    int64_t distrusted_at; /* or 0 */
};

struct watched_socket {
    uv_poll_t poll;
    struct transfers *owner;
    struct watched_socket *next;
    curl_socket_t fd;
};

/* One transfer's side of libcurl. */

/* NOLINTNEXTLINE(readability-non-const-parameter): libcurl gives the type */
static size_t on_header(char *bytes, size_t size, size_t count, void *context) {
    struct transfer *transfer = context;
    struct span line = {bytes, size * count};
    long status = 0;
    if (transfer->status != 0)
        return line.len; /* a trailer */
    if (transfer->head.len + line.len > HEAD_MAX_BYTES) {
        error_format(&transfer->failure, "%s sent over %zu KiB of headers", transfer->url.origin,
                     HEAD_MAX_BYTES / KIB);
        return 0;
    }
    buf_add_span(&transfer->head, line);
    if (text_trim(line).len > 0)
        return line.len;
    curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &status);
    if (status >= 200)
        transfer->status = (int)status;
    else
        buf_clear(&transfer->head);
    return line.len;
}

static size_t on_body(char *bytes, size_t size, size_t count, void *context) {
    struct transfer *transfer = context;
    transfer->is_paused = transfer->events != NULL && !transfer->owner->is_reading;
    if (transfer->is_paused)
        return CURL_WRITEFUNC_PAUSE;
    if (transfer->events != NULL)
        buf_add(&transfer->received, bytes, size * count);
    return transfer->received.failed ? 0 : size * count;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libcurl gives the type */
static int on_sending(void *context, char *to, char *from, int to_port, int from_port) {
    (void)from, (void)to_port, (void)from_port;
    struct transfer *transfer = context;
    if (transfer->was_sent && transfer->is_sent_once) {
        error_format(&transfer->failure, "%s closed the connection", transfer->url.origin);
        return CURL_PREREQFUNC_ABORT;
    }
    transfer->was_sent = true;
    transfer->zone = route_zone_of_peer(&transfer->use, to);
    return CURL_PREREQFUNC_OK;
}

static void release_handle(struct transfer *transfer) {
    if (transfer->curl == NULL)
        return;
    curl_multi_remove_handle(transfer->owner->multi, transfer->curl);
    curl_easy_cleanup(transfer->curl);
    transfer->curl = NULL;
}

static void transfer_free(struct transfer *transfer) {
    release_handle(transfer);
    for (struct curl_slist *line = transfer->headers; line != NULL; line = line->next)
        wipe(line->data, strlen(line->data));
    curl_slist_free_all(transfer->headers);
    buf_free(&transfer->body);
    buf_free(&transfer->head);
    buf_free(&transfer->received);
    url_free(&transfer->url);
    free(transfer);
}

/* Telling the owners. */

static void note_ended(struct transfers *transfers) {
    int left;
    for (CURLMsg *message; (message = curl_multi_info_read(transfers->multi, &left)) != NULL;) {
        struct transfer *transfer = transfers->all;
        while (transfer != NULL && transfer->curl != message->easy_handle)
            transfer = transfer->next;
        if (transfer == NULL || message->msg != CURLMSG_DONE)
            continue;
        CURLcode code = message->data.result;
        if (code == CURLE_OK && transfer->status == 0)
            code = CURLE_WEIRD_SERVER_REPLY;
        if (code != CURLE_OK && transfer->failure.text[0] == '\0')
            route_explain(&transfer->use, &transfer->url, transfer->curl, code, &transfer->failure);
        release_handle(transfer);
    }
}

static void tell_owner(struct transfer *transfer) {
    if (transfer->events != NULL && transfer->status != 0 && !transfer->has_told_head) {
        transfer->has_told_head = true;
        if (transfer->events->head != NULL)
            transfer->events->head(transfer->context);
    }
    if (transfer->events != NULL && transfer->received.len > 0)
        transfer->events->data(transfer->context, buf_view(&transfer->received));
    buf_clear(&transfer->received);
    if (transfer->events != NULL && transfer->curl == NULL && !transfer->has_told_end) {
        transfer->has_told_end = true;
        bool has_failed = transfer->failure.text[0] != '\0';
        transfer->events->ended(transfer->context, has_failed ? &transfer->failure : NULL);
    }
}

static void on_own_timer(uv_timer_t *timer);

/* Transfers are freed only here, so that an event may close any of them. */
static void free_unwanted(struct transfers *transfers) {
    bool has_ending = false;
    for (struct transfer **link = &transfers->all; *link != NULL;) {
        struct transfer *transfer = *link;
        bool is_ending = transfer->curl != NULL && clock_ms() < transfer->let_go_until;
        has_ending |= is_ending;
        if (transfer->events != NULL || is_ending) {
            link = &transfer->next;
        } else {
            *link = transfer->next;
            transfer_free(transfer);
        }
    }
    if (has_ending && !uv_is_active((uv_handle_t *)&transfers->own_timer))
        uv_timer_start(&transfers->own_timer, on_own_timer, ENDING_LIMIT_MS, 0);
}

static void deliver(struct transfers *transfers) {
    note_ended(transfers);
    for (struct transfer *transfer = transfers->all; transfer != NULL; transfer = transfer->next)
        tell_owner(transfer);
    if (transfers->multi != NULL)
        free_unwanted(transfers);
}

/* libcurl's side of the loop. */

static void drive(struct transfers *transfers, curl_socket_t fd, int readiness) {
    int running;
    curl_multi_socket_action(transfers->multi, fd, readiness, &running);
    deliver(transfers);
}

static void on_curl_timer(uv_timer_t *timer) {
    drive(timer->data, CURL_SOCKET_TIMEOUT, 0);
}

static void on_own_timer(uv_timer_t *timer) {
    struct transfers *transfers = timer->data;
    for (struct transfer *transfer = transfers->all; transfer != NULL; transfer = transfer->next) {
        if (transfer->curl == NULL || !transfer->is_paused || !transfers->is_reading)
            continue;
        transfer->is_paused = false;
        curl_easy_pause(transfer->curl, CURLPAUSE_CONT);
    }
    deliver(transfers);
}

static int on_timeout_wanted(CURLM *multi, long ms, void *context) {
    (void)multi;
    struct transfers *transfers = context;
    if (ms < 0)
        return uv_timer_stop(&transfers->curl_timer);
    /* The loop's clock is coarser than libcurl's, and firing early would lose the timeout. */
    uv_update_time(transfers->loop);
    return uv_timer_start(&transfers->curl_timer, on_curl_timer, (uint64_t)ms + (ms > 0), 0);
}

/* libuv stops watching a socket that has an error. libcurl finds the error by using the socket. */
static void on_socket_ready(uv_poll_t *poll, int status, int events) {
    struct watched_socket *watched = poll->data;
    int readiness = ((events & UV_READABLE) != 0 || status < 0 ? CURL_CSELECT_IN : 0) |
                    ((events & UV_WRITABLE) != 0 || status < 0 ? CURL_CSELECT_OUT : 0) |
                    (status < 0 ? CURL_CSELECT_ERR : 0);
    drive(watched->owner, watched->fd, readiness);
}

static void free_watched(uv_handle_t *handle) {
    free(handle->data);
}

static struct watched_socket *watch(struct transfers *transfers, curl_socket_t fd) {
    struct watched_socket *watched = NEW(struct watched_socket);
    if (uv_poll_init_socket(transfers->loop, &watched->poll, fd) < 0) {
        free(watched);
        return NULL;
    }
    watched->poll.data = watched;
    watched->owner = transfers;
    watched->fd = fd;
    watched->next = transfers->sockets;
    transfers->sockets = watched;
    curl_multi_assign(transfers->multi, fd, watched);
    return watched;
}

static void unwatch(struct watched_socket *watched) {
    struct watched_socket **link = &watched->owner->sockets;
    while (*link != watched)
        link = &(*link)->next;
    *link = watched->next;
    uv_close((uv_handle_t *)&watched->poll, free_watched);
}

static int on_watch_wanted(CURL *curl, curl_socket_t fd, int what, void *context, void *assigned) {
    (void)curl;
    struct watched_socket *watched = assigned;
    if (what == CURL_POLL_REMOVE) {
        if (watched != NULL)
            unwatch(watched);
        return 0;
    }
    if (watched == NULL && (watched = watch(context, fd)) == NULL)
        return -1;
    int events = ((what & CURL_POLL_IN) != 0 ? UV_READABLE : 0) |
                 ((what & CURL_POLL_OUT) != 0 ? UV_WRITABLE : 0);
    return uv_poll_start(&watched->poll, events, on_socket_ready) < 0 ? -1 : 0;
}

struct transfers *transfers_open(uv_loop_t *loop, const struct route *route, struct error *err) {
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) {
        error_format(err, "cannot start libcurl");
        return NULL;
    }
    struct transfers *transfers = NEW(struct transfers);
    transfers->loop = loop;
    transfers->route = (struct route){
        .zones = route->zones, .open_socket = route->open_socket, .context = route->context};
    transfers->is_reading = true;
    transfers->multi = memory_check(curl_multi_init());
    uv_timer_init(loop, &transfers->curl_timer);
    uv_timer_init(loop, &transfers->own_timer);
    transfers->curl_timer.data = transfers->own_timer.data = transfers;
    transfers->open_timers = 2;
    curl_multi_setopt(transfers->multi, CURLMOPT_SOCKETFUNCTION, on_watch_wanted);
    curl_multi_setopt(transfers->multi, CURLMOPT_SOCKETDATA, transfers);
    curl_multi_setopt(transfers->multi, CURLMOPT_TIMERFUNCTION, on_timeout_wanted);
    curl_multi_setopt(transfers->multi, CURLMOPT_TIMERDATA, transfers);
    curl_multi_setopt(transfers->multi, CURLMOPT_MAXCONNECTS, IDLE_CONNECTIONS_MAX);
    return transfers;
}

void transfers_set_reading(struct transfers *transfers, bool reading) {
    if (reading && !transfers->is_reading)
        uv_timer_start(&transfers->own_timer, on_own_timer, 0, 0);
    transfers->is_reading = reading;
}

static curl_socket_t first_readable(const struct transfers *transfers) {
    for (const struct watched_socket *one = transfers->sockets; one != NULL; one = one->next)
        if (poll(&(struct pollfd){.fd = one->fd, .events = POLLIN}, 1, 0) > 0)
            return one->fd;
    return CURL_SOCKET_BAD;
}

void transfers_read_rest(struct transfers *transfers) {
    int64_t deadline = clock_ms() + ENDING_LIMIT_MS;
    transfers->is_reading = true;
    on_own_timer(&transfers->own_timer);
    drive(transfers, CURL_SOCKET_TIMEOUT, 0); /* which is how a paused transfer goes on */
    while (transfers->multi != NULL && clock_ms() < deadline) {
        curl_socket_t fd = first_readable(transfers);
        if (fd == CURL_SOCKET_BAD)
            return;
        drive(transfers, fd, CURL_CSELECT_IN);
    }
}

void transfers_distrust_connections(struct transfers *transfers) {
    transfers->distrusted_at = clock_ms();
}

static void on_timer_closed(uv_handle_t *handle) {
    struct transfers *transfers = handle->data;
    if (--transfers->open_timers > 0)
        return;
    for (struct transfer *transfer; (transfer = transfers->all) != NULL; transfer_free(transfer))
        transfers->all = transfer->next;
    route_free(&transfers->route);
    free(transfers);
}

void transfers_close(struct transfers *transfers) {
    if (transfers == NULL)
        return;
    for (struct transfer *transfer = transfers->all; transfer != NULL; transfer = transfer->next) {
        transfer->events = NULL;
        release_handle(transfer);
    }
    curl_multi_cleanup(transfers->multi);
    transfers->multi = NULL;
    uv_close((uv_handle_t *)&transfers->curl_timer, on_timer_closed);
    uv_close((uv_handle_t *)&transfers->own_timer, on_timer_closed);
}

/* Starting one. */

#define SET(option, value) (curl_easy_setopt(transfer->curl, option, value) == CURLE_OK)

static void add_headers(struct transfer *transfer, struct span lines) {
    /* This spares a large body the wait for "100 Continue". */
    transfer->headers = memory_check(curl_slist_append(NULL, "Expect:"));
    for (struct span line; text_split(&lines, '\n', &line);) {
        AUTO_BUF struct buf text = {.secret = true};
        buf_add_span(&text, text_trim(line));
        /* libcurl drops a header that has no value, unless it is written "NAME;". */
        if (text.len > 0 && span_find(buf_view(&text), ':') == &text.data[text.len - 1])
            text.data[text.len - 1] = ';';
        transfer->headers = memory_check(curl_slist_append(transfer->headers, buf_str(&text)));
    }
}

static bool set_body(struct transfer *transfer, struct span body) {
    buf_add_span(&transfer->body, body);
    return !transfer->body.failed && SET(CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.len) &&
           SET(CURLOPT_POSTFIELDS, buf_str(&transfer->body));
}

/* libcurl takes the age in whole seconds, where 0 means any. */
static bool set_connection_age(struct transfer *transfer) {
    int64_t distrusted_at = transfer->owner->distrusted_at;
    if (distrusted_at == 0)
        return true;
    long age_s = (long)((clock_ms() - distrusted_at) / 1000);
    return age_s > 1 ? SET(CURLOPT_MAXLIFETIME_CONN, age_s - 1) : SET(CURLOPT_FRESH_CONNECT, 1L);
}

static bool set_request(struct transfer *transfer, const struct transfer_request *request) {
    add_headers(transfer, request->headers);
#if LIBCURL_VERSION_NUM >= 0x075700 /* else closing a transfer waits for its name's lookup */
    (void)SET(CURLOPT_QUICK_EXIT, 1L);
#endif
    if (request->body.ptr != NULL && !set_body(transfer, request->body))
        return false;
    return SET(CURLOPT_CUSTOMREQUEST, request->method) && SET(CURLOPT_NOSIGNAL, 1L) &&
           SET(CURLOPT_HTTPHEADER, transfer->headers) &&
           SET(CURLOPT_USERAGENT, "mcp-box/" MCP_BOX_VERSION) &&
           SET(CURLOPT_TIMEOUT, (long)request->limit_s) && set_connection_age(transfer) &&
           SET(CURLOPT_HEADERFUNCTION, on_header) && SET(CURLOPT_HEADERDATA, transfer) &&
           SET(CURLOPT_WRITEFUNCTION, on_body) && SET(CURLOPT_WRITEDATA, transfer) &&
           SET(CURLOPT_PREREQFUNCTION, on_sending) && SET(CURLOPT_PREREQDATA, transfer);
}

static int begin(struct transfer *transfer, const struct transfer_request *request,
                 struct error *err) {
    struct transfers *owner = transfer->owner;
    if (url_parse(span_of(request->url->text), NULL, &transfer->url, err) < 0)
        return -1;
    if (route_apply(&owner->route, &transfer->url, transfer->curl, &transfer->use, err) < 0)
        return -1;
    if (!set_request(transfer, request))
        return error_set(err, "libcurl refuses the options of a request");
    CURLMcode code = curl_multi_add_handle(owner->multi, transfer->curl);
    return code == CURLM_OK ? 0 : error_set(err, "libcurl: %s", curl_multi_strerror(code));
}

struct transfer *transfer_start(struct transfers *transfers, const struct transfer_request *request,
                                const struct transfer_events *events, void *context,
                                struct error *err) {
    struct transfer *transfer = NEW(struct transfer);
    transfer->owner = transfers;
    transfer->events = events;
    transfer->context = context;
    transfer->is_sent_once = request->is_sent_once;
    transfer->body.secret = transfer->received.secret = true;
    transfer->curl = memory_check(curl_easy_init());
    if (begin(transfer, request, err) < 0) {
        transfer_free(transfer);
        return NULL;
    }
    transfer->next = transfers->all;
    transfers->all = transfer;
    return transfer;
}

const struct url *transfer_url(const struct transfer *transfer) {
    return &transfer->url;
}

int transfer_status(const struct transfer *transfer) {
    return transfer->status;
}

bool transfer_header(const struct transfer *transfer, const char *name, struct buf *value) {
    bool is_found = false;
    struct span line;
    struct span key;
    for (struct span rest = buf_view(&transfer->head); text_split(&rest, '\n', &line);) {
        if (!text_split(&line, ':', &key) || !http_name_is(key, name))
            continue;
        buf_add_str(value, is_found ? ", " : "");
        buf_add_span(value, text_trim(line));
        is_found = true;
    }
    return is_found;
}

bool transfer_has_type(const struct transfer *transfer, const char *media_type) {
    AUTO_BUF struct buf value = {0};
    transfer_header(transfer, "Content-Type", &value);
    struct span type = span_head(buf_view(&value), strcspn(buf_str(&value), ";,"));
    return http_name_is(text_trim(type), media_type);
}

bool transfer_is_redirect(const struct transfer *transfer) {
    int status = transfer->status;
    return (status >= 301 && status <= 303) || status == 307 || status == 308;
}

bool transfer_was_sent(const struct transfer *transfer) {
    return transfer->was_sent;
}

enum zone transfer_zone(const struct transfer *transfer) {
    return transfer->zone;
}

void transfer_close(struct transfer **transfer) {
    if (*transfer == NULL)
        return;
    (*transfer)->events = NULL;
    release_handle(*transfer);
    if ((*transfer)->owner->multi != NULL)
        uv_timer_start(&(*transfer)->owner->own_timer, on_own_timer, 0, 0);
    *transfer = NULL;
}

void transfer_let_end(struct transfer **transfer) {
    if (*transfer == NULL)
        return;
    size_t ending = 0;
    for (const struct transfer *other = (*transfer)->owner->all; other != NULL; other = other->next)
        ending += other->events == NULL && other->curl != NULL;
    if (ending >= ENDING_MAX) {
        transfer_close(transfer);
        return;
    }
    (*transfer)->events = NULL;
    (*transfer)->let_go_until = clock_ms() + ENDING_LIMIT_MS;
    uv_timer_start(&(*transfer)->owner->own_timer, on_own_timer, 0, 0);
    *transfer = NULL;
}
