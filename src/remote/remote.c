/* Decides what is sent when. Every event ends in `advance`, by way of a timer. */
#include "remote/remote.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/lines.h"
#include "os/platform.h"
#include "os/timestamp.h"
#include "remote/attempts.h"
#include "remote/exchange.h"
#include "remote/listener.h"

#define ACTIVE_MAX 100 /* requests at a time; each may need a descriptor, and macOS gives 256 */
#define ACTIVE_MAX_BYTES MESSAGE_MAX_BYTES
#define LOOK_EVERY_MS 5000
#define SLEEP_LEAST_MS 15000   /* a gap between two looks that means we slept */
#define RENEWAL_EVERY_MS 30000 /* where no request waits for it */
#define RENEWALS_MAX 2
#define DELETE_LIMIT_S 1

/* Other ends give up on a connection while a laptop sleeps, and nothing tells us. */
static void notice_sleep(struct remote *remote) {
    int64_t now = timestamp_now_ms();
    bool has_slept = now - remote->awake_at > SLEEP_LEAST_MS;
    remote->awake_at = now;
    if (!has_slept || remote->options.open_socket != NULL)
        return;
    transfers_distrust_connections(remote->transfers);
    listener_reconnect(remote);
    for (struct exchange *exchange = remote->exchanges; exchange != NULL; exchange = exchange->next)
        exchange_reconnect(exchange);
}

/* A notification or a response means nothing in a later session than its own. */
static bool is_out_of_date(const struct exchange *exchange) {
    const struct session *session = &exchange->remote->session;
    return exchange->state == EXCHANGE_WAITING && exchange->message->kind != MCP_REQUEST &&
           session->state == SESSION_LOST;
}

static void free_finished(struct remote *remote) {
    bool follows_opening = false; /* so it belongs to the next session */
    remote->last = NULL;
    for (struct exchange **link = &remote->exchanges; *link != NULL;) {
        struct exchange *exchange = *link;
        if (exchange->state != EXCHANGE_DONE && (follows_opening || !is_out_of_date(exchange))) {
            follows_opening |= exchange->message->method == MCP_INITIALIZE;
            remote->last = exchange;
            link = &exchange->next;
            continue;
        }
        if (exchange->message->method == MCP_INITIALIZED &&
            remote->session.state == SESSION_OPENING)
            remote->session.state = SESSION_OPEN;
        *link = exchange->next;
        exchange_free(exchange);
    }
}

static bool needs_renewal(const struct remote *remote) {
    if (remote->session.state != SESSION_LOST)
        return false;
    bool is_needed = session_has_subscriptions(&remote->session) &&
                     clock_ms() - remote->renewed_at > RENEWAL_EVERY_MS;
    for (struct exchange *exchange = remote->exchanges; exchange != NULL;
         exchange = exchange->next) {
        if (exchange->message->method == MCP_INITIALIZE)
            return false;
        is_needed |= exchange->state == EXCHANGE_WAITING && !exchange->is_modern;
    }
    return is_needed;
}

/* Counts a renewal against each waiting request. If one has waited for too many, as it would behind
 * a load balancer that ignores sessions, all of them fail and this returns false. */
static bool count_renewal(struct remote *remote) {
    bool may_renew = true;
    struct error why;
    for (struct exchange *exchange = remote->exchanges; exchange != NULL; exchange = exchange->next)
        if (exchange->state == EXCHANGE_WAITING && ++exchange->renewals > RENEWALS_MAX)
            may_renew = false;
    error_format(&why, "%s forgets each session as soon as it has begun", remote->url.origin);
    if (!may_renew)
        state_fail_all(remote, EXCHANGE_WAITING, &why);
    return may_renew;
}

/* Each goes to the head of the list, so the last is added first. */
static void renew_session(struct remote *remote) {
    struct session *session = &remote->session;
    for (size_t i = 0; i < session->setting_count; i++)
        state_add_own(remote, session->settings[i]->method, session->settings[i]->params);
    state_add_own(remote, MCP_INITIALIZED, SPAN_NONE);
    state_add_own(remote, MCP_INITIALIZE, session->opening->params);
    session_begin(session);
    remote->renewed_at = clock_ms();
}

