/* The client's calls that a question can be about, or be carried by. For asker.c.
 *
 * A modern client is asked in the answer to a call, and then repeats the call under a new id. In
 * between the call is parked: the server goes on working on it, and knows only its first id. */
#pragma once

#include "mcp/write.h"
#include "os/sha256.h"

#define OPEN_CALLS_MAX 1024

struct open_call {
    struct open_call *older;
    enum mcp_method method;
    bool is_modern;
    bool shows_forms;           /* by a modern request's own capabilities */
    struct mcp_id server_id;    /* under which the server gets it */
    struct mcp_id client_id;    /* none while it is parked */
    struct mcp_id server_token; /* for progress, likewise */
    struct mcp_id client_token;
    struct mcp_id state; /* while it is parked: the requestState of its repeat */
    int64_t parked_at;
    struct mcp_message *held;     /* the request, while it waits for consent */
    struct mcp_message *response; /* if that came while it was parked */
    struct digest approved;       /* its tool and arguments, if the person allowed it once */
};

/* The owner sets the sinks, and leaves the rest {0}. */
struct open_calls {
    struct mcp_sink client;
    struct mcp_sink server;
    struct open_call *newest;
    size_t count;
};

/* `spare_id` is used towards the server if that still knows the request's id as a parked call's. */
struct open_call *open_calls_add(struct open_calls *calls, const struct mcp_message *request,
                                 struct span spare_id);
void open_calls_remove(struct open_calls *calls, struct open_call *call);
/* Each finds the call whose member of that name equals `value`, or returns NULL. */
struct open_call *open_calls_by_client_id(const struct open_calls *calls, struct span value);
struct open_call *open_calls_by_server_id(const struct open_calls *calls, struct span value);
struct open_call *open_calls_by_state(const struct open_calls *calls, struct span value);

bool open_call_is_parked(const struct open_call *call);
/* Whether a call still waits for consent or for the server. */
bool open_calls_are_at_work(const struct open_calls *calls);

/* Sends the server the request that the call was made from. */
void open_calls_forward(struct open_calls *calls, const struct open_call *call,
                        const struct mcp_message *request);
/* Answers the client with an elicitation. `params` are the members of its params. */
void open_calls_park(struct open_calls *calls, struct open_call *call, struct span state,
                     struct span params, int64_t now);
/* Takes the client's repeat of a parked call, and returns the elicitation's result in it. */
struct span open_calls_resume(struct open_call *call, const struct mcp_message *repeat);
/* Passes the response on and removes the call, or keeps it for the repeat. */
void open_calls_answer(struct open_calls *calls, struct open_call *call,
                       const struct mcp_message *response);
/* Tells the server, if that is working on it, and removes the call. `notice` is the client's
 * notifications/cancelled, or NULL. */
void open_calls_cancel(struct open_calls *calls, struct open_call *call,
                       const struct mcp_message *notice);
void open_calls_pass_progress(struct open_calls *calls, const struct mcp_message *progress);
