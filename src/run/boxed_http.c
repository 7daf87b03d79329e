#include "run/boxed_http.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "os/tcp_pair.h"

#define LOOK_INTERVAL_MS 20
/* Short of the minute after which clients give up without a cause. */
#define LISTEN_LIMIT_MS 50000
#define FAILURE_HOLD_MS 500

static uint16_t port_of(const struct boxed_http *server) {
    return server->managed->prepared.spec->server_http.port;
}

static void join_waiting(struct boxed_http *server) {
    for (size_t i = 0; i < server->waiting_count; i++)
        egress_open_inbound(&server->managed->egress, server->waiting[i], port_of(server));
    server->waiting_count = 0;
}

static int open_socket(void *context) {
    struct boxed_http *server = context;
    int ends[2];
    if (server->managed->channel == NULL || server->waiting_count == COUNT_OF(server->waiting))
        return -1;
    if (tcp_pair(ends) < 0)
        return -1;
    server->waiting[server->waiting_count++] = ends[1];
    if (server->is_listening)
        join_waiting(server);
    return ends[0];
}

/* Whether the server has had its time to open the port. */
static bool is_overdue(const struct boxed_http *server, struct error *why) {
    const struct managed_box *managed = server->managed;
    const struct port_watch *watch = &managed->ports;
    uint16_t other = port_watch_first_unpublished(watch, managed->prepared.spec);
    if (other != 0 && port_watch_listening_ms(watch) > WRONG_PORT_LIMIT_MS) {
        error_format(why, "the server listens on port %u, not on %u; write --server-http %u%s",
                     other, port_of(server), other, managed->prepared.spec->server_http.path);
        return true;
    }
    if (clock_ms() - managed->ready_at <= LISTEN_LIMIT_MS)
        return false;
    error_format(why,
                 "the server has not opened port %u within %d s; give it the arguments that make "
                 "it serve HTTP there, or drop --server-http if it speaks stdio",
                 port_of(server), LISTEN_LIMIT_MS / 1000);
    return true;
}

static void look_for_port(uv_timer_t *timer) {
    struct boxed_http *server = timer->data;
    struct managed_box *managed = server->managed;
    struct error why;
    if (port_watch_has(&managed->ports, port_of(server))) {
        uv_timer_stop(timer);
        server->is_listening = true;
        join_waiting(server);
    } else if (managed->stopped_by == NULL && is_overdue(server, &why)) {
        uv_timer_stop(timer);
        managed_box_stop_for_fault(managed, "port", &why);
    } else {
        port_watch_ask(&managed->ports, managed->channel);
    }
}

/* A remote has one context, so its events come here first. */

static void on_message(void *context, const struct mcp_message *message) {
    struct boxed_http *server = context;
    server->events->message(server->context, message);
}

static void report_failures(uv_timer_t *timer) {
    struct boxed_http *server = timer->data;
    for (size_t i = 0; i < server->failure_count; i++)
        server->events->failed(server->context, mcp_id_view(&server->failures[i].id),
                               &server->failures[i].why);
    free(server->failures);
    server->failures = NULL;
    server->failure_count = 0;
    server->events->changed(server->context);
}

/* A dying server's connections break just before its box ends, and that end tells the cause. */
static void hold_failure(struct boxed_http *server, struct span id, const struct error *why) {
    *ARRAY_ADD(server->failures, server->failure_count) =
        (struct held_failure){.id = mcp_id_keep(id), .why = *why};
    if (server->failure_count == 1)
        uv_timer_start(&server->failure_timer, report_failures, FAILURE_HOLD_MS, 0);
}

static void on_failed(void *context, struct span id, const struct error *why) {
    struct boxed_http *server = context;
    struct error told;
    if (why->kind != ERROR_NOT_FOUND) {
        hold_failure(server, id, why);
        return;
    }
    error_format(&told,
                 "%.*s; give the path that it serves MCP at, as in --server-http %u/mcp or %u/sse",
                 SPAN_ARG(error_cause(why)), port_of(server), port_of(server));
    server->events->failed(server->context, id, &told);
}

static void on_warn(void *context, const char *text) {
    struct boxed_http *server = context;
    server->events->warn(server->context, text);
}

static void on_changed(void *context) {
    struct boxed_http *server = context;
    server->events->changed(server->context);
}

struct boxed_http *boxed_http_open(struct managed_box *managed, const struct remote_events *events,
                                   void *context, struct error *err) {
    static const struct remote_events own_events = {
        .message = on_message, .failed = on_failed, .warn = on_warn, .changed = on_changed};
    const struct server_http *http = &managed->prepared.spec->server_http;
    AUTO_FREE char *url = text_format("http://127.0.0.1:%u%s", http->port, http->path);
    struct boxed_http *server = NEW(struct boxed_http);
    server->managed = managed;
    server->events = events;
    server->context = context;
    server->remote = remote_open(&(struct remote_options){.loop = &managed->front->loop,
                                                          .url = url,
                                                          .open_socket = open_socket,
                                                          .events = &own_events,
                                                          .context = server},
                                 err);
    if (server->remote == NULL) {
        free(server);
        return NULL;
    }
    uv_timer_init(&managed->front->loop, &server->timer);
    uv_timer_init(&managed->front->loop, &server->failure_timer);
    server->timer.data = server->failure_timer.data = server;
    uv_timer_start(&server->timer, look_for_port, 0, LOOK_INTERVAL_MS);
    return server;
}

static void on_timers_closed(uv_handle_t *timer) {
    struct boxed_http *server = timer->data;
    free(server->failures);
    free(server);
}

static void on_timer_closed(uv_handle_t *timer) {
    uv_close((uv_handle_t *)&((struct boxed_http *)timer->data)->failure_timer, on_timers_closed);
}

void boxed_http_close(struct boxed_http *server) {
    if (server == NULL)
        return;
    remote_read_rest(server->remote);
    remote_close(server->remote, false);
    uv_timer_stop(&server->failure_timer);
    for (size_t i = 0; i < server->waiting_count; i++)
        fd_close(&server->waiting[i]);
    uv_close((uv_handle_t *)&server->timer, on_timer_closed);
}
