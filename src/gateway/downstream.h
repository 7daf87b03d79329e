/* The gateway's client: who it is, and which of its requests are open. */
#pragma once

#include "mcp/opening.h"
#include "mcp/pending.h"

/* Start with {.sink = ...}. */
struct downstream {
    struct mcp_sink sink;
    struct mcp_pending requests; /* the data of one that has gone to a server is its call */
    bool is_known;               /* it has sent a request that tells who it is */
    int64_t known_since;
    bool is_legacy;
    bool is_initialized; /* its opening is over */
    bool has_ended_input;
    struct mcp_identity identity; /* servers are told it, as if the client had started them */
    struct buf capabilities;      /* these two are what `identity` lies in */
    struct buf info;
    int log_rank;                    /* that a legacy client has set, or 0 */
    bool knows_list[MCP_LIST_COUNT]; /* it has had the list, and no news of a change since */
};

/* One of its requests, with the members of the params that the gateway decides by. */
struct client_request {
    const struct mcp_message *message;
    bool is_modern;
    enum mcp_list list; /* that it asks for, if any */
    struct span name;   /* for a completion, this and `uri` are those in its `ref` */
    struct span uri;
    struct span ref;
    bool refers_to_prompt;
    struct span meta;
};

/* Fails if the server could read one of those members in another way than we do. */
int client_request_read(struct client_request *request, const struct mcp_message *message,
                        struct error *err);

/* Records a request as open, and learns who the client is from it. Fails if its id is in use. */
int downstream_open(struct downstream *client, const struct client_request *request, int64_t now,
                    struct error *err);
/* Each of these ends an open request. `members` are those of a result of the gateway's own. */
void downstream_answer(struct downstream *client, const struct client_request *request,
                       struct span members);
void downstream_respond(struct downstream *client, const struct mcp_message *response);
void downstream_fail(struct downstream *client, struct span id, enum mcp_code code,
                     const char *why);

/* Appends a client's capabilities as an object, without those for tasks, which are not routed. */
void downstream_put_capabilities(struct buf *out, struct span capabilities);
/* Whether it has a lot left to read. */
bool downstream_is_behind(const struct downstream *client);
void downstream_free(struct downstream *client);
