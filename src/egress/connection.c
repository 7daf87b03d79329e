#include "egress/connection.h"

#include <stdio.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "egress/brokered.h"
#include "egress/dial.h"
#include "egress/hello.h"
#include "os/settings.h"

#define HELLO_LIMIT_MS 60000
/* A client that has gone looks like one that has only finished sending, so a silent peer is given
 * up on in the end. */
#define HALF_CLOSED_LIMIT_MS 300000
#define DESCRIPTORS_WANTED 4096

struct connection {
    struct egress *egress;
    uint16_t id;
    enum address_scope scope;
    struct attempt attempt;
    int64_t started_ms;
    uv_timer_t timer;

    struct buf early; /* what the box sent before there was a peer; at most a window */
    bool awaits_hello;
    enum unlisted_verdict unlisted; /* UNLISTED_REFUSED too if the spec lists the host */
    struct dial *dial;
    struct stream *peer;
    struct brokered brokered;

    bool box_ended; /* it sends no more */
    bool peer_ended;
    int write_failure; /* an errno; a failed write uses up the reset that a read would have shown */
    bool box_closed;   /* its FRAME_CLOSE has come */
    bool finished;     /* it has been reported, and our FRAME_CLOSE sent */
};

void connection_blame_rules(const struct spec *spec, struct attempt *attempt,
                            struct host_rule wanted) {
    AUTO_BUF struct buf text = {0};
    attempt->is_refusal = true;
    attempt->is_telemetry = rules_is_telemetry(spec, attempt->name);
    attempt->rule = wanted;
    rules_explain(spec, &attempt->rule, &text);
    snprintf(attempt->trouble, sizeof attempt->trouble, "%s", buf_str(&text));
}

size_t connection_ports(const struct egress *egress, const char *name, bool may_ask,
                        uint16_t ports[ANSWER_PORTS_MAX]) {
    size_t count = rules_ports(egress->spec, name, ports);
    if (egress->unlisted.add_ports != NULL)
        egress->unlisted.add_ports(egress->unlisted.context, name, may_ask, ports, &count);
    return count;
}

static void blame_fake_ip(struct attempt *attempt) {
    attempt->is_refusal = true;
    attempt->rule = rules_suggest(attempt->name, attempt->port, true);
    snprintf(attempt->trouble, sizeof attempt->trouble,
             "its address is in 198.18.0.0/15, which is not public; behind a proxy in fake-IP mode "
             "(Clash, Surge, sing-box) set %s=1, or else add --allow-private-host %s:%u",
             setting_name(SETTING_TRUST_FAKE_IP), attempt->name, attempt->port);
}

static void end_and_report(struct connection *connection) {
    connection->finished = true;
    uv_timer_stop(&connection->timer);
    dial_cancel(connection->dial);
    stream_close(connection->peer);
    connection->dial = NULL;
    connection->peer = NULL;
    buf_free(&connection->early);
    connection->attempt.ms = (uint64_t)(clock_ms() - connection->started_ms);
    connection->egress->report(connection->egress->context, &connection->attempt);
}

static void on_timer_closed(uv_handle_t *timer) {
    free(timer->data);
}

void connection_drop(struct connection *connection) {
    struct egress *egress = connection->egress;
    if (!connection->finished)
        end_and_report(connection);
    channel_bind(egress->channel, connection->id, 0, NULL, NULL);
    egress->connections[connection->id - STREAM_FIRST_CONNECTION] = NULL;
    broker_session_free(connection->brokered.session);
    uv_close((uv_handle_t *)&connection->timer, on_timer_closed);
}

/* Closes our side. The stream stays bound until the box closes it too, as its data may be on the
 * way. */
static void finish(struct connection *connection) {
    if (!connection->finished) {
        end_and_report(connection);
        channel_discard(connection->egress->channel, connection->id);
        channel_send_number(connection->egress->channel, FRAME_CLOSE, connection->id, CLOSE_RESET);
    }
    if (connection->box_closed)
        connection_drop(connection);
}

