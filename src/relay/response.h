/* The edits that a response goes through in the relay, one after another. */
#pragma once

#include "relay/relay.h"

#define RESPONSE_EDITS_MAX 4

/* The caller sets the first three members. */
struct response {
    struct message message;
    enum request_kind kind;                    /* of the request that it answers */
    const char *outcome;                       /* from outcome_of */
    struct strv warnings;                      /* for a person; not masked */
    struct splice splices[RESPONSE_EDITS_MAX]; /* each holds one edit's text */
    size_t edits;
};

#define AUTO_RESPONSE AUTO(response_free)

/* Call one of them, once. *text is what to send, and lasts as long as the response. */
int response_edit_for_client(struct relay *relay, struct response *response, struct span *text,
                             struct error *err);
int response_edit_for_server(struct relay *relay, struct response *response, struct span *text,
                             struct error *err);
void response_free(struct response *response);
