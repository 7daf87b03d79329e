#include "engine/engine.h"

#include <curl/curl.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "engine/idle_connections.h"
#include "engine/ssh.h"
#include "engine/tls.h"
#include "engine/tls_stream.h"
#include "os/tcp_pair.h"
#include "os/url.h"

#define API_OLDEST 40 /* the first with non-recursive bind mounts */
#define API_NEWEST 47 /* what we ask of a later engine; Docker 29 accepts 44 and up */
#define PING_LIMIT_S 10
/* For the first ping: Docker Desktop takes up to 10 s to leave Resource Saver. */
#define WAKE_LIMIT_S 30
#define QUIET_LIMIT_S 60
#define SSH_LIMIT_S 30 /* for logging in, and starting `docker` there */
#define REPLY_MAX_BYTES (32 * MIB)

struct engine_exchange {
    const struct engine *engine;
    struct engine_call *call;
    struct engine *identity; /* if set, gets the API version and name in the reply's headers */
    CURL *curl;
    char detail[CURL_ERROR_SIZE]; /* libcurl's own words for a failure */
    struct curl_slist *headers;
    struct buf request;
    struct buf reply;
    struct error *err;
    bool has_error; /* a callback has filled `err` */
    curl_off_t moved;
    int64_t last_moved_ms;
};

static void exchange_free(struct engine_exchange *exchange) {
    curl_easy_cleanup(exchange->curl);
    curl_slist_free_all(exchange->headers);
    buf_free(&exchange->request);
    buf_free(&exchange->reply);
}

static size_t on_body(const char *bytes, size_t size, size_t count, void *context) {
    struct engine_exchange *exchange = context;
    struct engine_call *call = exchange->call;
    struct span piece = {bytes, size * count};
    curl_easy_getinfo(exchange->curl, CURLINFO_RESPONSE_CODE, &call->status);
    int result = 0;
    if (call->consume != NULL && call->status < HTTP_BAD_REQUEST)
        result = call->consume(call->context, piece, exchange->err);
    else if (piece.len > REPLY_MAX_BYTES - exchange->reply.len)
        result = error_set(exchange->err, "the engine's reply is too long");
    else
        buf_add_span(&exchange->reply, piece);
    exchange->has_error = result < 0;
    return result < 0 ? 0 : piece.len;
}

static size_t on_upload(char *bytes, size_t size, size_t count, void *context) {
    struct engine_exchange *exchange = context;
    struct engine_call *call = exchange->call;
    ssize_t made = call->produce(call->context, bytes, size * count, exchange->err);
    exchange->has_error = made < 0;
    exchange->last_moved_ms = clock_ms();
    return made < 0 ? CURL_READFUNC_ABORT : (size_t)made;
}

static void copy_header(struct span line, const char *name, char *out, size_t capacity) {
    if (text_starts_in_any_case(line, name))
        snprintf(out, capacity, "%.*s", SPAN_ARG(text_trim(span_skip(line, strlen(name)))));
}

/* The header counts whole seconds. So the lead is rounded up, and one of a second means nothing. */
static void read_clock(struct span line, struct engine *engine) {
    char date[64] = "";
    copy_header(line, "Date:", date, sizeof date);
    time_t there = curl_getdate(date, NULL);
    int64_t lead_s = (int64_t)there - (int64_t)time(NULL);
    if (there > 0 && (lead_s > 1 || lead_s < -1))
        engine->clock_lead_s = lead_s + 1;
}

int64_t engine_time(const struct engine *engine) {
    return (int64_t)time(NULL) + engine->clock_lead_s;
}

static size_t on_header(const char *bytes, size_t size, size_t count, void *context) {
    struct engine_exchange *exchange = context;
    struct engine *identity = exchange->identity;
    struct span line = {bytes, size * count};
    if (text_starts_in_any_case(line, "X-Docker-Container-Path-Stat:"))
        exchange->call->saw_path = true;
    if (identity != NULL) {
        copy_header(line, "Api-Version:", identity->api, sizeof identity->api);
        copy_header(line, "Server:", identity->server, sizeof identity->server);
        if (engine_is_remote(identity))
            read_clock(line, identity);
    }
    return line.len;
}

