/* Joins a connection to the broker, and reports what that finds. For connection.c. */
#pragma once

#include "broker/session.h"
#include "egress/rules.h"
#include "egress/state.h"

/* Has to stay where it is while it has a session. */
struct brokered {
    struct egress *egress;
    const struct attempt *attempt;
    struct broker_session *session; /* NULL for a connection that stays end to end */
};

/* Opens a session, if the attempt's destination is one that the broker reads. */
void brokered_open(struct brokered *brokered, struct egress *egress, const struct attempt *attempt,
                   enum address_scope scope);
