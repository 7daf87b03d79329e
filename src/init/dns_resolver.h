/* The box's resolver, on 127.0.0.1, where programs look when resolv.conf is empty. It resolves
 * nothing: it asks the host whether a name is permitted, and answers with the address of that
 * name's listeners. SRV and TXT records come from the host. */
#pragma once

#include <netinet/in.h>

#include "init/name_listeners.h"

#define RESOLVER_POLL_COUNT 2

struct lookup {
    bool is_waiting;
    struct sockaddr_in asker;
    struct dns_query query;
};

/* {0} is a resolver that is not open. */
struct dns_resolver {
    bool is_open;
    int socket;
    struct lookup lookups[LOOKUPS_MAX];
    struct listener_table listeners;
};

/* Also listens on the ports of localhost that the set-up names. */
int dns_resolver_open(struct dns_resolver *resolver, struct span setup, struct error *err);

/* Around a poll. */
void dns_resolver_prepare(struct dns_resolver *resolver, const struct init_channel *channel,
                          struct pollfd polls[RESOLVER_POLL_COUNT]);
void dns_resolver_handle(struct dns_resolver *resolver, struct init_channel *channel,
                         const struct pollfd polls[RESOLVER_POLL_COUNT]);

/* Takes a FRAME_ANSWER or a FRAME_RECORDS. */
void dns_resolver_take_answer(struct dns_resolver *resolver, const struct frame *answer);

/* Whether a connection may still have something for the host, or waits to be accepted. */
bool dns_resolver_is_busy(const struct dns_resolver *resolver, const struct init_channel *channel);