static int on_progress(void *context, curl_off_t to_receive, curl_off_t received,
                       curl_off_t to_send, curl_off_t sent) {
    (void)to_receive, (void)to_send;
    struct engine_exchange *exchange = context;
    const struct engine *engine = exchange->engine;
    int limit_s = exchange->call->quiet_limit_s > 0 ? exchange->call->quiet_limit_s : QUIET_LIMIT_S;
    if (received + sent != exchange->moved) {
        exchange->moved = received + sent;
        exchange->last_moved_ms = clock_ms();
    }
    int64_t quiet_s = (clock_ms() - exchange->last_moved_ms) / 1000;
    if (quiet_s < limit_s && (engine->abandon == NULL || !*engine->abandon))
        return 0;
    error_format(exchange->err, "the engine at %s has not answered for %d s; %srestart it",
                 engine_address(engine), (int)quiet_s,
                 engine_is_remote(engine) ? "check the network, or " : "");
    exchange->has_error = true;
    return 1;
}

static void add_header(struct engine_exchange *exchange, const char *header) {
    exchange->headers = memory_check(curl_slist_append(exchange->headers, header));
}

#define SET(option, value) (curl_easy_setopt(exchange->curl, option, value) == CURLE_OK)

static bool set_body(struct engine_exchange *exchange) {
    const struct engine_call *call = exchange->call;
    if (call->method == NULL)
        return true;
    if (strcmp(call->method, "HEAD") == 0)
        return SET(CURLOPT_NOBODY, 1L);
    if (!SET(CURLOPT_CUSTOMREQUEST, call->method))
        return false;
    if (call->produce != NULL)
        return SET(CURLOPT_UPLOAD, 1L) && SET(CURLOPT_READFUNCTION, on_upload) &&
               SET(CURLOPT_READDATA, exchange);
    struct span body = call->archive.ptr != NULL ? call->archive : buf_view(&exchange->request);
    return SET(CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.len) &&
           SET(CURLOPT_POSTFIELDS, body.ptr);
}

static void add_headers(struct engine_exchange *exchange) {
    const struct engine_call *call = exchange->call;
    bool sends_tar = call->produce != NULL || call->archive.ptr != NULL;
    if (call->method != NULL) {
        add_header(exchange, "Expect:");
        add_header(exchange, sends_tar ? "Content-Type: application/x-tar"
                                       : "Content-Type: application/json");
    }
    if (call->header != NULL)
        add_header(exchange, call->header);
}

static int connect_with_ssh(const struct engine *engine, int (*make_pair)(int ends[2]),
                            struct error *err) {
    struct ssh_request request = {&engine->remote.address, make_pair, SSH_LIMIT_S, engine->abandon};
    return ssh_connect(&request, err);
}

/* libcurl asks for a socket only if it has no open connection. */
static curl_socket_t on_socket_wanted(void *context, curlsocktype purpose,
                                      struct curl_sockaddr *to) {
    (void)purpose, (void)to;
    struct engine_exchange *exchange = context;
    int fd = exchange->has_error ? -1 : connect_with_ssh(exchange->engine, tcp_pair, exchange->err);
    exchange->has_error = fd < 0;
    exchange->last_moved_ms = clock_ms();
    return fd >= 0 ? fd : CURL_SOCKET_BAD;
}

static int on_socket_made(void *context, curl_socket_t fd, curlsocktype purpose) {
    (void)context, (void)fd, (void)purpose;
    return CURL_SOCKOPT_ALREADY_CONNECTED;
}

static bool set_url(struct engine_exchange *exchange, const char *origin, const char *path) {
    AUTO_FREE char *url = text_format("%s%s", origin, path);
    return SET(CURLOPT_URL, url);
}

static bool set_destination(struct engine_exchange *exchange, const char *path) {
    const struct engine *engine = exchange->engine;
    if (!engine_is_remote(engine))
        return set_url(exchange, "http://localhost", path) &&
               SET(CURLOPT_UNIX_SOCKET_PATH, engine->socket);
    /* A name could stand for two addresses, and libcurl would ask for a socket for each. */
    if (engine->remote.address.kind == REMOTE_SSH)
        return set_url(exchange, "http://127.0.0.1", path) &&
               SET(CURLOPT_OPENSOCKETFUNCTION, on_socket_wanted) &&
               SET(CURLOPT_OPENSOCKETDATA, exchange) &&
               SET(CURLOPT_SOCKOPTFUNCTION, on_socket_made);
    AUTO_FREE char *origin = engine_tls_origin(&engine->remote.address);
    return set_url(exchange, origin, path) &&
           engine_tls_set_options(exchange->curl, engine->remote.tls_folder);
}

