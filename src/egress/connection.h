/* One connection out of a box or into it, from its start to the record of it. For egress.c. */
#pragma once

#include "egress/rules.h"
#include "egress/state.h"

/* Takes the stream's place in `egress`, until both ends have closed it. */
void connection_open(struct egress *egress, uint16_t id, const char *name, uint16_t port);
/* The same for a socket, which it takes over, and a port of the box. */
void connection_open_inbound(struct egress *egress, uint16_t id, int fd, uint16_t port);
/* `cause` should be a close_cause. */
int connection_take_close(struct connection *connection, uint32_t cause, struct error *err);
/* Ends it at once, without a word to the box. */
void connection_drop(struct connection *connection);

/* Makes the attempt a refusal, with the rule that would have permitted it. */
void connection_blame_rules(const struct spec *spec, struct attempt *attempt,
                            struct host_rule wanted);
