#include "remote/listener.h"

#include "base/clock.h"
#include "base/lines.h"
#include "base/text.h"
#include "remote/attempts.h"
#include "remote/exchange.h"
#include "remote/inbound.h"

#define ENDPOINT_LIMIT_MS 15000

static bool is_streamable(const struct remote *remote) {
    return remote->transport == TRANSPORT_STREAMABLE;
}

static struct exchange *first_waiting(const struct remote *remote) {
    struct exchange *exchange = remote->exchanges;
    while (exchange != NULL && exchange->state != EXCHANGE_WAITING)
        exchange = exchange->next;
    return exchange;
}

bool listener_is_wanted(const struct remote *remote) {
    const struct listener *listener = &remote->listener;
    if (listener->attempts.transfer != NULL)
        return false;
    if (!is_streamable(remote))
        return first_waiting(remote) != NULL;
    return remote->session.state == SESSION_OPEN && !listener->is_off &&
           !listener->is_waiting_for_login;
}

void listener_free(struct listener *listener) {
    attempts_free(&listener->attempts);
    url_free(&listener->endpoint);
    *listener = (struct listener){0};
}

/* The older transport. */

/* `why` is NULL if all that we have learnt is that the server does not speak it. */
static void give_up_on_sse(struct remote *remote, const struct error *why) {
    struct exchange *opening = first_waiting(remote);
    remote->transport = TRANSPORT_STREAMABLE;
    if (opening == NULL || opening->refused_with == 0)
        return;
    if (why != NULL)
        state_fail(opening, why);
    else
        exchange_give_up_on_sse(opening);
}

/* Fails what depends on the stream. If we were only trying this transport, the client hears the
 * server's refusal of `initialize` instead of `why`, unless `is_better_reason`. */
static void end_sse(struct remote *remote, const struct error *why, bool is_better_reason) {
    bool had_begun = remote->listener.endpoint.text != NULL;
    struct error failure = *why;
    listener_free(&remote->listener);
    state_lose_session(remote, remote->session.number);
    if (remote->transport == TRANSPORT_TRYING_SSE) {
        give_up_on_sse(remote, is_better_reason ? &failure : NULL);
    } else if (had_begun) {
        error_format_fix(&failure, "check what was done, and ask again");
        state_fail_all(remote, EXCHANGE_ACTIVE, &failure);
        state_fail_all(remote, EXCHANGE_ACCEPTED, &failure);
    } else {
        state_fail_all(remote, EXCHANGE_WAITING, &failure);
    }
}

/* The user's headers and the token go to the endpoint, so it may not lie anywhere else. */
static int take_endpoint(struct remote *remote, struct span text, struct error *err) {
    struct url *endpoint = &remote->listener.endpoint;
    if (url_parse(text_trim(text), &remote->url, endpoint, err) < 0)
        return error_wrap(err, "the server names an endpoint that cannot be used");
    if (!url_same_origin(endpoint, &remote->url)) {
        error_format(err, "refusing the endpoint that %s names, which is at another origin, %s",
                     remote->url.origin, endpoint->origin);
        url_free(endpoint);
        return -1;
    }
    remote->transport = TRANSPORT_SSE;
    state_changed(remote);
    return 0;
}

/* Streamable HTTP. */

static void retry_later(struct remote *remote) {
    attempts_retry_later(&remote->listener.attempts);
    state_changed(remote);
}

/* A server that has no such stream should say 405, but many say 404 or 400. */
static void take_refusal(struct remote *remote, int status) {
    struct listener *listener = &remote->listener;
    transfer_close(&listener->attempts.transfer);
    if (status >= 500 || status == 409 || status == 429 || status == 408) {
        retry_later(remote); /* 409: it has yet to notice that the last stream broke */
    } else if (status == 401 && listener->has_worked) {
        listener->is_waiting_for_login = true;
        listener->attempts.was_refused = false;
    } else if ((status == 404 || status == 400) && listener->has_worked) {
        listener->is_off = true;
        state_lose_session(remote, listener->attempts.session);
    } else {
        listener->is_off = true;
    }
}

/* The transfer's events. */

