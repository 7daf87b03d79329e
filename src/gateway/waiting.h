/* Requests of the client's that cannot be served yet, and what they wait for. */
#pragma once

#include "gateway/lists.h"

/* Each wait ends when every server has done its part, or has had its time for that. */
enum wait {
    WAIT_NOTHING,
    WAIT_OPENINGS,  /* which bring the servers' instructions */
    WAIT_TOOLS,     /* the first lists, or the quickest server could pass for a tool's owner */
    WAIT_RESOURCES, /* the same for resources and templates */
    WAIT_LIST,      /* a fresh copy of the list that the request asks for */
};

struct waiting_request {
    struct client_request request;
    enum wait wait;
    int64_t since;
    struct mcp_message *copy; /* what `request` lies in, once it is in a queue */
};

/* {0} is an empty queue. */
struct waiting_queue {
    struct mcp_pending requests; /* the data of each is a waiting_request */
    size_t bytes;
};

bool waiting_is_over(const struct peers *peers, const struct lists *lists,
                     const struct waiting_request *waiting);

/* Copies the request's message. */
void waiting_add(struct waiting_queue *queue, const struct waiting_request *waiting);
/* Frees the request with this id, if there is one. */
void waiting_remove(struct waiting_queue *queue, struct span id);
/* Leaves an empty queue, which holds no memory. */
void waiting_fail_all(struct waiting_queue *queue, struct downstream *client, const char *why);