PRINTF_LIKE(3, 4)
static void give_up(struct connection *connection, bool is_refusal, const char *format, ...) {
    struct attempt *attempt = &connection->attempt;
    va_list args;
    va_start(args, format);
    vsnprintf(attempt->trouble, sizeof attempt->trouble, format, args);
    va_end(args);
    attempt->is_refusal = is_refusal;
    if (is_refusal)
        attempt->rule = (struct host_rule){0};
    finish(connection);
}

static void on_timeout(uv_timer_t *timer) {
    give_up(timer->data, false, "nothing was sent for too long");
}

/* Reads from each side only while the other keeps up, and passes on the end of the box's bytes. */
static void update_flow(struct connection *connection) {
    struct channel *channel = connection->egress->channel;
    if (connection->peer == NULL)
        return;
    const struct broker_session *session = connection->brokered.session;
    bool is_behind =
        session != NULL && broker_session_is_behind(session) && !connection->box_closed;
    stream_set_reading(connection->peer,
                       !connection->peer_ended && channel_backlog(channel, connection->id) == 0);
    if (connection->box_ended)
        uv_timer_start(&connection->timer, on_timeout, HALF_CLOSED_LIMIT_MS, 0);
    if (stream_backlog(connection->peer) > 0 || is_behind)
        return;
    if (connection->box_closed) {
        finish(connection);
    } else if (connection->box_ended) {
        (void)shutdown(stream_fd(connection->peer), SHUT_WR);
    } else {
        channel_consumed(channel, connection->id);
    }
}

static void on_drained(void *context) {
    update_flow(context);
}

/* A write to the peer has failed. The connection stays until what the peer sent has been read. */
static void on_peer_broken(void *context, int cause) {
    struct connection *connection = context;
    connection->write_failure = cause;
    if (connection->peer_ended)
        give_up(connection, false, "%s", strerror(cause));
    else
        update_flow(connection);
}

/* Sends what the broker has written for each side. Nothing else reaches either of them. */
static void pass_on_brokered(struct connection *connection) {
    struct channel *channel = connection->egress->channel;
    AUTO_BUF struct buf to_box = {0};
    AUTO_BUF struct buf to_origin = {.secret = true};
    enum conversation_state state =
        broker_session_take_output(connection->brokered.session, &to_box, &to_origin);
    if (to_origin.len > 0)
        stream_write(connection->peer, buf_view(&to_origin), SPAN_NONE);
    if (to_box.len > 0)
        channel_write(channel, connection->id, buf_view(&to_box), SPAN_NONE);
    if (state == CONVERSATION_BROKEN) {
        give_up(connection, false, "the reply was cut short");
        return;
    }
    if (state == CONVERSATION_ENDED && !connection->peer_ended) {
        connection->peer_ended = true;
        channel_write_eof(channel, connection->id);
    }
    update_flow(connection);
}

static void resume_brokered(struct egress *egress) {
    for (size_t i = 0; i < CONNECTION_STREAMS; i++) {
        struct connection *connection = egress->connections[i];
        if (connection == NULL || connection->peer == NULL || connection->brokered.session == NULL)
            continue;
        broker_session_from_box(connection->brokered.session, SPAN_NONE);
        pass_on_brokered(connection);
    }
}

static void on_peer_data(void *context, struct span bytes) {
    struct connection *connection = context;
    connection->attempt.received += bytes.len;
    if (connection->brokered.session != NULL) {
        broker_session_from_origin(connection->brokered.session, bytes);
        pass_on_brokered(connection);
        return;
    }
    channel_write(connection->egress->channel, connection->id, bytes, SPAN_NONE);
    update_flow(connection);
}

static void on_peer_ended(void *context, int cause) {
    struct connection *connection = context;
    if (connection->brokered.session != NULL && cause == 0) {
        broker_session_origin_ended(connection->brokered.session);
        pass_on_brokered(connection);
        return;
    }
    connection->peer_ended = true;
    if (cause != 0 || connection->write_failure != 0)
        give_up(connection, false, "%s", strerror(cause != 0 ? cause : connection->write_failure));
    else
        channel_write_eof(connection->egress->channel, connection->id);
}

