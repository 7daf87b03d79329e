/* Serves the client's requests, by a table of methods. A request first waits for whatever it needs
 * of all servers. Then the gateway answers it, or it waits for its own server and becomes a call.
 */
#pragma once

#include "gateway/lists.h"
#include "gateway/subscriptions.h"

struct waiting_queue {
    struct mcp_pending requests;
    size_t bytes;
};

/* The owner sets the first three. */
struct router {
    struct peers *peers;
    struct lists *lists;
    struct subscriptions *subscriptions;
    struct waiting_queue for_all;
    struct waiting_queue for_server[GATEWAY_SERVERS_MAX];
};

void router_take_request(struct router *router, const struct mcp_message *message);
void router_take_cancellation(struct router *router, const struct mcp_message *message);
/* Serves the requests whose wait is over. Call it after every event. */
void router_release(struct router *router);
/* Fails every request in one of the queues, which then holds no memory. */
void router_fail_waiting(struct router *router, struct waiting_queue *queue, const char *why);
/* Whether a request for this list is waiting. */
bool router_holds_list(const struct router *router, enum mcp_list list);
