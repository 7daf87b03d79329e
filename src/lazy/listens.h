/* A modern client's open `subscriptions/listen` requests, which each newly started server has to
 * take over. {0} holds none. */
#pragma once

#include "mcp/message.h"

#define LISTENS_MAX 16

struct listens {
    struct open_listen {
        struct mcp_message *request; /* NULL for a free place */
        bool is_handed_over;         /* to a server whose acknowledgement is still to come */
    } items[LISTENS_MAX];
};

/* Keeps a request. False if there is no room. */
bool listens_add(struct listens *listens, const struct mcp_message *request);
/* The same, and acknowledges it in the server's place. Also false if it is about more than lists.
 */
bool listens_accept(struct listens *listens, const struct mcp_message *request,
                    const struct mcp_sink *client);
void listens_cancel(struct listens *listens, struct span id);

/* Tells each one that has asked for it that a list has changed. */
void listens_announce(const struct listens *listens, enum mcp_list list,
                      const struct mcp_sink *client);
/* Sends the requests, as they came, to a new server. */
void listens_hand_over(struct listens *listens, const struct mcp_sink *server);
/* Takes each of the server's messages. False for one that the client must not get: a second
 * acknowledgement, or the end of a subscription that the next server is going to take over. */
bool listens_hear_server(struct listens *listens, const struct mcp_message *message,
                         bool is_being_replaced);
void listens_free(struct listens *listens);
