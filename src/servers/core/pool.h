/* Runs tool calls on threads, which start as they are needed and last as long as the process. */
#pragma once

#include <pthread.h>

#include "servers/core/protocol.h"

#define MCP_MAX_RUNNING 32             /* each takes a thread from the box's process limit */
#define MCP_MAX_CALLS 1024             /* running and waiting */
#define MCP_MAX_HELD_BYTES (128 * MIB) /* the ids and arguments of those */

struct mcp_job;

/* Start with MCP_POOL(...). */
struct mcp_pool {
    const struct mcp_server *server;
    void (*send)(const struct buf *reply); /* called from many threads at once */
    pthread_mutex_t lock;                  /* of all below */
    pthread_cond_t has_work;
    struct mcp_job *jobs; /* oldest first */
    size_t job_count;
    size_t held_bytes;
    size_t thread_count;
    size_t replying; /* threads whose job is over, but whose reply is not yet out */
    bool closed;
};

#define MCP_POOL(server_, send_)                                                                   \
    {                                                                                              \
        .server = (server_), .send = (send_), .lock = PTHREAD_MUTEX_INITIALIZER,                   \
        .has_work = PTHREAD_COND_INITIALIZER                                                       \
    }

/* Checks the arguments and queues the call, which is answered later unless this fails. */
int mcp_pool_submit(struct mcp_pool *pool, const struct mcp_request *request, struct error *err);
/* Stops the call with this id, if there is one. It gets no reply. */
void mcp_pool_cancel(struct mcp_pool *pool, struct span id);
/* Stops every call, and takes no more. They do get replies. */
void mcp_pool_close(struct mcp_pool *pool);
/* Returns when every call is answered, or after `limit_ms`. */
void mcp_pool_wait(struct mcp_pool *pool, int limit_ms);
