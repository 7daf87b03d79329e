/* Tells the client of changes to lists and resources. The gateway keeps the subscriptions itself,
 * so that they outlast a server's restart and cross the eras. */
#pragma once

#include "gateway/upstream.h"

struct subscription {
    const struct mcp_open_request *listener; /* NULL for a legacy client's */
    char *server_uri;
    char *client_uri;
};

struct server_subscriptions {
    struct subscription *items;
    size_t len;
    struct mcp_id listen_id; /* of our subscriptions/listen to a modern server, if any */
};

/* Start with {.peers = ...}. */
struct subscriptions {
    struct peers *peers;
    struct mcp_pending listeners; /* a modern client's subscriptions/listen, with their filters */
    struct server_subscriptions by_server[GATEWAY_SERVERS_MAX];
};

/* These serve resources/subscribe, resources/unsubscribe and subscriptions/listen. */
void subscriptions_add(struct subscriptions *all, const struct client_request *request);
void subscriptions_remove(struct subscriptions *all, const struct client_request *request);
void subscriptions_listen(struct subscriptions *all, const struct client_request *request);
/* Ends the listener with this id, if there is one. */
void subscriptions_cancel(struct subscriptions *all, struct span id);

/* Subscribes at a server that has just become ready. */
void subscriptions_restore(struct subscriptions *all, struct upstream *server);
/* Takes the params of a server's notifications/resources/updated. */
void subscriptions_take_update(struct subscriptions *all, const struct upstream *server,
                               struct span params);
/* Tells the client that a list has changed, unless it has been told since it last had the list. */
void subscriptions_announce(struct subscriptions *all, enum mcp_list list);
void subscriptions_free(struct subscriptions *all);
