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
/* See egress_review. */
void connection_review(struct connection *connection);
/* Ends it at once, without a word to the box. */
void connection_drop(struct connection *connection);

/* The ports on which the box should listen for a name, by the spec and by `unlisted`. */
size_t connection_ports(const struct egress *egress, const char *name, bool may_ask,
                        uint16_t ports[ANSWER_PORTS_MAX]);

/* Makes the attempt a refusal, with the rule that would have permitted it. */
void connection_blame_rules(const struct spec *spec, struct attempt *attempt,
                            struct host_rule wanted);