/* False while a token is being renewed. */
static bool get_token(struct remote *remote) {
    const struct remote_auth *auth = &remote->options.auth;
    AUTO_BUF struct buf token = {.secret = true};
    if (auth->get_token != NULL && !auth->get_token(auth->self, &token))
        return false;
    buf_clear(&remote->token);
    buf_add_span(&remote->token, buf_view(&token));
    return true;
}

/* Requests that are sent side by side may arrive in any order. Nothing may overtake these. */
static bool holds_up_others(const struct exchange *exchange) {
    enum mcp_method method = exchange->message->method;
    return exchange->state != EXCHANGE_DONE &&
           (exchange->is_own || method == MCP_INITIALIZE || method == MCP_INITIALIZED);
}

/* What is known while the list is walked. */
struct turn {
    int64_t now;
    int64_t next_at;
    size_t active;
    size_t active_bytes;
    bool is_held_up;
};

static bool is_due(struct turn *turn, const struct attempts *attempts) {
    if (attempts->due_at > turn->now && attempts->due_at < turn->next_at)
        turn->next_at = attempts->due_at;
    return attempts->due_at <= turn->now;
}

/* An open request may be waiting for a response or a cancellation, so those never wait for room. */
static bool may_start(struct turn *turn, const struct exchange *exchange) {
    const struct remote *remote = exchange->remote;
    enum mcp_kind kind = exchange->message->kind;
    if (remote->transport != TRANSPORT_STREAMABLE && remote->listener.endpoint.text == NULL)
        return false;
    if (turn->is_held_up && kind != MCP_RESPONSE)
        return false;
    bool has_room = kind == MCP_REQUEST && !exchange->is_own
                        ? turn->active < ACTIVE_MAX && turn->active_bytes < ACTIVE_MAX_BYTES
                        : turn->active < (size_t)2 * ACTIVE_MAX;
    return has_room && is_due(turn, &exchange->attempts);
}

static void count_if_active(struct turn *turn, const struct exchange *exchange) {
    if (exchange->state != EXCHANGE_ACTIVE)
        return;
    turn->active++;
    turn->active_bytes += exchange->message->line.len;
}

static void start_exchanges(struct remote *remote, struct turn *turn) {
    for (struct exchange *exchange = remote->exchanges; exchange != NULL; exchange = exchange->next)
        count_if_active(turn, exchange);
    remote->backlog = 0;
    for (struct exchange *exchange = remote->exchanges; exchange != NULL;
         exchange = exchange->next) {
        if (exchange->state == EXCHANGE_WAITING && may_start(turn, exchange) && get_token(remote)) {
            exchange_start(exchange);
            count_if_active(turn, exchange);
        }
        if (exchange->state == EXCHANGE_WAITING && exchange->attempts.due_at == 0)
            remote->backlog += exchange->message->line.len;
        turn->is_held_up |= holds_up_others(exchange);
    }
}

static void advance(uv_timer_t *timer) {
    struct remote *remote = timer->data;
    struct turn turn = {.now = clock_ms(), .next_at = clock_ms() + LOOK_EVERY_MS};
    notice_sleep(remote);
    listener_check(remote);
    free_finished(remote);
    if (needs_renewal(remote) && count_renewal(remote))
        renew_session(remote);
    if (listener_is_wanted(remote) && is_due(&turn, &remote->listener.attempts) &&
        get_token(remote))
        listener_start(remote);
    start_exchanges(remote, &turn);
    if (!uv_is_active((uv_handle_t *)timer))
        uv_timer_start(timer, advance, (uint64_t)(turn.next_at - turn.now), 0);
    remote->options.events->changed(remote->options.context);
}

static int prepare(struct remote *remote, const struct remote_options *options, struct error *err) {
    uint64_t random;
    if (url_parse(span_of(options->url), NULL, &remote->url, err) < 0)
        return error_wrap(err, "the server's URL");
    if (platform_random(&random, sizeof random, err) < 0)
        return -1;
    snprintf(remote->own_id_prefix, sizeof remote->own_id_prefix, "mcp-box-%llx-",
             (unsigned long long)random);
    struct route route = {
        .zones = ZONE_ANY, .open_socket = options->open_socket, .context = options->context};
    remote->transfers = transfers_open(options->loop, &route, err);
    return remote->transfers != NULL ? 0 : -1;
}

