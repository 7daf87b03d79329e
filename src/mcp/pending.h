/* The requests that one side has sent and the other has not answered, by id and in order of
 * arrival. {0} is an empty table, which holds no memory. */
#pragma once

#include "mcp/message.h"

#define MCP_PENDING_MAX 65536

struct mcp_open_request {
    struct span id; /* as it was written */
    enum mcp_method method;
    void *data;                     /* the owner's; see mcp_pending_add */
    struct mcp_open_request *newer; /* to walk the table from its `oldest` */

    struct mcp_open_request *older;
    struct mcp_open_request *same_bucket;
    max_align_t storage[];
};

struct mcp_pending {
    struct mcp_open_request *oldest;
    size_t count;

    size_t listening; /* how many of them are subscriptions/listen */
    struct mcp_open_request *newest;
    struct mcp_open_request **buckets;
};

/* Copies the id, which is a valid one. `data` then points to `data_size` zeroed bytes that are
 * freed with the request; the owner may point it elsewhere. NULL if the id is in use or the table
 * is full. */
struct mcp_open_request *mcp_pending_add(struct mcp_pending *pending, struct span id,
                                         enum mcp_method method, size_t data_size,
                                         struct error *err);
/* NULL if there is none. Here and below, `id` is any JSON value, or absent. */
struct mcp_open_request *mcp_pending_find(const struct mcp_pending *pending, struct span id);

/* Each removes a request and returns it for the caller to free, or returns NULL. */
struct mcp_open_request *mcp_pending_take(struct mcp_pending *pending, struct span id);
/* Failing an equal id, takes the one that is the same number written in another way. */
struct mcp_open_request *mcp_pending_take_resembling(struct mcp_pending *pending, struct span id);
struct mcp_open_request *mcp_pending_take_oldest(struct mcp_pending *pending);

/* Whether any request waits for an answer. A subscriptions/listen does not: it may never end. */
bool mcp_pending_awaits_answers(const struct mcp_pending *pending);
/* Leaves an empty table. */
void mcp_pending_free(struct mcp_pending *pending);
