/* A small, blocking MCP client for our own verbs. Its server is a copy of ourselves that runs the
 * box as `run` would, so every rule applies to it. */
#pragma once

#include "loop/child.h"
#include "spec/resolve.h"

/* The hidden verb that the copy runs, and its two switches. */
#define BOX_CLIENT_VERB "__server"
#define BOX_CLIENT_UNLOCKED "unlocked"
#define BOX_CLIENT_PINNED "pinned" /* the pin is handed over, as it can be large */

/* What to run. The copy reads the spec files, and checks their approval, for itself. */
struct box_client_server {
    const char *name; /* or a source, as the SERVER of `run` */
    const char *file; /* a project's spec, or NULL */
    /* These become the copy's arguments, so a secret's value must be in `variables` instead. */
    const struct overrides *overrides;
    const struct strv *variables; /* NAME=VALUE, added to its environment; may be NULL */
    bool ignores_lock;
};

/* Start with {0}. It must not move while it is open. */
struct box_client {
    /* The caller may set these before box_client_open. */
    const char *capabilities; /* a JSON object; NULL for none. The server's requests are declined */
    int limit_s;              /* for each answer; 0 for the usual limit */
    bool is_modern;           /* also set if the server refuses the legacy handshake */
    struct strv *said;        /* gets the last lines of its stderr; NULL to let it write to ours */

    /* The caller may read these. */
    struct buf greeting; /* the result of the handshake */
    bool was_refused;    /* the server itself answered the last request with an error */

    bool is_open;
    uv_loop_t loop;
    uv_timer_t timer;
    struct child child;
    int64_t last_id;
    struct mcp_message *response; /* to the last request, once it has come */
    size_t unread_reply_bytes;    /* sent since the copy last had read everything */
    bool box_failed;
};

#define AUTO_BOX_CLIENT AUTO(box_client_close)

/* Starts the box and shakes hands. */
int box_client_open(struct box_client *client, const struct box_client_server *server,
                    struct error *err);

/* `members` are those of the params, each with a comma after it. *result is borrowed until the next
 * call. */
int box_client_request(struct box_client *client, enum mcp_method method, struct span members,
                       struct span *result, struct error *err);
/* Appends every page of tools as one JSON array. */
int box_client_list_tools(struct box_client *client, struct buf *tools, struct error *err);

/* After a failure: closes the client, and tells whether the copy has already said what went wrong.
 */
bool box_client_explained(struct box_client *client);
/* Waits for the box to end. It may be called again. */
void box_client_close(struct box_client *client);
