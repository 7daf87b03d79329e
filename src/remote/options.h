/* What the owner of a remote gives it, and hears from it. */
#pragma once

#include <uv.h>

#include "mcp/message.h"
#include "remote/route.h"

/* Each comes from the loop, never from within a call to the remote. Their texts may quote the
 * server, and are not masked. */
struct remote_events {
    /* One of the server's messages, which may be an unreadable one. It is borrowed. */
    void (*message)(void *context, const struct mcp_message *message);
    /* No answer will come to the request with this id. */
    void (*failed)(void *context, struct span id, const struct error *why);
    void (*warn)(void *context, const char *text);
    /* Follows those, and any change of the backlog. Only this one may call remote_close. */
    void (*changed)(void *context);
};

/* A 401, or a 403. */
struct remote_refusal {
    int status;
    struct span challenge; /* of WWW-Authenticate; may be empty */
    struct span token;     /* that the request had; may be empty */
    bool is_repeat;        /* this request has been refused before */
};

/* Where bearer tokens come from. */
struct remote_auth {
    /* Appends the token, if there is one. False means "not yet": call remote_wake later. */
    bool (*get_token)(void *self, struct buf *token);
    /* True if the request is worth sending again. Otherwise it may fill in `why`. */
    bool (*take_refusal)(void *self, const struct remote_refusal *refusal, struct error *why);
    void *self;
};

struct remote_options {
    uv_loop_t *loop;
    const char *url;
    struct span headers;     /* for every request: "NAME: VALUE" and a newline, for each */
    struct remote_auth auth; /* {0} for none */
    /* If set, each new connection is a socket from here, such as one end of a socket pair. The URL
     * then only gives the Host header and the path: use http://127.0.0.1:PORT/PATH. */
    socket_opener *open_socket;
    const struct remote_events *events;
    void *context; /* for the events, and for open_socket */
};
