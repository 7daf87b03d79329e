/* SRV and TXT records of permitted names, from the host's resolver. They only tell a program where
 * to go: each host that they name has to be permitted itself. For egress.c. */
#pragma once

#include "egress/state.h"

/* Takes a FRAME_QUERY. -1 if the frame breaks the rules. */
int records_take_query(struct egress *egress, const struct frame *frame, struct error *err);
/* Forgets the queries that are open. */
void records_cancel(struct egress *egress);

/* The host that a query is about: for SRV, what follows "_SERVICE._tcp.". NULL if an SRV name does
 * not begin so. Pure. */
const char *records_host_of(enum record_type type, const char *name);

/* Appends the payload of a FRAME_RECORDS for a resolver's response to a query for `name`. All but
 * the answer section is left out, so the box learns no address. Pure. */
void records_put_answers(struct span response, const char *name, struct buf *payload);
