/* The end of `run`'s pipe: relay -> box. It reads the server's stdout or its HTTP responses into
 * messages, shows its stderr, and joins the relay's hooks to the audit log. */
#pragma once

#include "relay/relay.h"
#include "run/boxed_http.h"
#include "run/managed_box.h"

struct boxed_server {
    /* The owner sets up and starts `managed`, whose `changed` event also follows the server's
     * output. It sets `client`, and leaves the rest {0}. */
    struct managed_box managed;
    struct mcp_sink client;

    struct relay *relay; /* NULL until the box is prepared */
    struct mcp_reader reader;
    struct boxed_http *http; /* while a server that speaks HTTP runs */
    bool has_spoken;         /* it has sent a message */
    bool has_explained_port;
    struct redact_stream errors;
    struct redact_stream strays;
    bool has_closed_stdout;
    int64_t closed_at; /* when it was first seen to have closed stdin or stdout; or 0 */
    bool has_explained_long_line;
};

/* For the managed box's events: `prepared`, `ready`, and either `restarting` or `ended`. */
void boxed_server_open_relay(struct boxed_server *server);
void boxed_server_connect(struct boxed_server *server);
/* The client's open requests are left for the owner to fail, with relay_server_ended. */
void boxed_server_take_last_output(struct boxed_server *server);

/* Whether to read more of the client's input for it. */
bool boxed_server_has_room(const struct boxed_server *server);
/* Lets the box send more, if the client keeps up with it. */
void boxed_server_pace(struct boxed_server *server);
/* Stops a server that has closed its stdin or stdout and goes on running, or that listens on a port
 * and never reads its stdin. */
void boxed_server_tick(struct boxed_server *server);
/* Whether the client still waits for an answer, or the box has yet to take all input. */
bool boxed_server_is_busy(const struct boxed_server *server);

/* Frees the server itself too. Takes NULL. */
void boxed_server_free(struct boxed_server *server);
