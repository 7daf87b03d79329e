#include "remote/attempts.h"

#include "base/clock.h"
#include "http/head.h"

#define REDIRECTS_MAX 5
#define RETRY_LEAST_MS 50
#define RETRY_FIRST_MS 500
#define RETRY_DOUBLINGS_MAX 6
#define RETRY_ASKED_MAX_MS 600000
#define STEADY_MS 5000 /* a stream that has lasted this long did not fail */

int attempts_start(struct remote *remote, struct attempts *attempts,
                   struct transfer_request request, const struct transfer_events *events,
                   void *context, struct error *err) {
    AUTO_BUF struct buf headers = {.secret = true};
    buf_add_span(&headers, request.headers);
    buf_add_span(&headers, buf_view(&remote->headers));
    if (remote->token.len > 0)
        buf_printf(&headers, "Authorization: Bearer %s\n", buf_str(&remote->token));
    if (buf_check(&headers, err) < 0)
        return -1;
    request.headers = buf_view(&headers);
    buf_clear(&attempts->token);
    buf_add_span(&attempts->token, buf_view(&remote->token));
    attempts->session = remote->session.number;
    attempts->started_at = clock_ms();
    sse_restart(&attempts->events);
    attempts->transfer = transfer_start(remote->transfers, &request, events, context, err);
    return attempts->transfer != NULL ? 0 : -1;
}

void attempts_put_stream_headers(const struct remote *remote, const struct attempts *attempts,
                                 struct buf *headers) {
    struct span last_id = buf_view(&attempts->events.last_id);
    buf_add_str(headers, "Accept: " TYPE_EVENTS "\n");
    if (remote->transport != TRANSPORT_STREAMABLE)
        return;
    session_put_headers(&remote->session, headers);
    if (last_id.len > 0 && http_is_value(last_id))
        buf_printf(headers, "Last-Event-ID: %.*s\n", SPAN_ARG(last_id));
}

bool attempts_has_succeeded(const struct attempts *attempts) {
    return transfer_status(attempts->transfer) / 100 == 2;
}

bool attempts_has_stream(const struct attempts *attempts) {
    return attempts_has_succeeded(attempts) && transfer_has_type(attempts->transfer, TYPE_EVENTS);
}

/* The headers and the token were given for one origin, and go to no other. */
static int follow_redirect(struct attempts *attempts, struct url *url, struct error *err) {
    AUTO_BUF struct buf location = {0};
    AUTO_URL struct url target = {0};
    transfer_header(attempts->transfer, "Location", &location);
    if (url_parse(buf_view(&location), transfer_url(attempts->transfer), &target, err) < 0)
        return error_wrap(err, "%s redirects to what cannot be followed", url->origin);
    if (!url_same_origin(url, &target))
        return error_set(err,
                         "%s redirects to another origin, %s; if the server has moved there, "
                         "use its new URL",
                         url->origin, target.origin);
    if (++attempts->redirects > REDIRECTS_MAX)
        return error_set(err, "%s redirects more than %d times", url->origin, REDIRECTS_MAX);
    url_free(url);
    *url = target;
    target = (struct url){0};
    return 0;
}

static enum detour take_refusal(const struct remote_auth *auth, struct attempts *attempts,
                                struct error *why) {
    AUTO_BUF struct buf challenge = {0};
    transfer_header(attempts->transfer, "WWW-Authenticate", &challenge);
    struct remote_refusal refusal = {.status = transfer_status(attempts->transfer),
                                     .challenge = buf_view(&challenge),
                                     .token = buf_view(&attempts->token),
                                     .is_repeat = attempts->was_refused};
    attempts->was_refused = true;
    *why = (struct error){0};
    if (auth->take_refusal(auth->self, &refusal, why) && !refusal.is_repeat)
        return DETOUR_SEND_AGAIN;
    return why->text[0] != '\0' ? DETOUR_FAILED : DETOUR_NONE;
}

enum detour attempts_take_detour(struct remote *remote, struct attempts *attempts, struct url *url,
                                 struct error *why) {
    int status = transfer_status(attempts->transfer);
    if (transfer_is_redirect(attempts->transfer))
        return follow_redirect(attempts, url, why) < 0 ? DETOUR_FAILED : DETOUR_SEND_AGAIN;
    if ((status == 401 || status == 403) && remote->options.auth.take_refusal != NULL)
        return take_refusal(&remote->options.auth, attempts, why);
    if (attempts_has_succeeded(attempts)) {
        attempts->redirects = 0;
        attempts->was_refused = false;
    }
    return DETOUR_NONE;
}

void attempts_retry_later(struct attempts *attempts) {
    if (attempts->transfer != NULL && attempts_has_stream(attempts) &&
        clock_ms() - attempts->started_at > STEADY_MS)
        attempts->failures = 0;
    int64_t asked_ms = attempts->events.retry_ms;
    int64_t wait_ms = asked_ms > 0 && attempts->failures == 0
                          ? RETRY_LEAST_MS
                          : (int64_t)RETRY_FIRST_MS
                                << min_size(attempts->failures, RETRY_DOUBLINGS_MAX);
    if (asked_ms > wait_ms)
        wait_ms = asked_ms < RETRY_ASKED_MAX_MS ? asked_ms : RETRY_ASKED_MAX_MS;
    attempts->due_at = clock_ms() + wait_ms;
    attempts->failures++;
    transfer_close(&attempts->transfer);
}

void attempts_free(struct attempts *attempts) {
    transfer_close(&attempts->transfer);
    buf_free(&attempts->token);
    sse_free(&attempts->events);
}