struct remote *remote_open(const struct remote_options *options, struct error *err) {
    struct remote *remote = NEW(struct remote);
    if (prepare(remote, options, err) < 0) {
        url_free(&remote->url);
        free(remote);
        return NULL;
    }
    remote->options = *options;
    remote->headers.secret = remote->token.secret = remote->given_url.secret = true;
    buf_add_str(&remote->given_url, options->url);
    buf_add_span(&remote->headers, options->headers);
    remote->advance = advance;
    remote->awake_at = timestamp_now_ms();
    uv_timer_init(options->loop, &remote->timer);
    remote->timer.data = remote;
    return remote;
}

/* Ends the cancelled request. False if the server need not be sent the cancellation, as in the
 * modern era, where closing the stream is what cancels. */
static bool take_cancellation(struct remote *remote, struct span id) {
    struct exchange *request = state_find_request(remote, id);
    if (request == NULL || request->message->method == MCP_INITIALIZE)
        return false;
    bool was_sent = request->state != EXCHANGE_WAITING || request->is_resuming;
    transfer_close(&request->attempts.transfer);
    state_finish(request);
    return was_sent && !request->is_modern;
}

void remote_send(struct remote *remote, const struct mcp_message *message) {
    bool is_cancellation = message->kind == MCP_NOTIFICATION && message->method == MCP_CANCELLED;
    if (is_cancellation && !take_cancellation(remote, mcp_cancelled_id(message)))
        return;
    struct exchange *exchange = state_new_exchange(remote, message);
    if (remote->last != NULL)
        remote->last->next = exchange;
    else
        remote->exchanges = exchange;
    remote->last = exchange;
    remote->backlog += message->line.len;
    state_changed(remote);
}

size_t remote_backlog(const struct remote *remote) {
    return remote->backlog;
}

bool remote_is_sending(const struct remote *remote) {
    for (struct exchange *exchange = remote->exchanges; exchange != NULL; exchange = exchange->next)
        if (exchange->state != EXCHANGE_DONE && exchange->message->kind != MCP_REQUEST)
            return true;
    return false;
}

void remote_set_reading(struct remote *remote, bool reading) {
    transfers_set_reading(remote->transfers, reading);
}

void remote_read_rest(struct remote *remote) {
    transfers_read_rest(remote->transfers);
}

void remote_wake(struct remote *remote) {
    state_changed(remote);
}

/* Closing. */

static void on_closed(uv_handle_t *timer) {
    struct remote *remote = timer->data;
    url_free(&remote->url);
    buf_free(&remote->given_url);
    buf_free(&remote->headers);
    buf_free(&remote->token);
    session_free(&remote->session);
    mirror_free(&remote->mirror);
    mcp_reader_free(&remote->reader);
    free(remote);
}

static void on_delete_ended(void *context, const struct error *failure) {
    (void)failure; /* the session will expire */
    struct remote *remote = context;
    listener_free(&remote->listener);
    transfers_close(remote->transfers);
    uv_close((uv_handle_t *)&remote->timer, on_closed);
}

static void on_delete_data(void *context, struct span bytes) {
    (void)context, (void)bytes;
}

/* The listener has no more use for its `attempts`, so they carry the DELETE. */
static bool delete_session(struct remote *remote) {
    static const struct transfer_events events = {.data = on_delete_data, .ended = on_delete_ended};
    AUTO_BUF struct buf headers = {.secret = true};
    if (remote->session.id.len == 0 || remote->session.state == SESSION_LOST)
        return false;
    session_put_headers(&remote->session, &headers);
    struct transfer_request request = {.method = "DELETE",
                                       .url = &remote->url,
                                       .headers = buf_view(&headers),
                                       .limit_s = DELETE_LIMIT_S};
    remote->listener.attempts.token.secret = true;
    transfers_set_reading(remote->transfers, true);
    return attempts_start(remote, &remote->listener.attempts, request, &events, remote, NULL) == 0;
}

void remote_close(struct remote *remote, bool ends_session) {
    if (remote == NULL)
        return;
    remote->is_closing = true;
    uv_timer_stop(&remote->timer);
    for (struct exchange *exchange; (exchange = remote->exchanges) != NULL; exchange_free(exchange))
        remote->exchanges = exchange->next;
    listener_free(&remote->listener);
    if (!ends_session || !delete_session(remote))
        on_delete_ended(remote, NULL);
}
