/* One outbound connection, from the box's request to the record of it. For egress.c. */
#pragma once

#include "egress/rules.h"
#include "egress/state.h"

/* Takes the stream's place in `egress`, until both ends have closed it. */
void connection_open(struct egress *egress, uint16_t id, const char *name, uint16_t port);
int connection_take_close(struct connection *connection, bool is_reset, struct error *err);
/* Ends it at once, without a word to the box. */
void connection_drop(struct connection *connection);

/* Makes the attempt a refusal, with the rule that would have permitted it. */
void connection_blame_rules(const struct spec *spec, struct attempt *attempt, bool is_private);
