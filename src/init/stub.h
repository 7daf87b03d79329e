/* The box's resolver, on 127.0.0.1, where programs look when resolv.conf is empty. It resolves
 * nothing: it asks the host whether a name is permitted, and answers with that name's gate. */
#pragma once

#include <netinet/in.h>

#include "init/gates.h"

#define STUB_POLL_COUNT 2

struct lookup {
    bool is_waiting;
    struct sockaddr_in asker;
    struct dns_query query;
};

/* {0} is a stub that is not open. */
struct stub {
    bool is_open;
    int socket;
    struct lookup lookups[LOOKUPS_MAX];
    struct gates gates;
};

int stub_open(struct stub *stub, struct error *err);

/* Around a poll. */
void stub_prepare(struct stub *stub, const struct link *link, struct pollfd polls[STUB_POLL_COUNT]);
void stub_handle(struct stub *stub, struct link *link, const struct pollfd polls[STUB_POLL_COUNT]);

void stub_take_answer(struct stub *stub, const struct frame *answer);

/* Whether a connection is open, or waits to be accepted. */
bool stub_is_busy(const struct stub *stub, const struct link *link);