static void send_to_peer(struct connection *connection, struct span bytes) {
    connection->attempt.sent += bytes.len;
    if (connection->brokered.session != NULL) {
        broker_session_from_box(connection->brokered.session, bytes);
        if (connection->box_ended)
            broker_session_box_ended(connection->brokered.session);
        pass_on_brokered(connection);
        return;
    }
    stream_write(connection->peer, bytes, SPAN_NONE);
    update_flow(connection);
}

static const struct stream_events peer_events = {
    .data = on_peer_data, .ended = on_peer_ended, .drained = on_drained, .broken = on_peer_broken};

static void on_dialled(void *context, const struct dial_result *result) {
    struct connection *connection = context;
    struct attempt *attempt = &connection->attempt;
    struct error err = result->failure;
    connection->dial = NULL;
    memcpy(attempt->address, result->address, sizeof attempt->address);
    attempt->used_proxy = result->used_proxy;
    if (result->fd >= 0)
        connection->peer =
            stream_open(connection->egress->loop, result->fd, &peer_events, connection, &err);
    if (connection->peer != NULL) {
        AUTO_BUF struct buf early = connection->early;
        connection->early = (struct buf){0};
        brokered_open(&connection->brokered, connection->egress, attempt, connection->scope);
        stream_set_secret(connection->peer, connection->brokered.session != NULL);
        connection->egress->resume = resume_brokered;
        send_to_peer(connection, buf_view(&early));
    } else if (result->refused == ADDRESS_PRIVATE) {
        connection_blame_rules(connection->egress->spec, attempt,
                               rules_suggest(attempt->name, attempt->port, true));
        finish(connection);
    } else if (result->refused == ADDRESS_FAKE_IP) {
        blame_fake_ip(attempt);
        finish(connection);
    } else if (result->refused == ADDRESS_FORBIDDEN) {
        give_up(connection, true, "its address is link-local or reserved, which no flag allows");
    } else {
        give_up(connection, false, "%s", err.text);
    }
}

static void dial(struct connection *connection) {
    struct error err;
    connection->awaits_hello = false;
    uv_timer_stop(&connection->timer);
    struct attempt beginning = connection->attempt;
    beginning.is_beginning = true;
    connection->egress->report(connection->egress->context, &beginning);
    connection->dial =
        dial_start(connection->egress->loop, connection->attempt.name, connection->attempt.port,
                   connection->scope, on_dialled, connection, &err);
    if (connection->dial == NULL)
        give_up(connection, false, "%s", err.text);
}

/* Many sites share an address, and the name in the TLS hello chooses among them. So that name has
 * to be the one that the rules allowed. */
static void check_hello(struct connection *connection) {
    char name[HOST_NAME_BYTES];
    enum hello hello = hello_read(buf_view(&connection->early), name);
    if (hello == HELLO_UNUSABLE)
        give_up(
            connection, true,
            "port 443 is only for TLS that names this host; allow another port for anything else");
    else if (hello == HELLO_NAMED && strcmp(name, connection->attempt.name) != 0)
        give_up(connection, true, "its TLS hello names %s; connect to that name, if it is allowed",
                name);
    else if (hello == HELLO_NAMED)
        dial(connection);
    else if (connection->box_ended)
        give_up(connection, false, "the box hung up before its TLS hello");
}

static void on_box_data(void *context, struct span bytes) {
    struct connection *connection = context;
    if (connection->finished)
        return;
    if (connection->peer != NULL) {
        send_to_peer(connection, bytes);
        return;
    }
    buf_add_span(&connection->early, bytes);
    if (connection->awaits_hello)
        check_hello(connection);
}

static void on_box_eof(void *context) {
    struct connection *connection = context;
    connection->box_ended = true;
    if (connection->awaits_hello && !connection->finished)
        check_hello(connection);
    else if (connection->brokered.session != NULL && !connection->finished)
        send_to_peer(connection, SPAN_NONE);
    else
        update_flow(connection);
}

/* A connection holds several descriptors, and macOS starts a process with a limit of 256. */
static void raise_descriptor_limit(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || limit.rlim_cur >= DESCRIPTORS_WANTED)
        return;
    limit.rlim_cur = limit.rlim_max < DESCRIPTORS_WANTED ? limit.rlim_max : DESCRIPTORS_WANTED;
    (void)setrlimit(RLIMIT_NOFILE, &limit);
}