static bool set_options(struct engine_exchange *exchange, const char *path) {
    add_headers(exchange);
    return set_destination(exchange, path) && SET(CURLOPT_ERRORBUFFER, exchange->detail) &&
           SET(CURLOPT_PROXY, "") && SET(CURLOPT_NOSIGNAL, 1L) && SET(CURLOPT_PATH_AS_IS, 1L) &&
           SET(CURLOPT_USERAGENT, "mcp-box/" MCP_BOX_VERSION) &&
           SET(CURLOPT_WRITEFUNCTION, on_body) && SET(CURLOPT_WRITEDATA, exchange) &&
           SET(CURLOPT_HEADERFUNCTION, on_header) && SET(CURLOPT_HEADERDATA, exchange) &&
           SET(CURLOPT_XFERINFOFUNCTION, on_progress) && SET(CURLOPT_XFERINFODATA, exchange) &&
           SET(CURLOPT_NOPROGRESS, 0L) && set_body(exchange) &&
           SET(CURLOPT_HTTPHEADER, exchange->headers);
}

static int read_reply(struct engine_exchange *exchange) {
    const struct engine_call *call = exchange->call;
    struct span body = text_trim(buf_view(&exchange->reply));
    if (call->status >= HTTP_BAD_REQUEST) {
        AUTO_JTREE cJSON *refusal = cJSON_ParseWithLength(body.ptr, body.len);
        struct span message = span_of(jtree_text(refusal, "message"));
        return error_set(exchange->err, "the engine says: %.*s",
                         SPAN_ARG(span_head(message.len > 0 ? message : body, KIB)));
    }
    if (call->reply != NULL && (*call->reply = cJSON_ParseWithLength(body.ptr, body.len)) == NULL)
        return error_set(exchange->err, "the engine's reply is not JSON");
    return 0;
}

static int explain_failure(const struct engine_exchange *exchange, CURLcode code) {
    const struct remote_engine *remote = &exchange->engine->remote;
    if (exchange->has_error)
        return -1;
    if (remote->address.kind == REMOTE_TLS)
        return engine_tls_explain(
            remote, (struct tls_failure){code, exchange->detail, exchange->identity != NULL},
            exchange->err);
    return error_set(exchange->err, "lost the engine at %s (%s); check that it is running",
                     engine_address(exchange->engine), curl_easy_strerror(code));
}

static int perform(struct engine_exchange *exchange, const char *path) {
    const struct engine *engine = exchange->engine;
    struct engine_call *call = exchange->call;
    struct error *err = exchange->err;
    call->status = 0;
    if (call->json != NULL && jtree_print(call->json, false, &exchange->request, err) < 0)
        return -1;
    exchange->curl =
        engine_is_remote(engine) ? idle_connections_take(engine_address(engine)) : curl_easy_init();
    if (exchange->curl == NULL || !set_options(exchange, path))
        return error_set(err, "cannot set up a request to the engine");
    exchange->last_moved_ms = clock_ms();
    CURLcode code = curl_easy_perform(exchange->curl);
    curl_easy_getinfo(exchange->curl, CURLINFO_RESPONSE_CODE, &call->status);
    if (exchange->has_error || (code != CURLE_OK && call->status < HTTP_BAD_REQUEST))
        return explain_failure(exchange, code);
    if (code == CURLE_OK && engine_is_remote(engine)) {
        idle_connections_keep(engine_address(engine), exchange->curl);
        exchange->curl = NULL;
    }
    return read_reply(exchange);
}

