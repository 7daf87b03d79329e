/* A call is a request of the client's that has gone to a server, under an id of ours. */
#pragma once

#include "gateway/upstream.h"

struct call {
    struct upstream *server;
    enum mcp_method method;
    struct mcp_open_request *from_client; /* in the client's table; NULL while it is parked */
    struct mcp_open_request *to_server;   /* in the server's `ours` */
    bool is_modern;
    bool is_qualified;      /* it named a resource in the form that holds its server's name */
    int log_rank;           /* of the lowest level that a modern client asked for; 0 for none */
    struct mcp_id progress; /* the client's token */
    int64_t first_id;       /* towards the server; also the progress token there */

    /* For bridge.h. The buffers hold members of the params, to repeat the call with. */
    struct buf params;
    struct buf state;   /* a modern server's requestState */
    struct buf answers; /* the members of `inputResponses` so far */
    int rounds;
    int64_t parked_at;
    struct mcp_message *response; /* that came while it was parked */
};

/* Sends the request to a server that is ready. */
void calls_forward(struct upstream *server, const struct client_request *request);
/* The server's next call in order of age, from NULL; NULL after the last. */
struct call *calls_next(const struct upstream *server, const struct call *call);
void calls_take_progress(const struct upstream *server, const struct mcp_message *message);
void calls_take_log(const struct upstream *server, const struct mcp_message *message);

/* Each of these frees the call. The first passes on the result or the error of a response. */
void call_finish(struct call *call, const struct mcp_message *response);
void call_fail(struct call *call, const char *why);
/* Tells the server. `reason` is JSON, or absent. */
void call_cancel(struct call *call, struct span reason);
