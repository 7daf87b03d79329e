/* What servers ask of the client: roots, sampling and elicitation. Each request is the data of an
 * entry in its server's `theirs`, under the id that the client knows it by. */
#pragma once

#include "gateway/upstream.h"

#define SERVER_REQUESTS_NO_CLIENT "the client is not there to answer"

struct call;

struct server_request {
    struct upstream *server;
    struct span id;         /* towards the client */
    struct mcp_id their_id; /* a legacy server's id, or a modern one's key in `inputRequests` */
    struct mcp_id progress; /* a legacy server's token */
    struct call *call;      /* that awaits the answer, or took the request to a modern client */
    struct buf queued;      /* for a modern client: the request, until a call can take it there */
};

/* Takes a server's request. For a modern client it is only queued: see bridge.h. */
void server_requests_take(struct upstream *server, const struct mcp_message *message);
/* Sends a legacy client one item of a modern server's `inputRequests`, on behalf of a call. */
int server_requests_take_input(struct upstream *server, struct call *call, struct span key,
                               struct span input, struct error *err);
void server_requests_take_cancellation(struct upstream *server, const struct mcp_message *message);
/* Passes the client's progress on to the server that asked. */
void server_requests_take_progress(const struct peers *peers, const struct mcp_message *message);

/* The request that the client knows by this id, or NULL. */
struct server_request *server_requests_find(const struct peers *peers, struct span id);
/* The oldest that belongs to the call (to any, if that is NULL), or NULL. */
struct server_request *server_requests_of_call(const struct upstream *server,
                                               const struct call *call);
/* Ends those that belong to the call, or all if it is NULL, and tells both sides. */
void server_requests_withdraw(struct upstream *server, const struct call *call);

/* Each frees the request. The first two answer a legacy server: with the JSON of the result or of
 * the error, whichever is there; and with an error of ours. */
void server_request_answer(struct server_request *request, struct span result, struct span error);
void server_request_refuse(struct server_request *request, const char *why);
void server_request_free(struct server_request *request);