static int connect_with_tls(const struct engine *engine, struct error *err) {
    struct engine_call call = {0};
    AUTO(exchange_free)
    struct engine_exchange exchange = {.engine = engine,
                                       .call = &call,
                                       .err = err,
                                       .curl = curl_easy_init(),
                                       .last_moved_ms = clock_ms()};
    if (exchange.curl == NULL || !set_options(&exchange, "/") ||
        curl_easy_setopt(exchange.curl, CURLOPT_CONNECT_ONLY, 1L) != CURLE_OK)
        return error_set(err, "cannot set up a request to the engine");
    CURLcode code = curl_easy_perform(exchange.curl);
    if (code != CURLE_OK)
        return explain_failure(&exchange, code);
    /* The handle outlives the exchange, which these two point into. */
    CURL *connected = exchange.curl;
    exchange.curl = NULL;
    (void)curl_easy_setopt(connected, CURLOPT_ERRORBUFFER, NULL);
    (void)curl_easy_setopt(connected, CURLOPT_NOPROGRESS, 1L);
    return tls_stream_open(connected, err);
}

int engine_connect(const struct engine *engine, struct error *err) {
    if (engine->remote.address.kind == REMOTE_SSH)
        return connect_with_ssh(engine, fd_socket_pair, err);
    if (engine->remote.address.kind == REMOTE_TLS)
        return connect_with_tls(engine, err);
    int fd = locate_connect(engine->socket);
    return fd >= 0 ? fd : error_errno(err, "cannot reach the engine at %s", engine->socket);
}

int engine_call(const struct engine *engine, struct engine_call *call, struct error *err,
                const char *path_format, ...) {
    AUTO_BUF struct buf path = {0};
    buf_printf(&path, "/v%s", engine->api);
    va_list args;
    va_start(args, path_format);
    buf_vprintf(&path, path_format, args);
    va_end(args);
    AUTO(exchange_free)
    struct engine_exchange exchange = {.engine = engine, .call = call, .err = err};
    return perform(&exchange, buf_str(&path));
}

static int ping(const struct engine *engine, struct engine *identity, int limit_s,
                struct error *err) {
    struct engine_call call = {.quiet_limit_s = limit_s};
    AUTO(exchange_free)
    struct engine_exchange exchange = {
        .engine = engine, .call = &call, .identity = identity, .err = err};
    return perform(&exchange, "/_ping");
}

bool engine_answers(const struct engine *engine) {
    return ping(engine, NULL, PING_LIMIT_S, NULL) == 0;
}

bool engine_is_podman(const struct engine *engine) {
    return span_starts(span_of(engine->server), "Libpod");
}

static int negotiate(struct engine *engine, struct error *err) {
    uint64_t minor;
    struct span offered = span_of(engine->api);
    if (!span_starts(offered, "1.") || !text_to_uint(span_skip(offered, 2), 999, &minor))
        return error_set(err, "%s does not speak the Docker Engine API; check DOCKER_HOST",
                         engine_address(engine));
    if (minor < API_OLDEST)
        return error_set(err, "the engine's API %s is too old; upgrade to Docker 19.03 or later",
                         engine->api);
    if (minor <= API_NEWEST)
        return 0;
    struct engine known = *engine;
    snprintf(known.api, sizeof known.api, "1.%d", API_NEWEST);
    struct engine_call call = {.quiet_limit_s = PING_LIMIT_S};
    if (engine_call(&known, &call, err, "/_ping") == 0)
        *engine = known;
    /* An engine that refuses our newest version as too old is spoken to in its own. */
    return call.status == 0 ? -1 : 0;
}

int engine_open(struct engine *engine, struct error *err) {
    *engine = (struct engine){0};
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return error_set(err, "cannot start libcurl");
    if (locate_engine(engine->socket, &engine->remote, err) < 0)
        return -1;
    if (ping(engine, engine, WAKE_LIMIT_S, err) < 0)
        return -1;
    return negotiate(engine, err);
}

void engine_add_query(struct buf *path, const char *name, const char *value) {
    buf_printf(path, "%c%s=", span_find(buf_view(path), '?') != NULL ? '&' : '?', name);
    url_put_escaped(path, span_of(value));
}

int engine_add_json_query(struct buf *path, const char *name, const cJSON *value,
                          struct error *err) {
    AUTO_BUF struct buf text = {0};
    if (jtree_print(value, false, &text, err) < 0)
        return -1;
    engine_add_query(path, name, buf_str(&text));
    return buf_check(path, err);
}
