/* A server that speaks HTTP on a port of its box. The HTTP client gets one end of a socket pair for
 * each connection, and the other end is joined to that port over the channel. */
#pragma once

#include "remote/remote.h"
#include "run/managed_box.h"

struct held_failure {
    struct mcp_id id;
    struct error why;
};

struct boxed_http {
    struct remote *remote; /* the owner uses this, but does not close it */

    struct managed_box *managed;
    const struct remote_events *events;
    void *context;
    uv_timer_t timer; /* runs until the port is open */
    bool is_listening;
    int waiting[INBOUND_MAX]; /* our ends of the connections that were made before that */
    size_t waiting_count;
    uv_timer_t failure_timer; /* runs while there are failures */
    struct held_failure *failures;
    size_t failure_count;
};

/* For a box whose server has just started. Requests wait until the server listens. If it never
 * does, the box is stopped with the reason. NULL on failure. */
struct boxed_http *boxed_http_open(struct managed_box *managed, const struct remote_events *events,
                                   void *context, struct error *err);
/* Once the box has ended. The server's last messages come from within this call, and no event
 * follows it. The owner fails the requests that are still open. Takes NULL. */
void boxed_http_close(struct boxed_http *server);
