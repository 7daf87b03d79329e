/* What all of a remote's HTTP requests have in common: headers, redirects, tokens and retries. */
#pragma once

#include "remote/state.h"

/* Sends a request with the user's headers and the token as well. */
int attempts_start(struct remote *remote, struct attempts *attempts,
                   struct transfer_request request, const struct transfer_events *events,
                   void *context, struct error *err);
/* Appends the headers of a GET that opens or resumes an event stream. */
void attempts_put_stream_headers(const struct remote *remote, const struct attempts *attempts,
                                 struct buf *headers);

/* These look at the response, whose head has come. */
bool attempts_has_succeeded(const struct attempts *attempts);
bool attempts_has_stream(const struct attempts *attempts);

enum detour {
    DETOUR_NONE,
    DETOUR_SEND_AGAIN,
    DETOUR_FAILED,
};

/* Deals with a redirect, by changing `url`, and with the refusal of a token. */
enum detour attempts_take_detour(struct remote *remote, struct attempts *attempts, struct url *url,
                                 struct error *why);

/* Closes the transfer and sets `due_at`: later with each failure, and never sooner than the server
 * has asked. */
void attempts_retry_later(struct attempts *attempts);
void attempts_free(struct attempts *attempts);
