/* The end of a remote server's pipe: relay -> remote. It fetches the secrets, joins the relay's
 * hooks to the audit log, and gives the transport its tokens. */
#pragma once

#include "front/front.h"
#include "oauth/keeper.h"
#include "relay/relay.h"
#include "remote/remote.h"
#include "run/consent.h"
#include "run/prepare.h"

/* Each comes from the loop. */
struct remote_server_events {
    void (*not_prepared)(void *context, const struct error *why);
    void (*connected)(void *context); /* `relay` takes messages from now on */
    /* A request is about to be failed for this reason, which is masked. */
    void (*failing)(void *context, const char *why);
    void (*changed)(void *context);
};

struct remote_server {
    /* The owner sets these, and leaves the rest {0}. */
    struct front *front;
    struct mcp_sink client;
    const struct remote_server_events *events;
    void *context;
    struct preparation prepared; /* its `spec` and `reader` */
    bool is_quiet;               /* the client is one of our verbs, which shows a failure itself */

    /* The owner reads these. They are NULL before `connected`, and the first after a stop. */
    struct remote *remote;
    struct relay *relay;
    struct consent consent; /* takes the messages for `relay` */

    struct recorder recorder;
    struct keeper *keeper;
    size_t first_token; /* its place among the secrets */
    size_t token_count; /* the newest few are among `prepared.secrets`, to be masked */
    bool has_answered;
    bool has_failed;
};

void remote_server_start(struct remote_server *server);
/* Whether the client still waits for an answer, or has sent something that is not yet delivered. */
bool remote_server_is_busy(const struct remote_server *server);
/* Whether requests were made, and none of them got an answer from the server. */
bool remote_server_has_only_failed(const struct remote_server *server);
/* Fails the open requests with `why`, ends the session and closes the log. `by` is a word for that.
 */
void remote_server_stop(struct remote_server *server, int status, const char *by, const char *why);
/* Frees the server itself too. Takes NULL. */
void remote_server_free(struct remote_server *server);
