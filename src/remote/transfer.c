/* libcurl's callbacks may not call libcurl, so they only collect. `deliver` then tells the owners.
 */
#include "remote/transfer.h"

#include "base/clock.h"
#include "base/text.h"
#include "http/head.h"
#include "remote/multi_loop.h"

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
    struct route route;
    struct multi_loop *driver;
    struct transfer *all;
    uv_timer_t timer;
    bool is_reading;
    int64_t distrusted_at; /* or 0 */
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
    curl_multi_remove_handle(transfer->owner->driver->multi, transfer->curl);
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
    for (CURLMsg *message;
         (message = curl_multi_info_read(transfers->driver->multi, &left)) != NULL;) {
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

static void on_timer(uv_timer_t *timer);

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
    if (has_ending && !uv_is_active((uv_handle_t *)&transfers->timer))
        uv_timer_start(&transfers->timer, on_timer, ENDING_LIMIT_MS, 0);
}

static void deliver(void *context) {
    struct transfers *transfers = context;
    note_ended(transfers);
    for (struct transfer *transfer = transfers->all; transfer != NULL; transfer = transfer->next)
        tell_owner(transfer);
    if (transfers->driver->multi != NULL)
        free_unwanted(transfers);
}

static void on_timer(uv_timer_t *timer) {
    struct transfers *transfers = timer->data;
    for (struct transfer *transfer = transfers->all; transfer != NULL; transfer = transfer->next) {
        if (transfer->curl == NULL || !transfer->is_paused || !transfers->is_reading)
            continue;
        transfer->is_paused = false;
        curl_easy_pause(transfer->curl, CURLPAUSE_CONT);
    }
    deliver(transfers);
}

struct transfers *transfers_open(uv_loop_t *loop, const struct route *route, struct error *err) {
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) {
        error_format(err, "cannot start libcurl");
        return NULL;
    }
    struct transfers *transfers = NEW(struct transfers);
    transfers->route = (struct route){
        .zones = route->zones, .open_socket = route->open_socket, .context = route->context};
    transfers->is_reading = true;
    transfers->driver = multi_loop_open(loop, deliver, transfers);
    uv_timer_init(loop, &transfers->timer);
    transfers->timer.data = transfers;
    curl_multi_setopt(transfers->driver->multi, CURLMOPT_MAXCONNECTS, IDLE_CONNECTIONS_MAX);
    return transfers;
}

void transfers_set_reading(struct transfers *transfers, bool reading) {
    if (reading && !transfers->is_reading)
        uv_timer_start(&transfers->timer, on_timer, 0, 0);
    transfers->is_reading = reading;
}

void transfers_read_rest(struct transfers *transfers) {
    int64_t deadline = clock_ms() + ENDING_LIMIT_MS;
    transfers->is_reading = true;
    on_timer(&transfers->timer);
    multi_loop_run_timers(transfers->driver); /* which is how a paused transfer goes on */
    while (transfers->driver->multi != NULL && clock_ms() < deadline)
        if (!multi_loop_read_once(transfers->driver))
            return;
}

void transfers_distrust_connections(struct transfers *transfers) {
    transfers->distrusted_at = clock_ms();
}

static void on_timer_closed(uv_handle_t *handle) {
    struct transfers *transfers = handle->data;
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
    multi_loop_close(transfers->driver);
    uv_close((uv_handle_t *)&transfers->timer, on_timer_closed);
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
    CURLMcode code = curl_multi_add_handle(owner->driver->multi, transfer->curl);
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
        if (!text_split(&line, ':', &key) || !text_is_in_any_case(key, name))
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
    return text_is_in_any_case(text_trim(type), media_type);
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
    if ((*transfer)->owner->driver->multi != NULL)
        uv_timer_start(&(*transfer)->owner->timer, on_timer, 0, 0);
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
    uv_timer_start(&(*transfer)->owner->timer, on_timer, 0, 0);
    *transfer = NULL;
}