static struct connection *connection_new(struct egress *egress, uint16_t id, uint16_t port) {
    static const struct channel_stream_events events = {
        .data = on_box_data, .eof = on_box_eof, .drained = on_drained};
    struct connection *connection = NEW(struct connection);
    *connection = (struct connection){
        .egress = egress, .id = id, .started_ms = clock_ms(), .attempt.port = port};
    raise_descriptor_limit();
    uv_timer_init(egress->loop, &connection->timer);
    connection->timer.data = connection;
    egress->connections[id - STREAM_FIRST_CONNECTION] = connection;
    channel_bind(egress->channel, id, CONNECTION_WINDOW_BYTES, &events, connection);
    return connection;
}

void connection_open_inbound(struct egress *egress, uint16_t id, int fd, uint16_t port) {
    struct connection *connection = connection_new(egress, id, port);
    connection->attempt.is_inbound = true;
    snprintf(connection->attempt.name, sizeof connection->attempt.name, HOST_LOCALHOST);
    connection->peer = memory_check(stream_open(egress->loop, fd, &peer_events, connection, NULL));
    channel_send_number(egress->channel, FRAME_DIAL, id, port);
    update_flow(connection);
}

static void begin(struct connection *connection) {
    connection->awaits_hello = rules_need_hello(connection->attempt.name, connection->attempt.port);
    if (connection->awaits_hello) {
        uv_timer_start(&connection->timer, on_timeout, HELLO_LIMIT_MS, 0);
        check_hello(connection); /* it may have come while the connection waited */
    } else {
        dial(connection);
    }
}

/* One that waits is a refusal so far, in case the box gives up on it. */
static void judge_unlisted(struct connection *connection, enum unlisted_stage stage) {
    const struct unlisted_hosts *unlisted = &connection->egress->unlisted;
    struct attempt *attempt = &connection->attempt;
    if (stage == UNLISTED_IS_NEW)
        connection_blame_rules(connection->egress->spec, attempt, attempt->rule);
    if (unlisted->judge != NULL)
        connection->unlisted = unlisted->judge(unlisted->context, attempt, stage);
    if (connection->unlisted == UNLISTED_REFUSED) {
        finish(connection);
    } else if (connection->unlisted != UNLISTED_WAITS && stage != UNLISTED_IS_OPEN) {
        attempt->is_refusal = attempt->is_telemetry = false;
        attempt->trouble[0] = '\0';
        connection->scope = ADDRESS_SCOPE_PUBLIC;
        begin(connection);
    }
}

void connection_review(struct connection *connection) {
    if (connection->finished)
        return;
    if (connection->unlisted == UNLISTED_WAITS)
        judge_unlisted(connection, UNLISTED_IS_WAITING);
    else if (connection->unlisted == UNLISTED_ALLOWED)
        judge_unlisted(connection, UNLISTED_IS_OPEN);
}

void connection_open(struct egress *egress, uint16_t id, const char *name, uint16_t port) {
    struct connection *connection = connection_new(egress, id, port);
    struct attempt *attempt = &connection->attempt;
    connection->scope = rules_judge(egress->spec, name, port);
    snprintf(attempt->name, sizeof attempt->name, "%s", name);
    attempt->rule = rules_suggest(name, port, connection->scope == ADDRESS_SCOPE_PRIVATE);
    if (connection->scope == ADDRESS_SCOPE_NONE)
        judge_unlisted(connection, UNLISTED_IS_NEW);
    else
        begin(connection);
}

int connection_take_close(struct connection *connection, uint32_t cause, struct error *err) {
    if (connection->box_closed)
        return error_set(err, "it closed a connection twice");
    connection->box_closed = connection->box_ended = true;
    if (cause == CLOSE_REFUSED && connection->attempt.is_inbound) {
        connection->attempt.found_no_listener = true;
        snprintf(connection->attempt.trouble, sizeof connection->attempt.trouble,
                 "nothing listens there");
    }
    if (connection->brokered.session != NULL && !connection->finished)
        broker_session_box_ended(connection->brokered.session);
    if (cause != CLOSE_ORDERLY || connection->peer == NULL)
        finish(connection);
    else
        update_flow(connection);
    return 0;
}