static void on_head(void *context) {
    struct remote *remote = context;
    struct attempts *attempts = &remote->listener.attempts;
    int status = transfer_status(attempts->transfer);
    struct error why;
    /* A redirect of a stream that is optional must not change where messages go. */
    enum detour detour = is_streamable(remote) && transfer_is_redirect(attempts->transfer)
                             ? DETOUR_NONE
                             : attempts_take_detour(remote, attempts, &remote->url, &why);
    state_changed(remote);
    if (detour == DETOUR_SEND_AGAIN) {
        transfer_close(&attempts->transfer);
    } else if (attempts_has_stream(attempts)) {
        remote->listener.has_worked = true;
    } else if (is_streamable(remote)) {
        take_refusal(remote, status);
    } else {
        if (detour == DETOUR_NONE)
            error_format(&why, "%s answered HTTP %d, with no event stream", remote->url.origin,
                         status);
        end_sse(remote, &why, detour == DETOUR_FAILED);
    }
}

static int take_events(struct remote *remote, struct span bytes, struct error *err) {
    struct listener *listener = &remote->listener;
    struct sse *events = &listener->attempts.events;
    enum sse_result result;
    while ((result = sse_next(events, &bytes)) == SSE_EVENT) {
        bool awaits_endpoint = !is_streamable(remote) && listener->endpoint.text == NULL;
        if (awaits_endpoint && sse_is_type(events, "endpoint") &&
            take_endpoint(remote, buf_view(&events->data), err) < 0)
            return -1;
        if (sse_is_type(events, "message"))
            inbound_take_json(remote, NULL, &events->data);
    }
    return result == SSE_TOO_LONG ? inbound_refuse_size(err) : 0;
}

static void on_data(void *context, struct span bytes) {
    struct remote *remote = context;
    struct error why;
    if (take_events(remote, bytes, &why) == 0)
        return;
    if (!is_streamable(remote)) {
        end_sse(remote, &why, true);
        return;
    }
    state_warn(remote, "%s", why.text);
    sse_free(&remote->listener.attempts.events); /* resuming would bring that message again */
    retry_later(remote);
}

static void on_ended(void *context, const struct error *failure) {
    struct remote *remote = context;
    struct error why;
    error_format(&why, "%s ended its event stream", remote->url.origin);
    if (is_streamable(remote))
        retry_later(remote);
    else
        end_sse(remote, failure != NULL ? failure : &why, false);
}

void listener_start(struct remote *remote) {
    static const struct transfer_events events = {
        .head = on_head, .data = on_data, .ended = on_ended};
    struct listener *listener = &remote->listener;
    AUTO_BUF struct buf headers = {.secret = true};
    struct error why;
    listener->attempts.token.secret = true;
    listener->attempts.events.max_bytes = MESSAGE_MAX_BYTES;
    attempts_put_stream_headers(remote, &listener->attempts, &headers);
    struct transfer_request request = {
        .method = "GET", .url = &remote->url, .headers = buf_view(&headers)};
    if (attempts_start(remote, &listener->attempts, request, &events, remote, &why) < 0)
        on_ended(remote, &why);
}

void listener_check(struct remote *remote) {
    struct listener *listener = &remote->listener;
    struct error why;
    if (listener->attempts.started_at == 0)
        return;
    if (is_streamable(remote)) {
        if (listener->attempts.session != remote->session.number)
            listener_free(listener);
    } else if (listener->endpoint.text == NULL) {
        error_format(&why, "%s has named no endpoint within %d s", remote->url.origin,
                     ENDPOINT_LIMIT_MS / 1000);
        if (listener->attempts.transfer != NULL &&
            clock_ms() - listener->attempts.started_at > ENDPOINT_LIMIT_MS)
            end_sse(remote, &why, false);
    } else if (remote->session.state == SESSION_LOST) {
        error_format(&why, "the server ended the session before it answered");
        end_sse(remote, &why, false);
    }
}

static bool has_open_requests(const struct remote *remote) {
    for (struct exchange *exchange = remote->exchanges; exchange != NULL; exchange = exchange->next)
        if (exchange->state == EXCHANGE_ACTIVE || exchange->state == EXCHANGE_ACCEPTED)
            return true;
    return false;
}

/* The older transport cannot resume, so its session is renewed, unless that would lose an answer.
 */
void listener_reconnect(struct remote *remote) {
    struct attempts *attempts = &remote->listener.attempts;
    if (is_streamable(remote)) {
        transfer_close(&attempts->transfer);
        attempts->failures = 0;
        attempts->due_at = 0;
    } else if (!has_open_requests(remote)) {
        state_lose_session(remote, remote->session.number);
    }
}
