/* Runs tool calls on threads, which start as they are needed and last as long as the process. */
#pragma once

#include <pthread.h>

#include "servers/core/protocol.h"

#define POOL_RUNNING_MAX 32             /* each takes a thread from the box's process limit */
#define POOL_CALLS_MAX 1024             /* running and waiting */
#define POOL_HELD_MAX_BYTES (128 * MIB) /* the arguments of those */

struct builtin_job;

/* Start with POOL_OF(...). */
struct pool {
    const struct builtin_server *server;
    void (*send)(struct mcp_draft *reply); /* may use the draft up; runs on many threads at once */
    pthread_mutex_t lock;                  /* of all below */
    pthread_cond_t has_work;
    struct builtin_job *jobs; /* oldest first */
    size_t job_count;
    size_t held_bytes;
    size_t thread_count;
    size_t replying; /* threads whose job is over, but whose reply is not yet out */
    bool closed;
};

#define POOL_OF(server_, send_)                                                                    \
    {                                                                                              \
        .server = (server_), .send = (send_), .lock = PTHREAD_MUTEX_INITIALIZER,                   \
        .has_work = PTHREAD_COND_INITIALIZER                                                       \
    }

/* Checks the arguments and queues the call, which is answered later unless this fails. */
int pool_submit(struct pool *pool, const struct builtin_request *request, struct error *err);
/* Stops the call with this id, if there is one. It gets no reply. */
void pool_cancel(struct pool *pool, struct span id);
/* Stops every call, and takes no more. They do get replies. */
void pool_close(struct pool *pool);
/* Returns when every call is answered, or after `limit_ms`. */
void pool_wait(struct pool *pool, int limit_ms);
